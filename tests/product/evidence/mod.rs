//! Green has to prove something: the test on the old code, the old tests on the new code, the judges, and weakened
//! checks.

mod findings;
mod table;
mod weakening;
