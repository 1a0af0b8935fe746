//! When a schedule fires next: across clock changes, and after firings were missed.

use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime},
    tz::TimeZone,
};

use super::{Calendar, Schedule};
use crate::wait::Wait;

const SECOND: SignedDuration = SignedDuration::from_secs(1);
/// Days and weekdays repeat after 28 years, or after 40 around a century that has no leap day.
const SEARCHED_DAYS: usize = 41 * 366;

impl Schedule {
    /// The first firing that is later than `after`. `None` only at the end of the calendar.
    pub fn next(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match self {
            Self::Every(wait) => after.checked_add(std::time::Duration::from(*wait)).ok(),
            Self::At(calendar) => calendar.next(after, zone),
        }
    }

    /// For a firing that was `due` and is handled only `now`. Returns whether any firing lies within the last `slack`,
    /// and the next firing after `now`.
    pub fn catch_up(&self, due: Timestamp, now: Timestamp, slack: Wait, zone: &TimeZone) -> (bool, Option<Timestamp>) {
        let recently = now.checked_sub(std::time::Duration::from(slack)).unwrap_or(now);
        let first_after = |moment: Timestamp| match self {
            _ if moment < due => Some(due),
            // Intervals count from `due`, so a late firing does not shift the ones after it.
            Self::Every(wait) => {
                let beats = u64::try_from(moment.duration_since(due).as_millis()).ok()? / wait.as_millis() + 1;
                due.checked_add(std::time::Duration::from_millis(beats * wait.as_millis())).ok()
            }
            Self::At(calendar) => calendar.next(moment, zone),
        };
        (first_after(recently).is_some_and(|firing| firing <= now), first_after(now))
    }
}

impl Calendar {
    /// Finds the next firing, going through the periods in which the zone's UTC offset is constant.
    ///
    /// A job at a fixed time runs once per local day. If the clocks go back, it runs at the first of the two equal
    /// times. If they skip its time, it runs at the end of the gap. A job whose minute or hour begins with `*` runs
    /// whenever the clock shows a match.
    fn next(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let is_fixed = !self.minutes.is_starred && !self.hours.is_starred;
        let after = Timestamp::from_second(after.as_second()).ok()?;
        let (mut from, mut offset, mut changes) =
            (after.checked_add(SECOND).ok()?, zone.to_offset(after), zone.following(after).peekable());
        loop {
            let shown = self.first_from(offset.to_datetime(from))?;
            let moment = offset.to_timestamp(shown).ok()?;
            if let Some(change) = changes.next_if(|change| change.timestamp() <= moment) {
                (from, offset) = (change.timestamp(), change.offset());
                if is_fixed && shown < offset.to_datetime(from) {
                    return Some(from);
                }
            } else if is_fixed && zone.to_ambiguous_timestamp(shown).earlier().ok()? < moment {
                from = moment.checked_add(SECOND).ok()?;
            } else {
                return Some(moment);
            }
        }
    }

    pub(super) fn first_from(&self, from: DateTime) -> Option<DateTime> {
        let dates = std::iter::successors(Some(from.date()), |date| date.tomorrow().ok()).take(SEARCHED_DAYS);
        dates.filter(|date| self.has_day(*date)).find_map(|date| {
            let earliest = if date == from.date() { (from.hour(), from.minute(), from.second()) } else { (0, 0, 0) };
            let hours = self.hours.iter().filter(|hour| *hour >= earliest.0);
            let minutes = hours.flat_map(|hour| self.minutes.iter().map(move |minute| (hour, minute)));
            let mut times =
                minutes.flat_map(|(hour, minute)| self.seconds.iter().map(move |second| (hour, minute, second)));
            times.find(|time| *time >= earliest).map(|(hour, minute, second)| date.at(hour, minute, second, 0))
        })
    }

    /// As in Vixie cron, one matching day field is enough. If either begins with `*`, both must match.
    fn has_day(&self, date: Date) -> bool {
        let (day, weekday) = (self.days.has(date.day()), self.weekdays.has(date.weekday().to_sunday_zero_offset()));
        self.months.has(date.month())
            && if self.days.is_starred || self.weekdays.is_starred { day && weekday } else { day || weekday }
    }
}
