//! Follows a command's output as it arrives: keeps its end, and notes whether a test runner selected no test.

use crate::{
    command_verdict::Selection,
    excerpt::{Tail, plain},
};

const KEPT_BYTES: usize = 16 << 10;
/// No test runner's summary is longer.
const LONGEST_LINE: usize = 4 << 10;

pub(super) struct CommandOutput {
    tail: Tail,
    /// It reads every line, since the one suite that ran a test may have left the tail.
    selection: Selection,
    unfinished_line: String,
}

impl Default for CommandOutput {
    fn default() -> Self {
        Self { tail: Tail::new(KEPT_BYTES), selection: Selection::default(), unfinished_line: String::new() }
    }
}

impl CommandOutput {
    pub fn push(&mut self, more: &str) {
        self.tail.push(more);
    }

    /// As [`Self::push`], and also looks for the summaries of test runners.
    pub fn push_and_read(&mut self, more: &str) {
        self.push(more);
        self.unfinished_line.push_str(more);
        if let Some(end) = self.unfinished_line.rfind('\n') {
            plain(&self.unfinished_line[..end]).lines().for_each(|line| self.selection.read(line.trim()));
            self.unfinished_line.drain(..=end);
        }
        self.unfinished_line.truncate(self.unfinished_line.floor_char_boundary(LONGEST_LINE));
    }

    pub fn selected_no_test(&self) -> bool {
        self.selection.is_empty()
    }

    pub fn into_tail(mut self) -> String {
        self.tail.take()
    }
}
