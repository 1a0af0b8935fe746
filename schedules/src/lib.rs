//! Given the time, says when something is due. Nothing here reads a clock.

mod backoff;
mod wait;

pub use backoff::Backoff;
pub use wait::{BadWait, Wait};
