//! Requests that both the command line and the dashboard build.

use std::time::Duration;

use jiff::Timestamp;
use nightcrew_core::api::{Overview, Request};
use nightcrew_schedules::Wait;

pub const USUAL_RECAP_PERIOD: Wait = Wait::minutes(24 * 60);

/// Asks for the recap of the `period` that ends at this moment.
pub fn recap(period: Wait) -> Request {
    Overview::Recap { since: Timestamp::now() - Duration::from(period) }.into()
}
