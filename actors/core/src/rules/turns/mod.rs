//! An agent's turn, which concerns many rooms: when one may start, and what its facts and its end mean. Owns no rows.
//!
//! - The host starts a turn only when the provider has reported that the agent can take one.
//! - Each fact of a launch is applied once, in order.

mod ending;
mod facts;
mod incoming_reports;
mod starting;

pub use self::{facts::apply_fact, incoming_reports::receive_report, starting::start_turns};
