//! Reads the time at which a usage limit resets from a program's error message.
//!
//! A wrong reading costs one early retry, or a wait that the owner can end. Nothing else depends on the message's
//! wording.

use std::sync::LazyLock;

use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, Time},
    tz::TimeZone,
};
use regex::Regex;

use crate::{protocol::Fact, tab::Tab};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    let source = r"(?i-u)(?:resets?|retry|again) (?:in|after) ((?:[\d.]+ ?(?:hours?|minutes?|seconds?|ms|[hms]) ?)+)";
    Regex::new(source).expect("the pattern is a constant")
});

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let source = concat!(
        r"(?i-u)(?:resets?|again)(?: at| on)? (?:(?<month>[a-z]{3})[a-z]* (?<day>\d\d?)[a-z]*,?(?: \d{4})?(?: at)? )?",
        r"(?<hour>\d\d?)(?::(?<minute>\d\d))? ?(?<half>[ap])m(?: \((?<zone>[\w/+-]+)\))?",
    );
    Regex::new(source).expect("the pattern is a constant")
});

/// Records the reset time that `said` mentions, if it mentions one.
pub(super) fn record(tab: &mut Tab, said: &str) {
    let zone =
        tab.spec.environment.get("TZ").and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system);
    if let Some(at) = read(said, Timestamp::now(), zone) {
        record_at(tab, at.as_second() + 1);
    }
}

pub(super) fn record_at(tab: &mut Tab, second: i64) {
    let since_epoch = std::time::Duration::from_secs(second.clamp(0, 1 << 36).unsigned_abs());
    tab.record(Fact::ResetsAt(std::time::UNIX_EPOCH + since_epoch));
}

fn read(said: &str, now: Timestamp, zone: TimeZone) -> Option<Timestamp> {
    if let Some(found) = WAIT.captures(said) {
        return now.checked_add(found[1].trim().to_lowercase().parse::<SignedDuration>().ok()?).ok();
    }
    let found = CLOCK.captures(said)?;
    let number = |name: &str| found.name(name)?.as_str().parse::<i8>().ok();
    let zone = found.name("zone").map_or(Some(zone), |name| TimeZone::get(name.as_str()).ok())?;
    let hour = number("hour")? % 12 + if found["half"].eq_ignore_ascii_case("p") { 12 } else { 0 };
    // Messages give no seconds, so the end of that minute is assumed.
    let (time, today) = (Time::new(hour, number("minute").unwrap_or(0), 59, 0).ok()?, zone.to_datetime(now).date());
    let dates = match found.name("month") {
        None => [Some(today), today.tomorrow().ok()],
        Some(month) => {
            let month = MONTHS.iter().position(|name| name.eq_ignore_ascii_case(month.as_str()))? as i8 + 1;
            [0, 1].map(|later| Date::new(today.year() + later, month, number("day")?).ok())
        }
    };
    // A time that has only just passed means today, not tomorrow.
    let earliest = now.checked_sub(SignedDuration::from_mins(30)).ok()?;
    dates.into_iter().filter_map(|date| zone.to_timestamp(date?.to_datetime(time)).ok()).find(|at| *at > earliest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_programs_wording_is_read() {
        let table = [
            ("You’ve hit your usage limit. Try again at 2:45 AM.", Some("2027-01-01T02:45:59Z")),
            ("or try again at Jan 3rd, 2027 12:05 PM.", Some("2027-01-03T12:05:59Z")),
            ("You've hit your limit · resets 3am (Europe/Berlin)", Some("2027-01-01T02:00:59Z")),
            ("resets 9:50pm", Some("2026-12-31T21:50:59Z")),
            ("Your quota will reset after 2h3m4s.", Some("2027-01-01T00:03:04Z")),
            ("Please retry in 23.5s.", Some("2026-12-31T22:00:23.5Z")),
            ("API Error: Request rejected (429)", None),
            ("resets 3am (Nowhere/Land)", None),
        ];
        for (said, expected) in table {
            let found = read(said, "2026-12-31T22:00:00Z".parse().unwrap(), TimeZone::UTC);
            assert_eq!(found, expected.map(|at| at.parse().unwrap()), "{said}");
        }
    }
}
