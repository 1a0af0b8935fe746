//! A tab's screen, emulated in memory. Programs write only to this emulation, and the owner's terminal is painted from
//! its cells, so none of a program's escape sequences reaches it.

mod paint;
mod scanner;

use std::{
    collections::VecDeque,
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
};

use avt::{Cell, Observation, Observer, Row, Terminal};
use serde::{Deserialize, Serialize};

pub(crate) use self::paint::{Painter, RESTORE};
use self::scanner::{Finding, Scanner};
use crate::excerpt::{Tail, into_text};

const HISTORY_ROWS: usize = 10_000;
const RECENT_BYTES: usize = 16 << 10;

/// An escape sequence (OSC 133) by which a shell reports that a command has started or ended.
pub(crate) struct Mark {
    pub kind: String,
    pub detail: String,
    /// The end of the output since the previous mark.
    pub before: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Size {
    /// The size of a tab to which no one is attached.
    pub const DEFAULT: Self = Self { columns: 200, rows: 50 };

    pub fn bounded(self) -> Self {
        Self { columns: self.columns.clamp(2, 1000), rows: self.rows.clamp(2, 500) }
    }
}

/// Turns a stream of bytes into text, where a character may be split between two reads.
#[derive(Default)]
pub struct Decoder(Vec<u8>);

impl Decoder {
    pub fn decode(&mut self, bytes: &[u8]) -> String {
        self.0.extend_from_slice(bytes);
        // No character has more than four bytes.
        let unfinished =
            self.0[self.0.len().saturating_sub(4)..].utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        let rest = self.0.split_off(self.0.len() - unfinished);
        into_text(std::mem::replace(&mut self.0, rest))
    }
}

/// Whether a person typed these bytes. Mouse and focus reports, which a terminal sends by itself, do not count.
pub(crate) fn is_typing(keys: &[u8]) -> bool {
    !keys.is_empty() && ![&b"\x1b[<"[..], b"\x1b[I", b"\x1b[O"].iter().any(|start| keys.starts_with(start))
}

/// The rows that scrolled off, as text, each with whether it wraps into the next.
type History = VecDeque<(Box<str>, bool)>;

fn row_text(row: &Row) -> (Box<str>, bool) {
    let used = match row.wraps_to_next() {
        true => row.len(),
        false => row.cells().iter().rposition(|cell| cell.char() != ' ').map_or(0, |last| last + 1),
    };
    let mut text = String::with_capacity(used);
    text.extend(row.cells()[..used].iter().filter(|cell| cell.width() > 0).map(Cell::char));
    (text.into(), row.wraps_to_next())
}

/// Watches one change of the screen: it saves the rows that scroll off, and returns the range of rows that changed.
struct ChangeObserver<'a> {
    history: &'a mut History,
    touched: Option<Range<usize>>,
}

impl Observer for ChangeObserver<'_> {
    type Output = Range<usize>;

    fn dirty(&mut self, rows: Range<usize>) {
        let span = self.touched.get_or_insert(rows.clone());
        *span = span.start.min(rows.start)..span.end.max(rows.end);
    }

    fn evicted(&mut self, _: &mut Observation<'_>, row: &Row) {
        if self.history.len() == HISTORY_ROWS {
            self.history.pop_front();
        }
        self.history.push_back(row_text(row));
    }

    fn end(&mut self, _: &mut Observation<'_>) -> Range<usize> {
        self.touched.take().unwrap_or_default()
    }
}

pub(crate) struct Screen {
    terminal: Terminal,
    size: Size,
    history: History,
    scanner: Scanner,
    /// Grows with every change, so that a painter can tell whether it is behind.
    revision: u64,
    /// For each row, the revision that last touched it.
    touched: Vec<u64>,
    fed: u64,
    recent: Tail,
    marks: Vec<Mark>,
}

fn blank(size: Size) -> Terminal {
    Terminal::new(size.columns.into(), size.rows.into()).expect("sizes are bounded from below")
}

impl Screen {
    pub fn new() -> Self {
        let size = Size::DEFAULT;
        Self {
            terminal: blank(size),
            size,
            history: History::default(),
            scanner: Scanner::default(),
            revision: 1,
            touched: vec![1; size.rows.into()],
            fed: 0,
            recent: Tail::new(RECENT_BYTES),
            marks: Vec::new(),
        }
    }

    /// Takes a program's output, and returns what a terminal would answer to it.
    pub fn feed(&mut self, text: &str) -> String {
        let (mut rest, mut answers) = (text, String::new());
        self.fed += text.len() as u64;
        while !rest.is_empty() {
            let (length, finding) = self.scanner.scan(rest);
            self.change(|terminal, observer| terminal.feed_with(&rest[..length], observer));
            self.recent.push(&rest[..length]);
            match finding {
                Some(Finding::Query(query)) => answers += &query.answer(self.terminal.cursor()),
                Some(Finding::Mark { kind, detail }) => {
                    self.marks.push(Mark { kind, detail, before: self.recent.take() })
                }
                None => {}
            }
            rest = &rest[length..];
        }
        answers
    }

    /// Accepts only marks that carry this key. Programs in the shell do not know it, so they cannot forge a mark.
    pub fn expect_marks(&mut self, key: String) {
        self.scanner.expect_marks(&key);
    }

    pub fn take_marks(&mut self) -> Vec<Mark> {
        std::mem::take(&mut self.marks)
    }

    /// The end of the output since the last mark, or since this was last called.
    pub fn take_recent(&mut self) -> String {
        self.recent.take()
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        self.change(|terminal, observer| {
            let _ = terminal.resize_with(size.columns.into(), size.rows.into(), observer);
            0..0
        });
        self.touched = vec![self.revision; size.rows.into()];
    }

    /// Applies a change. If the emulator panics, the screen is cleared and the agent keeps running.
    fn change(&mut self, apply: impl FnOnce(&mut Terminal, ChangeObserver<'_>) -> Range<usize>) {
        self.revision += 1;
        let observer = ChangeObserver { history: &mut self.history, touched: None };
        let rows = catch_unwind(AssertUnwindSafe(|| apply(&mut self.terminal, observer))).unwrap_or_else(|_| {
            self.terminal = blank(self.size);
            0..usize::MAX
        });
        self.touched.iter_mut().take(rows.end).skip(rows.start).for_each(|touched| *touched = self.revision);
    }

    /// Bytes of output so far.
    pub fn fed(&self) -> u64 {
        self.fed
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn cursor_row(&self) -> String {
        self.terminal.screen().row(self.terminal.cursor().row).map(|row| row_text(row).0.into()).unwrap_or_default()
    }

    pub fn cursor_column(&self) -> usize {
        self.terminal.cursor().col
    }

    pub fn accepts_paste(&self) -> bool {
        self.terminal.bracketed_paste_mode()
    }

    /// The last lines of history and screen, with wrapped rows joined again.
    pub fn text(&self, lines: usize) -> String {
        let visible: Vec<_> = self.terminal.screen().visible_rows().map(row_text).collect();
        let rows = self.history.iter().chain(&visible).rev().skip_while(|(text, _)| text.is_empty());
        let mut begun = 0;
        let mut kept: Vec<_> = rows
            .take_while(|(_, wraps)| {
                begun += usize::from(!wraps);
                begun <= lines
            })
            .collect();
        kept.reverse();
        kept.into_iter().flat_map(|(text, wraps)| [&**text, if *wraps { "" } else { "\n" }]).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn piece() -> impl Strategy<Value = Vec<u8>> {
        let sequence = "\x1b\\[\\??([0-9]{0,3};?){0,2}[nchlHJKmrLMPb@]|\x1b\\[6n|\x1b\\]133;D;k=(key|other);0\x07|\x1b\\]1[01];\\?\x1b\\\\|世\r\n";
        prop_oneof![sequence.prop_map(String::into_bytes), prop::collection::vec(any::<u8>(), 0..8)]
    }

    proptest! {
        #![proptest_config(crate::any_input::seeded(500))]

        #[test]
        fn any_bytes_give_the_same_screen_answers_and_marks_however_they_are_cut(pieces in prop::collection::vec(piece(), 0..30), size in 1usize..9) {
            let bytes = pieces.concat();
            let [whole, cut] = [usize::MAX, size].map(|size| {
                let (mut screen, mut decoder) = (Screen::new(), Decoder::default());
                screen.expect_marks("key".into());
                let answers: String = bytes.chunks(size).map(|chunk| screen.feed(&decoder.decode(chunk))).collect();
                (answers, screen.take_marks().len(), screen.text(usize::MAX))
            });
            prop_assert!(whole.1 <= bytes.windows(5).filter(|word| word == b"k=key").count());
            prop_assert_eq!(whole, cut);
        }

        #[test]
        fn a_viewer_that_is_sent_only_touched_rows_sees_what_a_new_one_does(pieces in prop::collection::vec(piece(), 0..30), rows in 2u16..9) {
            let size = Size { columns: 12, rows };
            let (mut screen, mut painter, mut old) = (Screen::new(), Painter::new(size, "", false), Screen::new());
            for (index, piece) in pieces.iter().enumerate() {
                if index % 11 == 0 {
                    screen.resize(Size { columns: 12, rows: 6 - index as u16 / 11 });
                }
                screen.feed(&String::from_utf8_lossy(piece));
                screen.feed(["", "word", "\x1b[?1049h", "\r\n", "\x1b[?1049l"][index % 5]);
                old.feed(&painter.paint(&screen).unwrap_or_default());
                let mut new = Screen::new();
                new.feed(&Painter::new(size, "", false).paint(&screen).unwrap());
                prop_assert_eq!(old.text(99), new.text(99));
            }
        }
    }

    #[test]
    fn history_is_bounded_and_wrapped_rows_read_as_one_line() {
        let mut screen = Screen::new();
        (0..20_000).for_each(|number| drop(screen.feed(&format!("line {number}\r\n"))));
        screen.feed(&"x".repeat(450));
        assert_eq!(screen.text(2), format!("line 19999\n{}\n", "x".repeat(450)));
        assert_eq!(screen.text(usize::MAX).lines().count(), HISTORY_ROWS + 50 - 2);
    }

    #[test]
    fn a_character_split_between_reads_is_whole() {
        let mut decoder = Decoder::default();
        let text: String = "a世界b".bytes().chain([0xff, b'c']).map(|byte| decoder.decode(&[byte])).collect();
        assert_eq!(text, "a世界b\u{fffd}c");
    }

    #[test]
    fn queries_are_answered_for_the_place_at_which_they_stand() {
        let mut screen = Screen::new();
        assert_eq!(screen.feed("ab\x1b[6ncd\x1b["), "\x1b[1;3R");
        assert_eq!(screen.feed("c\x1b]11;?\x07"), "\x1b[?62;22c\x1b]11;rgb:0000/0000/0000\x1b\\");
        assert_eq!(screen.text(1), "abcd\n");
    }
}
