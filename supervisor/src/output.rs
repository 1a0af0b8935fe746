//! Prints a command's result or refusal, as JSON or as text. Text is escaped on its way to the terminal.

use std::{
    io::{self, IsTerminal, Write},
    process,
};

use nightcrew_core::api::Refusal;
use qrcode::render::unicode::Dense1x2;
use serde::Serialize;
use serde_json::json;

use crate::presentation::text::escape_controls;

#[derive(Clone, Copy)]
pub struct Printer {
    pub json: bool,
}

impl Printer {
    /// Prints the value as JSON, or else as the text that `words` makes of it.
    pub fn show<T: Serialize>(self, value: &T, words: impl FnOnce(&T) -> String) {
        let text = if self.json { serde_json::to_string(value).expect("a view is JSON") } else { words(value) };
        if !text.is_empty() {
            print_line(&if self.json { text } else { escape_controls(text.trim_end_matches('\n')) });
        }
    }

    /// Prints the value as JSON, or else as `file`, a text that a program will read back. Escaping would damage that, so
    /// only a terminal gets it escaped.
    pub fn show_file<T: Serialize>(self, value: &T, file: &str) {
        match self.json || io::stdout().is_terminal() {
            true => self.show(value, |_| file.to_owned()),
            false => print_line(file.trim_end_matches('\n')),
        }
    }

    /// Prints nothing with `--json`. On a terminal it is white on black, whatever the theme.
    pub fn show_qr_code(self, text: &str) {
        let Some(code) =
            qrcode::QrCode::with_error_correction_level(text, qrcode::EcLevel::L).ok().filter(|_| !self.json)
        else {
            return;
        };
        // Blocks are drawn in the text's colour, so they stand for the light modules.
        let picture = code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
        let (start, end) = if io::stdout().is_terminal() { ("\x1b[97;40m", "\x1b[0m") } else { ("", "") };
        picture.lines().for_each(|line| print_line(&format!("{start}{line}{end}")));
    }

    pub fn refuse(self, refusal: &Refusal) {
        match self.json {
            true => self.show(&json!({"error": refusal}), |_| String::new()),
            false => print_stderr(&format!("error: {}\nhint: {}", refusal.message, refusal.hint)),
        }
    }
}

/// The text is not escaped.
pub fn print_line(text: &str) {
    // The pipe is closed, as by `head` when it has enough. 141 is the exit code for SIGPIPE.
    if writeln!(io::stdout(), "{text}").is_err() {
        process::exit(141);
    }
}

/// Prints a remark on stderr, so that stdout holds only the result.
pub fn print_stderr(text: &str) {
    let _ = writeln!(io::stderr(), "{}", escape_controls(text));
}
