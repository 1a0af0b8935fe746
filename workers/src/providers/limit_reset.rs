//! Reads the time at which a usage limit resets from a program's error message.
//!
//! A wrong reading costs one early retry, or a wait that the owner can end.

use std::sync::LazyLock;

use jiff::{
    SignedDuration, Span, Timestamp,
    civil::{Date, Time},
    tz::TimeZone,
};
use regex::{Captures, Regex};

use crate::{protocol::Fact, tab::Tab};

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    let source = concat!(
        r"(?i-u)(?:resets?|retry|again) (?:in|after) ",
        r"((?:[\d.]+ ?(?:days?|hours?|minutes?|mins?|seconds?|ms|[dhms])(?:, | )?)+)",
    );
    Regex::new(source).expect("the pattern is a constant")
});

/// A date, a time of day, or both.
static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
    let source = format!(
        concat!(
            r"(?i-u)(?:resets?|again|regain access)(?: at| on)? (?:(?<tomorrow>tomorrow)|(?<date>\d{{4}}-\d\d-\d\d)",
            r"|(?<month>{})[a-z]* (?<day>\d\d?)[a-z]*(?:,? (?<year>\d{{4}}))?)?,? ?(?:at )?",
            r"(?:(?<hour>\d\d?)(?::(?<minute>\d\d))? ?(?:(?<half>[ap])m\b)?)?(?: ?\((?<zone>[\w/+-]+)\)| ?(?<utc>UTC))?",
        ),
        MONTHS.join("|")
    );
    Regex::new(&source).expect("the pattern is a constant")
});

/// Records when the limit resets. `metered` is a Unix time from the program's meter of its limits. It is exact, but may
/// be stale or belong to another limit, so a different time in `said` overrules it.
pub(super) fn record(tab: &mut Tab, said: &str, metered: Option<i64>) {
    let zone =
        tab.spec.environment.get("TZ").and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system);
    let written = read(said, Timestamp::now(), zone).map(|at| at.as_second() + 1);
    let agrees = |metered: &i64| written.is_none_or(|written| written.abs_diff(*metered) <= 60);
    if let Some(second) = metered.filter(agrees).or(written) {
        let since_epoch = std::time::Duration::from_secs(second.clamp(0, 1 << 36).unsigned_abs());
        tab.record(Fact::ResetsAt(std::time::UNIX_EPOCH + since_epoch));
    }
}

fn read(said: &str, now: Timestamp, zone: TimeZone) -> Option<Timestamp> {
    // Some locales put a narrow space before "PM".
    let said = said.replace(['\u{202f}', '\u{a0}'], " ");
    if let Some(found) = WAIT.captures(&said) {
        let wait: Span = found[1].trim_end_matches([',', ' ']).to_lowercase().parse().ok()?;
        return Some(now.to_zoned_datetime(TimeZone::UTC).checked_add(wait).ok()?.timestamp());
    }
    MOMENT.captures_iter(&said).find_map(|found| moment(&found, now, zone.clone()))
}

fn moment(found: &Captures, now: Timestamp, local: TimeZone) -> Option<Timestamp> {
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let number = |name: &str| part(name)?.parse::<i8>().ok();
    let zone = part("zone").or(part("utc")).map_or(Some(local), |name| TimeZone::get(name).ok())?;
    let hour = match (number("hour"), part("half"), part("minute")) {
        (Some(hour), Some(half), _) => hour % 12 + if half.eq_ignore_ascii_case("p") { 12 } else { 0 },
        (Some(hour), None, Some(_)) => hour,
        (None, ..) if part("day").or(part("date")).is_some() => 0,
        _ => return None,
    };
    // Messages give no seconds, so the end of that minute is assumed.
    let (time, today) = (Time::new(hour, number("minute").unwrap_or(0), 59, 0).ok()?, zone.to_datetime(now).date());
    let dates = match (part("month"), part("date")) {
        (Some(month), _) => {
            let month = MONTHS.iter().position(|name| name.eq_ignore_ascii_case(month))? as i8 + 1;
            let years = part("year").and_then(|year| year.parse().ok()).map(|year| [year, year]);
            years.unwrap_or([today.year(), today.year() + 1]).map(|year| Date::new(year, month, number("day")?).ok())
        }
        (_, Some(date)) => [date.parse().ok(), None],
        _ => [Some(today).filter(|_| part("tomorrow").is_none()), today.tomorrow().ok()],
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
            ("weekly limit · resets Jan 1, 2027, 4:30am (UTC)", Some("2027-01-01T04:30:59Z")),
            ("resets Jan 2, 2028 at 12am", Some("2028-01-02T00:00:59Z")),
            ("Opus limit · resets Jan 2, 4pm (America/New_York)", Some("2027-01-02T21:00:59Z")),
            ("resets January 5", Some("2027-01-05T00:00:59Z")),
            ("resets tomorrow at 11:15\u{202f}PM", Some("2027-01-01T23:15:59Z")),
            ("You will regain access on 2027-02-01 at 00:00 UTC.", Some("2027-02-01T00:00:59Z")),
            ("Try again later, or try again in 2 days 3 hours 1 minute.", Some("2027-01-03T01:01:00Z")),
            ("try again 3 times", None),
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
