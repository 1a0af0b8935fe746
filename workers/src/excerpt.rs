//! Makes the end of a program's output safe to store and show: plain text, of bounded length, without secrets.

use crate::{environment::Environment, secrets::redact};

const CUT: &str = "[earlier output cut]\n";

/// `String::from_utf8_lossy_owned`, which is not stable yet. It makes no copy of valid text.
pub(crate) fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
}

/// Removes colours and other control sequences, and text that a carriage return has overwritten, as in a progress bar.
/// All of a shell's output passes through here, and a regular expression would halve the speed at which it is taken in.
pub fn plain(text: &str) -> String {
    let (mut shown, mut rest) = (String::with_capacity(text.len()), text);
    let (mut line_start, mut has_returned) = (0, false);
    loop {
        let length = rest.bytes().position(|byte| byte.is_ascii_control() && byte != b'\t').unwrap_or(rest.len());
        if length > 0 && std::mem::take(&mut has_returned) {
            shown.truncate(line_start);
        }
        shown += &rest[..length];
        rest = &rest[length..];
        match rest.as_bytes().first() {
            None => return shown,
            Some(b'\r') => has_returned = true,
            Some(b'\n') => {
                shown.push('\n');
                (line_start, has_returned) = (shown.len(), false);
            }
            Some(_) => {}
        }
        rest = &rest[control_length(rest.as_bytes())..];
    }
}

/// The length of the control character or the escape sequence with which `bytes` begin.
fn control_length(bytes: &[u8]) -> usize {
    let past = |start: usize, is_inside: fn(&u8) -> bool| {
        start + bytes[start..].iter().take_while(|byte| is_inside(byte)).count()
    };
    let is_intermediate = |byte: &u8| matches!(byte, b' '..=b'/');
    let (end, last) = match bytes {
        [0x1b, b'[', ..] => (past(past(2, |byte| matches!(byte, b'0'..=b'?')), is_intermediate), b'@'..=b'~'),
        [0x1b, b' '..=b'/', ..] => (past(1, is_intermediate), b'0'..=b'~'),
        [0x1b, b']', ..] => {
            let end = past(2, |byte| !matches!(byte, 0x07 | 0x1b | b'\n'));
            return end + if bytes[end..].starts_with(b"\x1b\\") { 2 } else { 0 };
        }
        _ => return 1,
    };
    if bytes.get(end).is_some_and(|byte| last.contains(byte)) { end + 1 } else { 1 }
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

    #[test]
    fn plain_text_is_what_the_grammar_of_escapes_and_returns_leaves() {
        let escapes = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|\x1b[ -/]+[0-~]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]";
        let [escapes, redrawn] = [escapes, r"[^\n]*\r([^\r\n])|\r"].map(|source| regex::Regex::new(source).unwrap());
        proptest::proptest!(crate::any_input::seeded(2000), |(text in r"(\x1b[\[\](\\]?|[\r\n\t\x07\x7f 1;m世]){0,24}")| {
            proptest::prop_assert_eq!(plain(&text), redrawn.replace_all(&escapes.replace_all(&text, ""), "$1").into_owned());
        });
    }
}
