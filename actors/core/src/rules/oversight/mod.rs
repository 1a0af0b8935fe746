//! Watching the plan as a whole: the Curator's rounds, heartbeats, blockers, slow git, runaway tasks, and
//! work that stands still.
//!
//! Owns: `curator`, and the plan's `standstill`.
//!
//! - No scheduled round spends a turn on a Team that has not changed since the last one. Spending is a change.
//! - Work that the Orchestrator could act on does not wait in silence, whatever other tabs do.
//! - A reminder is sent once, until its task changes or the owner writes to its recipient.
//! - The owner hears of each blocker once, and a task has at most one that is undecided.

mod blockers;
mod curator_rounds;
mod curator_verdicts;
mod git_reports;
mod heartbeat_and_due_times;

mod neglect;
mod reading_progress;
mod reminders;
mod requests;
mod runaways;
mod standstill;

pub use self::{
    blockers::{answer_blocker, end_blocker_waits, lift_blockers},
    curator_rounds::{curator_turn_ended, fail_round, retry_round},
    curator_verdicts::keep_refused_verdict,
    git_reports::{git_reported, sync_slow_git_notice},
    heartbeat_and_due_times::{set_mode, start_rounds_and_heartbeats, suspend},
    neglect::answer_neglect,
    reading_progress::{commits_counted, output_read},
    reminders::{allow_reminders_of, owner_wrote_to},
    requests::handle,
    runaways::{answer_runaway, watch_for_runaways},
    standstill::{end_standstill, remind_of_standstill, restart_standstill_clock, watch_for_standstill},
};

super::step::write_key!(Oversight);
