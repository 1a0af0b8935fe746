//! Durations, deadlines, backoff and cron schedules: given the time, they say when something is due. Nothing here reads
//! a clock.
//!
//! This crate is internal to nightcrew and unpublished. Its API may change in any release.

mod backoff;
mod crontab;
mod curator_cadence;
mod moment;
mod wait;

pub use backoff::Backoff;
pub use crontab::{BadLine, Schedule};
pub use curator_cadence::Cadence;
pub use moment::Moment;
pub use wait::{BadWait, Wait};
