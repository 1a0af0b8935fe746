//! Crons: a Team's recurring messages, commands and Blueprint runs.
//!
//! Owns: `crons`.
//!
//! - Schedules use wall-clock time, and not the Team's own clock.
//! - `next_at` moves on in the decision that fires, so no crash makes a cron fire twice.
//! - A firing is skipped while the last one has not ended.

mod definitions;
mod firing;
mod requests;

pub use self::{
    definitions::{read_schedule, remove_all_of},
    firing::{fire_due, run_ended, skip_closed_time},
    requests::handle,
};

super::step::write_key!(Crons);
