//! Why a request to ntfy has failed, and how long to wait after it.

use jiff::Timestamp;
use nightcrew_schedules::{Backoff, Wait};

const AGAIN: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::minutes(5) };
/// At its limit, ntfy allows one more request in this time. It sends no `Retry-After`.
const AFTER_A_LIMIT: Wait = Wait::seconds(5);
/// An outage that lasts this long gets a notice.
const LONG_OUTAGE: Wait = Wait::minutes(30);

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Unavailable(String),
    #[error("{0}")]
    Limited(String),
    /// It will not pass unless the owner does something.
    #[error("{0}")]
    Refused(String),
}

/// The failures since the last success.
#[derive(Clone, Debug)]
pub struct Trouble {
    pub failure: Failure,
    since: Timestamp,
    failures: u32,
    pub retry_at: Timestamp,
}

impl Trouble {
    pub fn after(earlier: Option<Self>, failure: Failure, now: Timestamp) -> Self {
        let (since, failures) = earlier.map_or((now, 1), |earlier| (earlier.since, earlier.failures.saturating_add(1)));
        let least = if matches!(failure, Failure::Limited(_)) { AFTER_A_LIMIT } else { Wait::millis(0) };
        Self { failure, since, failures, retry_at: AGAIN.after(failures).max(least).past(now) }
    }

    /// Also true if the clock has been set back since.
    pub fn is_due(&self, now: Timestamp) -> bool {
        now >= self.retry_at || self.retry_at > AGAIN.longest.past(now)
    }

    pub fn needs_owner_since(&self, now: Timestamp) -> Option<Timestamp> {
        (matches!(self.failure, Failure::Refused(_)) || now >= LONG_OUTAGE.past(self.since)).then_some(self.since)
    }
}
