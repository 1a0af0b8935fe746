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
    /// The parser has just finished a sequence.
    is_between_sequences: bool,
}

impl Scanner {
    /// Reads up to the end of the first query or mark, and says how many bytes that was.
    pub fn scan(&mut self, text: &str) -> (usize, Option<Finding>) {
        let (bytes, mut length) = (text.as_bytes(), 0);
        while length < bytes.len() && self.found.finding.is_none() {
            if std::mem::take(&mut self.found.is_between_sequences) {
                length += text_and_colours(&bytes[length..]);
            }
            length += self.parser.advance_until_terminated(&mut self.found, &bytes[length..]);
        }
        (text.ceil_char_boundary(length), self.found.finding.take())
    }

    pub fn expect_marks(&mut self, key: &str) {
        self.found.key = Some(format!("k={key}").into_bytes());
    }

    pub fn modes(&self) -> &BTreeSet<u16> {
        &self.found.modes
    }
}

/// The length of the text and the whole colour sequences with which `bytes` begin. They are most of all output, and the
/// parser would find nothing in them.
fn text_and_colours(bytes: &[u8]) -> usize {
    let mut rest = bytes;
    loop {
        rest = &rest[rest.iter().position(|byte| *byte == 0x1b).unwrap_or(rest.len())..];
        let Some(sequence) = rest.strip_prefix(b"\x1b[") else { break };
        let numbers = sequence.iter().take_while(|byte| matches!(byte, b'0'..=b';')).count();
        let Some(after) = sequence[numbers..].strip_prefix(b"m") else { break };
        rest = after;
    }
    bytes.len() - rest.len()
}

impl Perform for Found {
    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: char) {
        self.is_between_sequences = true;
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
        self.finding.is_some() || self.is_between_sequences
    }
}
