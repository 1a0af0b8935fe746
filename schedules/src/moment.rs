//! The points in time that deadlines are measured in.

use serde::{Deserialize, Serialize};

use crate::wait::Wait;

/// A reading, in milliseconds, of a clock that advances only while the daemon is running.
///
/// It stands still while the machine sleeps or the daemon is down, and setting the date does not move it. So none of
/// those can make a deadline pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Moment(u64);

impl Wait {
    /// The time from `start` to `end`, or zero if `end` is earlier.
    pub fn between(start: Moment, end: Moment) -> Self {
        Self::millis(end.0.saturating_sub(start.0))
    }

    /// When this wait ends, if it begins at `start`.
    pub fn after(self, start: Moment) -> Moment {
        Moment(start.0.saturating_add(self.as_millis()))
    }
}
