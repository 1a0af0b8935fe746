//! Dates and durations in words.

use std::{cell::Cell, time::Duration};

use jiff::{Timestamp, tz::TimeZone};

/// `format` is that of `strftime`.
pub fn time_in(at: Timestamp, zone: &TimeZone, format: &str) -> String {
    at.to_zoned_datetime(zone.clone()).strftime(format).to_string()
}

pub fn local_time(at: Timestamp, format: &str) -> String {
    time_in(at, &TimeZone::system(), format)
}

/// Words times relative to one moment. It records when the first of the texts that it returned will change, so that a
/// display needs to wake only then.
pub struct Clock {
    pub now: Timestamp,
    zone: TimeZone,
    next_tick: Cell<Option<Duration>>,
}

impl Clock {
    pub fn new(now: Timestamp, zone: TimeZone) -> Self {
        Self { now, zone, next_tick: Cell::new(None) }
    }

    pub fn next_tick(&self) -> Option<Duration> {
        self.next_tick.get()
    }

    fn ticks_in(&self, seconds: i64) {
        let wait = Duration::from_millis((seconds * 1000 - i64::from(self.now.subsec_millisecond())).unsigned_abs());
        self.next_tick.set(self.next_tick.get().into_iter().chain([wait]).min());
    }

    /// How long something has run, or ran. It is to the second during the first hour.
    pub fn running(&self, from: Timestamp, to: Option<Timestamp>) -> String {
        let seconds = (to.unwrap_or(self.now).as_second() - from.as_second()).max(0);
        if to.is_none() {
            self.ticks_in(if seconds < 3600 { 1 } else { 60 - seconds % 60 });
        }
        exactly(seconds)
    }

    /// The time that is left, or `None` once it is up.
    pub fn countdown(&self, to: Timestamp) -> Option<String> {
        let seconds = Some(to.as_second() - self.now.as_second()).filter(|seconds| *seconds > 0)?;
        self.ticks_in(1);
        Some(exactly(seconds))
    }

    /// Such as "in 5m", rounded up to the minute.
    pub fn until(&self, at: Timestamp) -> String {
        let seconds = at.as_second() - self.now.as_second();
        if seconds <= 0 {
            return "now".into();
        }
        self.ticks_in((seconds - 1) % 60 + 1);
        format!("in {}", roughly((seconds + 59) / 60))
    }

    pub fn ago(&self, at: Timestamp) -> String {
        let seconds = (self.now.as_second() - at.as_second()).max(0);
        self.ticks_in(60 - seconds % 60);
        if seconds < 60 { "just now".into() } else { format!("{} ago", roughly(seconds / 60)) }
    }

    pub fn date(&self, at: Timestamp) -> String {
        time_in(at, &self.zone, "%a %R")
    }
}

fn exactly(seconds: i64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => roughly(seconds / 60),
    }
}

fn roughly(minutes: i64) -> String {
    match minutes {
        ..60 => format!("{minutes}m"),
        60..2880 => format!("{}h{:02}m", minutes / 60, minutes % 60),
        _ => format!("{}d", minutes / 1440),
    }
}
