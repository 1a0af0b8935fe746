//! All that a command prints. Text from agents and users passes through [`safe`] on its way to a terminal.

use std::{
    io::{self, Write},
    process,
};

use nightcrew_core::api::Refusal;
use serde::Serialize;
use serde_json::json;

use crate::presentation::text::escape_controls;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints the value as JSON, or else in words.
    pub fn show<T: Serialize>(self, value: &T, words: impl FnOnce(&T) -> String) {
        let text = if self.json { json!(value).to_string() } else { words(value) };
        if !text.is_empty() {
            let text = if self.json { text } else { escape_controls(text.trim_end_matches('\n')) };
            // The reader has gone, as `head` does when it has enough.
            if writeln!(io::stdout(), "{text}").is_err() {
                process::exit(141);
            }
        }
    }

    pub fn refuse(self, refusal: &Refusal) {
        match self.json {
            true => self.show(&json!({"error": refusal}), |_| String::new()),
            false => print_stderr(&format!("error: {}\nhint: {}", refusal.message, refusal.hint)),
        }
    }
}

/// A remark on stderr, which leaves stdout to the result.
pub fn print_stderr(text: &str) {
    let _ = writeln!(io::stderr(), "{}", escape_controls(text));
}
