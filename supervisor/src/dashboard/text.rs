//! Styled text for the screen, escaped and wrapped.
//!
//! The colours are the terminal's own, so they suit its theme. Nothing is shown by colour alone.

use ratatui::{
    style::{Color, Style},
    text::{Line, Span},
};
use textwrap::Options;

use crate::presentation::{text::escape_controls, tone::Tone};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const BAD: Style = Style::new().fg(Color::Red);
pub const BUSY: Style = Style::new().fg(Color::Cyan);
pub const WAITING: Style = Style::new().fg(Color::Magenta);

/// Text is cut to this many bytes before it is escaped. No row of a screen is that wide.
const LONGEST_ROW: usize = 1000;

fn shown(line: &str) -> String {
    escape_controls(line).replace('\t', "    ")
}

/// The first line of `text`, escaped.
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

    /// The first `most` rows when wrapped to `width`. Text that could not fit in them is not processed.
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

pub fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Faint => FAINT,
        Tone::Good => GOOD,
        Tone::Bad => BAD,
        Tone::Urgent => BAD.bold(),
        Tone::Busy => BUSY,
        Tone::Waiting => WAITING,
    }
}

pub fn toned((text, tone): (String, Tone)) -> Span<'static> {
    span(text, style_of(tone))
}
