//! Finds in a program's output what the emulator ignores: terminal queries, a shell's marks, and changes of input mode.

use std::collections::BTreeSet;

use avt::Cursor;
use vte::{Params, Parser, Perform};

/// Cursor keys, mouse reporting, focus reporting and bracketed paste.
pub(super) const INPUT_MODES: [u16; 7] = [1, 1000, 1002, 1003, 1004, 1006, 2004];

#[derive(Clone, Copy)]
pub(super) enum Query {
    CursorPosition,
    Status,
    Attributes,
    Foreground,
    Background,
}

pub(super) enum Finding {
    Query(Query),
    Mark { kind: String, detail: String },
}

impl Query {
    pub fn answer(self, cursor: Cursor) -> String {
        match self {
            Self::CursorPosition => format!("\x1b[{};{}R", cursor.row + 1, cursor.col + 1),
            Self::Status => "\x1b[0n".into(),
            Self::Attributes => "\x1b[?62;22c".into(),
            Self::Foreground => "\x1b]10;rgb:ffff/ffff/ffff\x1b\\".into(),
            Self::Background => "\x1b]11;rgb:0000/0000/0000\x1b\\".into(),
        }
    }
}

#[derive(Default)]
pub(super) struct Scanner {
    parser: Parser,
    found: Found,
}

#[derive(Default)]
struct Found {
    finding: Option<Finding>,
    /// The secret field that a genuine mark carries.
    key: Option<Vec<u8>>,
    modes: BTreeSet<u16>,
}

impl Scanner {
    /// Reads up to the end of the first query or mark, and says how many bytes that was.
    pub fn scan(&mut self, text: &str) -> (usize, Option<Finding>) {
        let length = self.parser.advance_until_terminated(&mut self.found, text.as_bytes());
        (text.ceil_char_boundary(length), self.found.finding.take())
    }

    pub fn expect_marks(&mut self, key: &str) {
        self.found.key = Some(format!("k={key}").into_bytes());
    }

    pub fn modes(&self) -> &BTreeSet<u16> {
        &self.found.modes
    }
}

impl Perform for Found {
    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        let mut numbers = params.iter().filter_map(|param| param.first().copied()).peekable();
        match (intermediates, action, numbers.peek()) {
            (b"", 'n', Some(6)) => self.finding = Some(Finding::Query(Query::CursorPosition)),
            (b"", 'n', Some(5)) => self.finding = Some(Finding::Query(Query::Status)),
            (b"", 'c', None | Some(0)) => self.finding = Some(Finding::Query(Query::Attributes)),
            (b"?", 'h', _) => self.modes.extend(numbers.filter(|mode| INPUT_MODES.contains(mode))),
            (b"?", 'l', _) => numbers.for_each(|mode| self.modes.retain(|set| *set != mode)),
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], _: bool) {
        match params {
            [b"133", kind, key, detail] if self.key.as_deref() == Some(key) => {
                let detail = String::from_utf8_lossy(detail).replace("%3B", ";").replace("%25", "%");
                self.finding = Some(Finding::Mark { kind: String::from_utf8_lossy(kind).into_owned(), detail });
            }
            [b"10", b"?"] => self.finding = Some(Finding::Query(Query::Foreground)),
            [b"11", b"?"] => self.finding = Some(Finding::Query(Query::Background)),
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, byte: u8) {
        if intermediates.is_empty() && byte == b'c' {
            self.modes.clear();
        }
    }

    fn terminated(&self) -> bool {
        self.finding.is_some()
    }
}
