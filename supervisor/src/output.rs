//! All that a command prints. Text from agents and users passes through [`safe`] on its way to a terminal.

use std::{
    fmt::Display,
    io::{self, Write},
    process,
};

pub use nightcrew_core::counted;
use nightcrew_core::{
    api::{Code, Refusal},
    state::Suite,
};
use serde::Serialize;
use serde_json::json;
use textwrap::core::display_width;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints the value as JSON, or else in words.
    pub fn show<T: Serialize>(self, value: &T, words: impl FnOnce(&T) -> String) {
        let text = if self.json { json!(value).to_string() } else { words(value) };
        if !text.is_empty() {
            let text = if self.json { text } else { safe(text.trim_end_matches('\n')) };
            // The reader has gone, as `head` does when it has enough.
            if writeln!(io::stdout(), "{text}").is_err() {
                process::exit(141);
            }
        }
    }

    pub fn refuse(self, refusal: &Refusal) {
        match self.json {
            true => self.show(&json!({"error": refusal}), |_| String::new()),
            false => aside(&format!("error: {}\nhint: {}", refusal.message, refusal.hint)),
        }
    }
}

/// A remark on stderr, which leaves stdout to the result.
pub fn aside(text: &str) {
    let _ = writeln!(io::stderr(), "{}", safe(text));
}

/// With control characters, and those that reorder text, written out instead of acted on.
pub fn safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.replace("\r\n", "\n").chars() {
        match letter {
            '\n' | '\t' => shown.push(letter),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(letter.escape_unicode()),
            _ if letter.is_control() => shown.extend(letter.escape_default()),
            _ => shown.push(letter),
        }
    }
    shown
}

pub fn indented(text: &str, spaces: usize) -> String {
    text.lines().map(|line| format!("{:spaces$}{line}\n", "")).collect()
}

/// The first line, cut to fit a table.
pub fn brief(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    if line.chars().count() > 90 || line.len() < text.trim_end().len() {
        format!("{line:.90}...")
    } else {
        line.to_owned()
    }
}

pub fn table<const COLUMNS: usize>(rows: impl IntoIterator<Item = [String; COLUMNS]>) -> String {
    let rows: Vec<[String; COLUMNS]> = rows.into_iter().collect();
    let widths: Vec<usize> = (0..COLUMNS)
        .map(|column| rows.iter().map(|row| display_width(&safe(&row[column]))).max().unwrap_or(0))
        .collect();
    let line = |row: &[String; COLUMNS]| {
        let cells = row
            .iter()
            .zip(&widths)
            .filter(|(_, width)| **width > 0)
            .map(|(cell, width)| format!("{cell}{:1$}", "", width + 2 - display_width(&safe(cell))));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub fn local_time(at: jiff::Timestamp, format: &str) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

pub fn io_failure<E: Display>(what: impl Display) -> impl FnOnce(E) -> Refusal {
    move |error| Code::Io.because(format!("{what}: {error}."), "Mend that and run the command again.")
}

/// How far a plan is. The `done` tasks have no merge to come, but only the `merged` ones changed the branch.
pub fn landed_of(merged: usize, done: usize, all: usize, destination: &str) -> String {
    let rest = (done > merged).then(|| format!(", {} done without a merge", done - merged));
    format!("{merged} of {all} landed on {destination}{}", rest.unwrap_or_default())
}

/// Whether the newest work has passed the owner's whole suite. `check` is the setting of that name.
pub fn suite_words(check: Option<&str>, suite: Option<&Suite>) -> String {
    match (suite, check) {
        (Some(Suite { command, commit }), _) => {
            let place = commit.as_ref().map(|commit| format!(" on {commit:.10}")).unwrap_or_default();
            format!("The suite passed{place}: {}", brief(command))
        }
        (None, Some(_)) => "No suite has passed on this work.".into(),
        (None, None) => "No suite ran, since `check` is not set. `nightcrew init` sets it.".into(),
    }
}
