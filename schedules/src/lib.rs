//! Durations, deadlines, backoff and cron schedules: given the time, they say when something is due. Nothing here reads
//! a clock.
//!
//! This crate is internal to nightcrew and unpublished. Its API may change in any release.

mod backoff;
mod cadence;
mod crontab;
mod moment;
mod wait;

pub use backoff::Backoff;
pub use cadence::Cadence;
pub use crontab::{BadLine, Schedule};
pub use moment::Moment;
pub use wait::{BadWait, Wait};
