//! The Orchestrator's verdicts on a result, and its other ways to settle a task. Owns no rows.
//!
//! - A verdict is about the attempt that is in review, never an earlier one.
//! - Red checks are accepted only with a stated reason, and the owner's `check` only by the owner.

mod accept_and_hold;
mod bounce;
mod complete_block_cancel;
mod requests;
mod which_attempt;

pub use self::{
    accept_and_hold::accept,
    bounce::bounce_held_up,
    complete_block_cancel::{cancel, finish_cancels},
    requests::handle,
};
