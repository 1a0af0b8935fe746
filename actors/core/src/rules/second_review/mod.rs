//! The second reviewer: an agent without tools that reads one green result, in a new conversation each time.
//!
//! Owns: the progress of each attempt's pending `review`.
//!
//! - It is shown the task, the diff and the checks, and nothing that the Worker or a manager has said.
//! - Only an explicit approval counts as one. A reviewer that fails is replaced once, and then the check is red.
//! - A Team reviews one result at a time. A wait for the provider, a pause or a budget counts toward no deadline.

mod replies;
mod running;

pub use self::running::{fail_review, reviewer_turn_ended, run_reviewer};

super::step::write_key!(SecondReview);
