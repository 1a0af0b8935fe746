//! Watching the plan as a whole: the Curator's rounds, heartbeats, blockers, slow git, and a plan that stands still.
//!
//! Owns: `curator`, and the plan's `standstill`.
//!
//! - No scheduled round or heartbeat spends a turn on a Team that has not changed since the last one.
//! - A reminder is sent once, until its task changes or the owner writes to its recipient.
//! - The owner hears of each blocker once.

mod blockers;
mod curator_rounds;
mod curator_verdicts;
mod git_reports;
mod heartbeat_and_due_times;

mod reminders;
mod requests;
mod standstill;

pub use self::{
    blockers::{answer_blocker, end_blocker_waits, lift_blockers},
    curator_rounds::{curator_turn_ended, fail_round, retry_round},
    curator_verdicts::keep_refused_verdict,
    git_reports::{git_reported, sync_slow_git_notice},
    heartbeat_and_due_times::{set_mode, start_rounds_and_heartbeats, suspend},
    reminders::{allow_reminders_of, owner_wrote_to},
    requests::handle,
    standstill::{end_standstill, remind_of_standstill, restart_standstill_clock, watch_for_standstill},
};

super::step::write_key!(Oversight);
