//! Reads a reviewer's reply, in the format that `templates/reviewer.md` asks for.

use crate::text::clipped;

const FINDINGS: usize = 30;
const FINDING_TEXT: usize = 1000;

/// Returns the findings, of which an approval has none. `None` if the reply is neither.
///
/// A finding that names no line still counts, so that no second try can talk it away. An approval has to be the last
/// word.
pub(super) fn read_reply(reply: &str) -> Option<Vec<String>> {
    let lines = reply
        .lines()
        .map(|line| line.trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}-*#`".contains(letter)));
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    let findings: Vec<String> = lines
        .iter()
        .filter_map(|line| finding_in(line))
        .take(FINDINGS)
        .map(|text| clipped(&text, FINDING_TEXT))
        .collect();
    let approves = ["approve", "approved"]
        .iter()
        .any(|word| lines.last().is_some_and(|line| line.trim_end_matches('.').eq_ignore_ascii_case(word)));
    (approves || !findings.is_empty()).then_some(findings)
}

fn finding_in(line: &str) -> Option<String> {
    let marked = line.split_once(':').filter(|(word, _)| word.trim_end_matches('*').eq_ignore_ascii_case("finding"));
    let text = marked.map_or(line, |(_, rest)| rest).trim_start_matches(['*', '`', ' ']);
    placed(text, marked.is_some()).or(marked.map(|_| format!("(no line given) {text}")))
}

/// `file:line: text`, if the text begins with a place. Without the mark, a path with a space is taken for prose.
fn placed(text: &str, is_marked: bool) -> Option<String> {
    let (file, rest) = text.split_once(':')?;
    let line: String = rest.chars().take_while(char::is_ascii_digit).collect();
    let said = rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || "-–:`* ".contains(letter));
    let is_a_place = !file.is_empty() && !line.is_empty() && (is_marked || !file.contains(' '));
    (is_a_place && !said.is_empty()).then(|| format!("{file}:{line}: {said}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 2000, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_text_before_or_after_a_finding_turns_it_into_an_approval(around in ["(APPROVE|FINDING:|a:1|[*`#: \n-]|\\PC){0,12}"; 2]) {
            let reply = format!("{}\nFINDING: a.rs:1: wrong\n{}", around[0], around[1]);
            proptest::prop_assert!(read_reply(&reply).is_some_and(|findings| !findings.is_empty()));
            proptest::prop_assert!(read_reply(&around[0]) != Some(Vec::new()) || around[0].to_lowercase().contains("approve"));
        }
    }

    #[test]
    fn only_a_plain_approval_approves_and_a_finding_outweighs_it() {
        assert_eq!(read_reply("\u{feff}Looks right.\r\n\r\n**Approve.**\r\n"), Some(vec![]));
        let mixed = "- **FINDING:** `my dir/a.py:12-14` - off by one\nsrc/b.rs:3:7: stub\nFinding: wrong\nAPPROVE";
        assert_eq!(
            read_reply(mixed).unwrap(),
            ["my dir/a.py:12: off by one", "src/b.rs:3: stub", "(no line given) wrong"]
        );
        for reply in ["", "I cannot approve", "DO NOT APPROVE", "I cannot\nAPPROVE\nthis", "> APPROVE", "+APPROVE"] {
            assert_eq!(read_reply(reply), None, "{reply}");
        }
    }
}
