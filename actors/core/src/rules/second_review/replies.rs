//! Reads a reviewer's reply, in the format that `templates/reviewer.md` asks for.

use crate::text::clipped;

const FINDINGS: usize = 30;
const FINDING_TEXT: usize = 1000;

/// Returns the findings, of which an approval has none. The error completes the sentence "Its reply ...".
pub(super) fn read_reply(reply: &str) -> Result<Vec<String>, &'static str> {
    let (mut findings, mut approves) = (Vec::new(), false);
    for line in reply
        .lines()
        .map(|line| line.trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}-*#`".contains(letter)))
    {
        let marked =
            line.split_once(':').filter(|(word, _)| word.trim_end_matches('*').eq_ignore_ascii_case("finding"));
        match (placed(marked.map_or(line, |(_, rest)| rest), marked.is_some()), marked) {
            (Some(finding), _) => findings.push(clipped(&finding, FINDING_TEXT)),
            (None, Some(_)) => return Err("has a finding without a file and a line"),
            (None, None) => {
                approves |=
                    ["approve", "approved"].iter().any(|word| line.trim_end_matches('.').eq_ignore_ascii_case(word))
            }
        }
    }
    findings.truncate(FINDINGS);
    if findings.is_empty() && !approves { Err("has neither APPROVE nor a finding") } else { Ok(findings) }
}

/// `file:line: text`, if the text begins with a place. Without the mark, a path with a space is taken for prose.
fn placed(text: &str, is_marked: bool) -> Option<String> {
    let (file, rest) = text.trim_start_matches(['*', '`', ' ']).split_once(':')?;
    let line: String = rest.chars().take_while(char::is_ascii_digit).collect();
    let said = rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || "-–:`* ".contains(letter));
    let is_a_place = !file.is_empty() && !line.is_empty() && (is_marked || !file.contains(' '));
    (is_a_place && !said.is_empty()).then(|| format!("{file}:{line}: {said}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_approval_approves_and_a_finding_outweighs_it() {
        assert_eq!(read_reply("\u{feff}Looks right.\r\n\r\n**Approve.**\r\n"), Ok(vec![]));
        let mixed = "APPROVE\n- **FINDING:** `my dir/a.py:12-14` - off by one\nsrc/b.rs:3:7: stub";
        assert_eq!(read_reply(mixed), Ok(vec!["my dir/a.py:12: off by one".into(), "src/b.rs:3: stub".into()]));
        for reply in
            ["", "I cannot approve", "DO NOT APPROVE", "FINDING: it is wrong\nAPPROVE", "> APPROVE", "+APPROVE"]
        {
            assert!(read_reply(reply).is_err(), "{reply}");
        }
    }
}
