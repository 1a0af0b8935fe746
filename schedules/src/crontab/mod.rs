//! Cron schedules, with the meaning that they have in a crontab.
//!
//! The `cron` crate only parses the fields. Its own iterator is not used, because it numbers the weekdays differently,
//! joins the two day fields with AND, and skips or doubles runs when the clocks change.

mod firing_times;
mod line_syntax;

use self::line_syntax::Values;
use crate::wait::Wait;

const EXAMPLE: &str = "A line reads like \"30 9 * * 1-5\" (minute, hour, day of month, month, day of week), \"@daily\" or \"@every 10m\".";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct BadLine {
    pub problem: String,
    pub example: String,
}

fn bad_line(problem: String) -> BadLine {
    BadLine { problem, example: EXAMPLE.into() }
}

#[derive(Clone, Debug)]
pub enum Schedule {
    Every(Wait),
    At(Calendar),
}

#[derive(Clone, Debug)]
pub struct Calendar {
    seconds: Values,
    minutes: Values,
    hours: Values,
    days: Values,
    months: Values,
    /// Sunday is 0.
    weekdays: Values,
}
