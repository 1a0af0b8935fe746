//! Parses a cron line: five or six fields, `@daily` and its kin, or `@every`.

use cron::TimeUnitSpec;

use jiff::civil::Date;

use super::{BadLine, Calendar, Schedule, bad_line};
use crate::wait::Wait;

const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

#[derive(Clone, Copy, Debug)]
pub(super) struct Values {
    bits: u64,
    pub is_starred: bool,
}

impl Values {
    pub fn has(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = i8> {
        (0..60).filter(move |value| self.has(*value))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Weekday,
}

impl Field {
    /// The field's name, its lowest and highest value, and examples for an error message.
    fn about(self) -> (&'static str, u32, u32, &'static str) {
        match self {
            Self::Second => ("second", 0, 59, "0, */10 or 15,45"),
            Self::Minute => ("minute", 0, 59, "30, */15 or 0,30"),
            Self::Hour => ("hour", 0, 23, "9, 9-17 or 22-23,0-2"),
            Self::Day => ("day of month", 1, 31, "1, 1-7 or 1,15"),
            Self::Month => ("month", 1, 12, "6, jan-mar or */3"),
            Self::Weekday => ("day of week", 0, 7, "1-5, mon-fri or sat,sun (0 and 7 are Sunday)"),
        }
    }

    pub fn read(self, text: &str) -> Result<Values, BadLine> {
        let (name, first, last, examples) = self.about();
        let parts: Option<Vec<Vec<u32>>> = text
            .split(',')
            .map(|part| if self == Self::Weekday { weekdays(part) } else { self.values(part) })
            .collect();
        let values = parts.ok_or_else(|| BadLine {
            problem: format!("The {name} field cannot be `{text:.40}`."),
            example: format!("It takes {first} to {last}, as in {examples}. {}", super::EXAMPLE),
        })?;
        Ok(Values {
            bits: values.concat().iter().fold(0, |bits, value| bits | 1 << value),
            is_starred: text.starts_with('*'),
        })
    }

    fn values(self, part: &str) -> Option<Vec<u32>> {
        let (_, first, last, _) = self.about();
        // A step longer than the field matches only the first value. The `cron` crate would refuse it.
        if let Some((range, _)) =
            part.split_once('/').filter(|(_, step)| step.parse::<u32>().is_ok_and(|step| step > last - first))
        {
            return self.values(range)?.first().map(|value| vec![*value]);
        }
        let mut line = ["*"; 6];
        line[self as usize] = part;
        let schedule: cron::Schedule =
            line.join(" ").parse().ok().filter(|_| !part.is_empty() && !part.contains('?'))?;
        Some(match self {
            Self::Second => schedule.seconds().iter().collect(),
            Self::Minute => schedule.minutes().iter().collect(),
            Self::Hour => schedule.hours().iter().collect(),
            Self::Day => schedule.days_of_month().iter().collect(),
            Self::Month | Self::Weekday => schedule.months().iter().collect(),
        })
    }
}

/// Parses weekdays without the `cron` crate, which counts Sunday as 1. In a crontab it is 0 or 7.
fn weekdays(part: &str) -> Option<Vec<u32>> {
    let number = |word: &str| {
        let named = WEEKDAYS.iter().position(|name| word.len() >= 3 && name.starts_with(word));
        named.map(|day| day as u32).or(word.parse().ok()).filter(|day| *day <= 7)
    };
    let (range, step) = part.split_once('/').map_or((part, None), |(range, step)| (range, Some(step)));
    let (first, last) = match range.split_once('-') {
        Some((first, last)) => (number(first)?, number(last)?),
        None if range == "*" => (0, 6),
        None => (number(range)?, if step.is_some() { 7 } else { number(range)? }),
    };
    let last = if last == 0 && first > 0 { 7 } else { last };
    let step = step.map_or(Some(1), |step| step.parse().ok().filter(|step| *step > 0))?;
    (first <= last).then(|| (first..=last).step_by(step).map(|day| day % 7).collect())
}

impl std::str::FromStr for Schedule {
    type Err = BadLine;

    fn from_str(line: &str) -> Result<Self, BadLine> {
        let line = line.trim().to_lowercase();
        if let Some(wait) = line.strip_prefix("@every") {
            let wait = wait.parse::<Wait>().ok().filter(|wait| *wait >= Wait::seconds(1));
            return wait.map(Self::Every).ok_or_else(|| bad_line("@every takes a duration from 1s to a year.".into()));
        }
        let spelled = match line.as_str() {
            "@hourly" => "0 * * * *",
            "@daily" | "@midnight" => "0 0 * * *",
            "@weekly" => "0 0 * * 0",
            "@monthly" => "0 0 1 * *",
            "@yearly" | "@annually" => "0 0 1 1 *",
            name if name.starts_with('@') => return Err(bad_line(format!("There is no schedule {name:.40}."))),
            fields => fields,
        };
        let mut words: Vec<&str> = spelled.split_whitespace().collect();
        if words.len() == 5 {
            words.insert(0, "0");
        }
        let [second, minute, hour, day, month, weekday] = words[..] else {
            return Err(bad_line(format!(
                "A line has five fields, or six with seconds first, and this one has {}.",
                words.len()
            )));
        };
        let calendar = Calendar {
            seconds: Field::Second.read(second)?,
            minutes: Field::Minute.read(minute)?,
            hours: Field::Hour.read(hour)?,
            days: Field::Day.read(day)?,
            months: Field::Month.read(month)?,
            weekdays: Field::Weekday.read(weekday)?,
        };
        match calendar.first_from(Date::constant(2000, 1, 1).at(0, 0, 0, 0)) {
            Some(_) => Ok(Self::At(calendar)),
            None => {
                Err(bad_line(format!("This line can never fire: no month in `{month}` has a day of month in `{day}`.")))
            }
        }
    }
}
