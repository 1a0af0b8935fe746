//! A length of time as people write it: `90s`, `10m`, `1h30m`, `7d`. A day is 24 hours.

use std::{fmt, str::FromStr, time::Duration};

use jiff::{Span, SpanRelativeTo};
use serde::{Deserialize, Serialize};

const LONGEST: Wait = Wait::minutes(60 * 24 * 366);

/// A duration in whole milliseconds. Parsing accepts only one that is above zero and at most a year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Wait(u64);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a duration between 1ms and a year; write it like \"90s\", \"10m\", \"1h30m\" or \"7d\"")]
pub struct BadWait(String);

impl Wait {
    pub const fn millis(millis: u64) -> Self {
        Self(millis)
    }

    pub const fn seconds(seconds: u64) -> Self {
        Self(seconds * 1000)
    }

    pub const fn minutes(minutes: u64) -> Self {
        Self::seconds(minutes * 60)
    }

    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// The date at which this wait ends, if it begins at `start`.
    pub fn past(self, start: jiff::Timestamp) -> jiff::Timestamp {
        start.checked_add(Duration::from(self)).unwrap_or(jiff::Timestamp::MAX)
    }

    /// The time from one date to a later one, or zero.
    pub fn spanning(start: jiff::Timestamp, end: jiff::Timestamp) -> Self {
        Self(u64::try_from(end.duration_since(start).as_millis()).unwrap_or(0))
    }

    /// Rounded to whole seconds, for display. A wait under one second stays as it is.
    pub const fn rounded(self) -> Self {
        if self.0 < 1000 { self } else { Self::seconds((self.0 + 500) / 1000) }
    }
}

impl From<Wait> for Duration {
    fn from(wait: Wait) -> Self {
        Self::from_millis(wait.0)
    }
}

impl FromStr for Wait {
    type Err = BadWait;

    fn from_str(text: &str) -> Result<Self, BadWait> {
        let parsed = text.trim().to_lowercase().parse::<Span>().ok();
        parsed
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
            .and_then(|duration| u64::try_from(duration.as_millis()).ok())
            .map(Self)
            .filter(|wait| (Self(1)..=LONGEST).contains(wait))
            .ok_or_else(|| BadWait(text.to_owned()))
    }
}

impl TryFrom<String> for Wait {
    type Error = BadWait;

    fn try_from(text: String) -> Result<Self, BadWait> {
        text.parse()
    }
}

impl From<Wait> for String {
    fn from(wait: Wait) -> Self {
        wait.to_string()
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 {
            return out.write_str("0s");
        }
        let parts =
            [(self.0 / 3_600_000, "h"), (self.0 / 60_000 % 60, "m"), (self.0 / 1000 % 60, "s"), (self.0 % 1000, "ms")];
        parts.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, unit)| write!(out, "{count}{unit}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_write_and_what_it_prints() {
        for (text, shown) in [
            ("90s", "1m30s"),
            ("10M", "10m"),
            (" 1h30m ", "1h30m"),
            ("1500ms", "1s500ms"),
            ("1.5h", "1h30m"),
            ("1d2h", "26h"),
            ("366D", "8784h"),
        ] {
            let wait: Wait = text.parse().unwrap();
            assert_eq!(wait.to_string(), shown);
            assert_eq!(shown.parse::<Wait>().unwrap(), wait);
        }
    }

    #[test]
    fn refuses_zero_negative_unitless_and_endless() {
        for text in ["0s", "-5m", "10", "soon", "", "99999h", "366d1ms", "1mo"] {
            assert!(text.parse::<Wait>().is_err(), "{text}");
        }
    }
}
