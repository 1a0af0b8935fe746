//! Which texts can be pasted into Claude Code as they are, and the keys that do it.

/// A longer text makes the interface slow.
const LONGEST_TEXT: usize = 32 << 10;
/// Claude Code marks a paste of over 800 characters, or of several lines, as material that its user did not write.
const LONGEST_PASTE: usize = 300;
/// In a user's turn these switch on a mode of Claude Code.
const KEYWORDS: [&str; 4] = ["ultrathink", "ultracode", "ultraplan", "ultrareview"];

/// Whether nothing in `text` would act as a key, a command or an attachment, or be dropped as a control character.
pub(super) fn stays_text(text: &str) -> bool {
    // An `@` attaches a file, unless it is in the middle of a word.
    let mentions =
        text.match_indices('@').any(|(at, _)| !text[..at].ends_with(|letter: char| letter.is_ascii_graphic()));
    let lowercase = text.to_lowercase();
    // `/` and `!` act only at the very start, where a delivery has its header.
    text.starts_with('[')
        && text.len() <= LONGEST_TEXT
        && !text.contains(|letter: char| letter.is_control() && letter != '\n')
        && !mentions
        && !KEYWORDS.iter().any(|word| lowercase.contains(word))
}

pub(super) fn bracketed(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// The keys that paste `text` line by line. They end with a line break, so that the Enter after them is not taken by
/// a final backslash or by a list of completions.
pub(super) fn short_pastes(text: &str) -> String {
    let pastes = |line: &str| {
        let letters: Vec<char> = line.chars().chain(['\n']).collect();
        letters.chunks(LONGEST_PASTE).map(|chunk| bracketed(&String::from_iter(chunk))).collect::<String>()
    };
    text.trim_end().lines().map(pastes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_text_in_which_nothing_acts_may_be_pasted() {
        let may = |body: &str| stays_text(&format!("[header]\n{body}"));
        assert!(["!ls", "/clear", "me@example.org `@types/node`", "世界 \\"].into_iter().all(may));
        for body in ["@README", "see @README", "见。@README", "a\tb", "a\r", "\x1b[201~", "\u{9b}", "UltraThink"] {
            assert!(!may(body), "{body:?}");
        }
        assert!(!may(&"x".repeat(LONGEST_TEXT)) && !stays_text("!ls"));
    }
}
