//! The rules Orchestrator: code in the Orchestrator's seat, for `--orchestrator rules` and for Blueprint runs. Owns no
//! rows.
//!
//! - It takes only the steps that need no judgement, through the same functions that an agent's requests reach.
//! - Whatever else a task needs is a notice, which stays open for as long as its cause.

mod steps;
mod stuck_tasks;

pub use self::{
    steps::take_steps,
    stuck_tasks::{answer_stuck, sync_stuck_notices},
};
