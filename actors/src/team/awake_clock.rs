//! A Team's own clock, so that time spent asleep or stopped counts toward no deadline.

use std::time::Instant;

use nightcrew_schedules::{Moment, Wait};

/// The Team's own clock, which its deadlines refer to. It continues from the reading that was last committed, and
/// follows the system's monotonic clock, so it stands still while the machine sleeps or no daemon runs.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    pub stored: Moment,
    pub loaded: Instant,
}

impl Clock {
    pub fn now(self) -> Moment {
        Wait::millis(u64::try_from(self.loaded.elapsed().as_millis()).unwrap_or(u64::MAX)).after(self.stored)
    }
}
