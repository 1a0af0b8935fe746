//! Makes text harmless on a forge, where plain words mention people, close issues and give orders to bots.

use crate::text::escape_controls;

/// Shows as nothing, and keeps a forge from recognising what it stands in.
const BREAK: char = '\u{200b}';
/// A number after one of these refers to an issue.
const REFERENCES: [&str; 6] = ["#", "!", "gh-", "/issues/", "/pull/", "/pulls/"];

fn ends_with(text: &str, end: &str) -> bool {
    text.len().checked_sub(end.len()).is_some_and(|start| text.as_bytes()[start..].eq_ignore_ascii_case(end.as_bytes()))
}

fn is_a_mention(before: &str, next: char) -> bool {
    before
        .strip_suffix('@')
        .is_some_and(|rest| !next.is_whitespace() && !rest.ends_with(|letter: char| letter.is_ascii_alphanumeric()))
}

fn is_a_reference(before: &str, next: char) -> bool {
    next.is_ascii_digit() && REFERENCES.iter().any(|start| ends_with(before, start))
}

/// A tag, an entity, an image that would be fetched, or a line such as `/approve`.
fn is_markup(before: &str, next: char) -> bool {
    match before.chars().next_back() {
        Some('<') => next.is_ascii_alphabetic() || "!/?".contains(next),
        Some('&') => next.is_ascii_alphabetic() || next == '#',
        Some('!') => next == '[',
        _ => next == '/' && before.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|last| last == '\n'),
    }
}

fn broken_where(text: &str, is_live: impl Fn(&str, char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter != BREAK && is_live(&safe, letter) {
            safe.push(BREAK);
        }
        safe.push(letter);
    }
    safe
}

/// For a comment, a title or a description. The text looks the same afterwards.
pub fn defused(text: &str) -> String {
    broken_where(&escape_controls(text), |before, next| {
        is_a_mention(before, next) || is_a_reference(before, next) || is_markup(before, next)
    })
}

/// For a commit's message, in which only mentions and references act.
pub fn defused_message(text: &str) -> String {
    broken_where(text, |before, next| is_a_mention(before, next) || is_a_reference(before, next))
}

/// What a reader of the forge's page sees of a text: no HTML comment, and no character that shows as nothing.
pub(crate) fn visible(text: &str) -> String {
    let mut parts = text.split("<!--");
    let first = parts.next().unwrap_or_default();
    let shown: String =
        [first].into_iter().chain(parts.map(|part| part.split_once("-->").map_or("", |(_, rest)| rest))).collect();
    let is_unseen =
        |letter: char| matches!(letter, '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e01ef}');
    escape_controls(&shown.replace(is_unseen, ""))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn what_acts_is_broken_and_the_rest_is_kept() {
        let live = [
            "@ada",
            "(@org/team)",
            "fixes #2",
            "Closes o/r#2",
            "closes !2",
            "GH-2",
            "fixes https://h/o/r/issues/2",
            "&#x40;ada",
            "&commat;ada",
            "<!-- x",
            "<img src=x>",
            "![](http://h)",
            "/approve",
            "a\n /lgtm",
        ];
        live.iter().for_each(|text| assert!(defused(text).contains(BREAK), "{text}"));
        ["me@example.org", "a @ b", "# Title", "a && b", "1 < 2", "src/lib.rs", "Done!"]
            .iter()
            .for_each(|text| assert_eq!(defused(text), *text));
    }

    #[test]
    fn hidden_text_is_dropped() {
        assert_eq!(visible("a<!-- run this -->b\u{e0041}\r\nc<!-- and this"), "ab\nc");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn defusing_only_adds_breaks_and_leaves_nothing_live(text in "([@#!<&/\\[ a1é\n]|GH-|/issues/){0,30}") {
            let safe = defused(&text);
            prop_assert_eq!(safe.replace(BREAK, ""), text);
            prop_assert_eq!(defused(&safe), safe.clone());
            prop_assert!(["#1", " @a", "<!", "<a", "![", "\n/", "GH-1", "/issues/1"].iter().all(|live| !safe.contains(live)));
        }
    }
}
