//! Makes the end of a program's output safe to store and show: plain text, of bounded length, without secrets.

use std::sync::LazyLock;

use regex::Regex;

use crate::{environment::Environment, secrets::redact};

const CUT: &str = "[earlier output cut]\n";

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]+[0-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]",
    )
});
/// Matches text that a carriage return has overwritten, as in a progress bar.
static REDRAWN: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^\n]*\r([^\r\n])|\r"));

/// Removes colours and other control sequences.
pub fn plain(text: &str) -> String {
    REDRAWN.replace_all(&ESCAPES.replace_all(text, ""), "$1").into_owned()
}

/// Returns the last `most` characters, counting the markers. Secrets are redacted before the cut, so that no half of
/// one is left.
pub fn excerpt(text: &str, most: usize, environment: &Environment) -> String {
    let text = redact(plain(text).trim(), environment);
    match text.chars().count().checked_sub(most) {
        None | Some(0) => text,
        Some(excess) => CUT.chars().chain(text.chars().skip(excess + CUT.len())).collect(),
    }
}

/// Keeps the end of a text that may grow without bound.
pub struct Tail {
    text: String,
    bytes: usize,
    is_cut: bool,
}

impl Tail {
    pub fn new(bytes: usize) -> Self {
        Self { text: String::new(), bytes, is_cut: false }
    }

    pub fn push(&mut self, more: &str) {
        self.text.push_str(more);
        if self.text.len() > 2 * self.bytes {
            self.trim();
        }
    }

    fn trim(&mut self) {
        let start = self.text.ceil_char_boundary(self.text.len().saturating_sub(self.bytes));
        self.is_cut |= start > 0;
        self.text.drain(..start);
    }

    pub fn is_whole(&self) -> bool {
        !self.is_cut && self.text.len() <= self.bytes
    }

    pub fn take(&mut self) -> String {
        self.trim();
        let mark = if std::mem::take(&mut self.is_cut) { CUT } else { "" };
        mark.to_owned() + &std::mem::take(&mut self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_marked_whether_known_by_name_or_by_shape() {
        let environment =
            [("MY_API_KEY".into(), "hunter2-hunter2".into()), ("HOME".into(), "/home/owner".into())].into();
        let text = "\x1b[31mbad hunter2-hunter2\x1b[0m in /home/owner, sk-ant-0123456789abcdef, Bearer abc.def.ghi";
        assert_eq!(excerpt(text, 200, &environment), "bad [redacted] in /home/owner, [redacted], Bearer [redacted]");
    }

    #[test]
    fn a_cut_is_marked_fits_the_limit_and_splits_no_secret() {
        let environment = [("TOKEN".into(), "s3cr3t".repeat(20))].into();
        for padding in 0..120 {
            let text = format!("{}{}{}", "é".repeat(200), "s3cr3t".repeat(20), "x".repeat(padding));
            let shown = excerpt(&text, 100, &environment);
            assert!(shown.starts_with(CUT) && shown.chars().count() == 100 && !shown.contains("3t"), "{shown}");
        }
    }

    #[test]
    fn character_sets_and_lines_that_were_drawn_over_leave_nothing_behind() {
        assert_eq!(plain("\x1b[31mred\x1b(B\x1b[m\r\n10%\r50%\r100%\r\n"), "red\n100%\n");
    }

    #[test]
    fn a_tail_keeps_the_end_and_says_so() {
        let mut tail = Tail::new(5);
        (0..100).for_each(|_| tail.push("éa"));
        assert_eq!(tail.take(), format!("{CUT}aéa"));
        tail.push("new");
        assert_eq!(tail.take(), "new");
    }
}
