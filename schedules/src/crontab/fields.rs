//! Parses the fields of a cron line one at a time, so that an error can name the field at fault.

use cron::TimeUnitSpec;

use super::BadLine;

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
