//! Text on its way to the screen, and clocks. Colours are the terminal's own, so they suit its theme, and none of
//! them is the only sign of anything.

use std::{cell::Cell, time::Duration};

use jiff::{Timestamp, tz::TimeZone};
use ratatui::{
    style::{Color, Style},
    text::{Line, Span},
};
use textwrap::Options;

use crate::output::safe;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const BUSY: Style = Style::new().fg(Color::Cyan);
pub const WAITS: Style = Style::new().fg(Color::Magenta);

/// More than any row is wide.
const LONGEST_ROW: usize = 1000;

fn shown(line: &str) -> String {
    safe(line).replace('\t', "    ")
}

/// The first line of any text.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    let text = text.as_ref();
    Span::styled(shown(text[..text.floor_char_boundary(LONGEST_ROW)].lines().next().unwrap_or_default()), style)
}

/// Paragraphs, each with its indent, that are wrapped when their width is known.
#[derive(Clone, Default)]
pub struct Text(Vec<(usize, String, Style)>);

impl Text {
    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::default().with(text, PLAIN)
    }

    pub fn with(mut self, text: impl AsRef<str>, style: Style) -> Self {
        self.add(0, text, style);
        self
    }

    pub fn add(&mut self, indent: usize, text: impl AsRef<str>, style: Style) {
        self.0.extend(text.as_ref().lines().map(|line| (indent, line.to_owned(), style)));
    }

    pub fn section(&mut self, title: &str, body: impl AsRef<str>) {
        if !body.as_ref().trim().is_empty() {
            self.add(0, title, STRONG);
            self.add(2, body, PLAIN);
        }
    }

    /// Its first `most` rows. No more of the text is looked at than they can hold.
    pub fn wrapped(&self, width: u16, most: usize) -> Vec<Line<'static>> {
        let rows = |(indent, text, style): &(usize, String, Style)| {
            let text = shown(&text[..text.floor_char_boundary(most.saturating_mul(usize::from(width) * 4))]);
            let own = text.len() - text.trim_start_matches(' ').len();
            let (first, further) = (" ".repeat(*indent), " ".repeat((indent + own).min(usize::from(width) / 2)));
            let options = Options::new(width.max(4).into()).initial_indent(&first).subsequent_indent(&further);
            textwrap::wrap(&text, options)
                .into_iter()
                .map(|row| Line::styled(row.into_owned(), *style))
                .collect::<Vec<_>>()
        };
        self.0.iter().flat_map(rows).take(most).collect()
    }
}

/// The time of one drawing. It notes when the first of the readings that it gave will change.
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

    /// To the second during the first hour.
    pub fn running(&self, from: Timestamp, to: Option<Timestamp>) -> String {
        let seconds = (to.unwrap_or(self.now).as_second() - from.as_second()).max(0);
        if to.is_none() {
            self.ticks_in(if seconds < 3600 { 1 } else { 60 - seconds % 60 });
        }
        exactly(seconds)
    }

    /// `None` once it has come.
    pub fn countdown(&self, to: Timestamp) -> Option<String> {
        let seconds = Some(to.as_second() - self.now.as_second()).filter(|seconds| *seconds > 0)?;
        self.ticks_in(1);
        Some(exactly(seconds))
    }

    /// To the minute.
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
        at.to_zoned_datetime(self.zone.clone()).strftime("%a %R").to_string()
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
