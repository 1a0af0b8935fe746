//! The Orchestrator's verdicts on a result, and its other ways to settle a task. Owns no rows.
//!
//! - A verdict is about the attempt that is in review, never an earlier one.
//! - Red checks are accepted only with a stated reason, and the owner's `check` only by the owner.

mod requests;
mod verdicts;
mod without_result;

pub use self::{
    requests::handle,
    verdicts::{accept, bounce_held_up},
    without_result::cancel,
};
