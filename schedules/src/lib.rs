//! Given the time, says when something is due. Nothing here reads a clock.

mod backoff;
mod moment;
mod wait;

pub use backoff::Backoff;
pub use moment::Moment;
pub use wait::{BadWait, Wait};
