//! The parts that a recap is made of: sections, and their entries.

use jiff::Timestamp;
use serde::Serialize;

/// Writes a time as the recap shows it.
pub type Clock<'a> = &'a dyn Fn(Timestamp) -> String;

#[derive(Serialize)]
pub struct Section {
    pub title: String,
    /// The section's CSS class on the page.
    pub tone: &'static str,
    pub entries: Vec<Entry>,
}

impl Section {
    /// `None` if there is no entry.
    pub fn of(title: &str, tone: &'static str, entries: impl IntoIterator<Item = Entry>) -> Option<Self> {
        let entries: Vec<Entry> = entries.into_iter().collect();
        (!entries.is_empty()).then(|| Self { title: title.to_owned(), tone, entries })
    }
}

#[derive(Default, Serialize)]
pub struct Entry {
    pub time: String,
    pub about: String,
    pub commit: String,
    pub head: String,
    pub body: String,
}

impl Entry {
    /// The text's first line is the head, and the rest the body.
    pub fn of(text: &str) -> Self {
        let (head, body) = text.split_once('\n').unwrap_or((text, ""));
        Self { head: head.trim_end().to_owned(), body: body.trim_end().to_owned(), ..Self::default() }
    }

    /// A title that only repeats the task's id is left out.
    pub fn of_task(id: &str, title: &str, text: &str) -> Self {
        let text = text.replace("\n\n", "\n");
        let entry = if title == id { Self::of(&text) } else { Self::of(&format!("{}\n{text}", one_line(title))) };
        Self { about: id.to_owned(), ..entry }
    }

    pub fn without_body(self) -> Self {
        Self { body: String::new(), ..self }
    }
}

/// The whole text on one line, without the marks of its quotes.
pub fn one_line(text: &str) -> String {
    let lines = text.lines().map(|line| line.strip_prefix("> ").unwrap_or(line).trim());
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}
