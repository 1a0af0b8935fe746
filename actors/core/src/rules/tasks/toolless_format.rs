//! Parsing the reply of a Worker without tools. `templates/answerer.md` describes the format to the Worker.

use crate::{
    paths,
    state::{ClaimKind, Edit},
};

pub(super) struct ParsedReport {
    pub kind: ClaimKind,
    pub summary: String,
    pub edits: Vec<Edit>,
}

/// Parses a NIGHTCREW marker line into its keyword, in lower case, and the rest of the line.
fn mark(line: &str) -> Option<(String, &str)> {
    let (first, rest) = line.trim().trim_start_matches('\u{feff}').split_once(' ')?;
    let (word, rest) = rest.trim_start().split_once(' ').unwrap_or((rest.trim(), ""));
    let word = word.trim_end_matches(':').to_lowercase();
    // Unless it is in capitals, the word may begin a command or a sentence, so it counts only with at most one
    // argument.
    let is_ours = first == "NIGHTCREW" || (first.eq_ignore_ascii_case("nightcrew") && !rest.trim().contains(' '));
    (is_ours && matches!(word.as_str(), "file" | "delete" | "report")).then(|| (word, rest.trim().trim_matches('`')))
}

fn fence(line: &str) -> usize {
    line.bytes().take_while(|byte| *byte == b'`').count()
}

/// `None` for a reply that is only an answer. A fault completes the sentence "Your reply ...".
pub(super) fn parse_reply(reply: &str) -> Result<Option<ParsedReport>, String> {
    let (mut lines, mut edits) = (reply.lines(), Vec::<Edit>::new());
    while let Some(line) = lines.next() {
        let Some((word, rest)) = mark(line) else {
            match edits.last() {
                // A fence inside the file may have ended its block early, and half a file must not be written.
                Some(edit) if !line.trim().is_empty() => {
                    return Err(format!(
                        "has text after the block of {}; if that file holds a fence, use a longer one around it",
                        edit.path
                    ));
                }
                _ => continue,
            }
        };
        if word == "report" {
            let kind = [ClaimKind::Done, ClaimKind::Blocked]
                .into_iter()
                .find(|kind| kind.to_string().eq_ignore_ascii_case(rest));
            let (kind, summary) = (kind.ok_or("reports neither done nor blocked")?, lines.collect::<Vec<_>>());
            if summary.iter().any(|line| mark(line).is_some()) {
                return Err("has a NIGHTCREW line after its report, which has to come last".into());
            }
            return Ok(Some(ParsedReport { kind, summary: summary.join("\n").trim().to_owned(), edits }));
        }
        let text = (word == "file")
            .then(|| block(&mut lines).ok_or(format!("has no whole fenced block for {rest}")))
            .transpose()?;
        let path = if rest.starts_with('/') { rest.to_owned() } else { paths::tidy(rest) };
        if edits.iter().any(|edit| edit.path == path) {
            return Err(format!("names {path} twice"));
        }
        edits.push(Edit { path, text });
    }
    if edits.is_empty() { Ok(None) } else { Err("has files, but no NIGHTCREW REPORT line after them".into()) }
}

fn block<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Option<String> {
    let length = Some(fence(lines.find(|line| !line.trim().is_empty())?)).filter(|length| *length >= 3)?;
    let mut text = String::new();
    loop {
        let line = lines.next()?;
        if fence(line) >= length && fence(line) == line.trim_end().len() {
            return Some(text);
        }
        text.extend([line, "\n"]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_reply_is_read_alike_with_either_line_end_and_hands_in_only_what_it_marks(
            reply in "((NIGHTCREW (FILE|DELETE) [a-c./]{0,3}|NIGHTCREW REPORT (done|blocked)|`{2,4}|\\PC{0,6})\n){0,8}"
        ) {
            let paths = |handed: ParsedReport| (handed.summary, handed.edits.into_iter().map(|edit| (edit.path, edit.text)).collect::<Vec<_>>());
            let [unix, windows] = [reply.clone(), reply.replace('\n', "\r\n")].map(|reply| parse_reply(&reply).map(|handed| handed.map(paths)));
            prop_assert!(!matches!(unix, Ok(Some(_))) || reply.contains("NIGHTCREW REPORT"));
            prop_assert_eq!(unix, windows);
        }

        #[test]
        fn a_file_of_any_text_comes_through_a_long_enough_fence(bytes: Vec<u8>, marks in "((NIGHTCREW REPORT done|```)\n){0,3}") {
            let text = format!("{marks}{}\n", String::from_utf8_lossy(&bytes).replace('\r', ""));
            let handed = parse_reply(&format!("NIGHTCREW FILE a\n``````\n{text}``````\nNIGHTCREW REPORT done\ns")).unwrap().unwrap();
            prop_assert_eq!(handed.edits[0].text.as_ref(), Some(&text));
        }
    }

    #[test]
    fn files_and_the_report_are_read_whatever_the_line_ends_and_the_case() {
        let reply = "Here it is.\nNIGHTCREW FILE ./a b.md\n\n````md\n```\nNIGHTCREW REPORT blocked\n````\n\nNightcrew delete old\nNIGHTCREW REPORT Done\nWrote it.\n";
        for reply in [reply.to_owned(), reply.replace('\n', "\r\n")] {
            let ParsedReport { kind, summary, edits } = parse_reply(&reply).unwrap().unwrap();
            let edits: Vec<_> = edits.iter().map(|edit| (edit.path.as_str(), edit.text.as_deref())).collect();
            assert_eq!((kind, summary.as_str()), (ClaimKind::Done, "Wrote it."));
            assert_eq!(edits, [("a b.md", Some("```\nNIGHTCREW REPORT blocked\n")), ("old", None)]);
        }
    }

    #[test]
    fn a_reply_that_could_mean_two_things_is_a_fault_and_prose_is_an_answer() {
        let faults = [
            ("NIGHTCREW FILE a\n```\nx\n```\nmore\n```\nNIGHTCREW REPORT done\ns", "longer one"),
            ("NIGHTCREW FILE a\n```\ncut off", "no whole fenced block"),
            ("NIGHTCREW FILE a\n```\nx\n```\n", "no NIGHTCREW REPORT"),
            ("NIGHTCREW REPORT done\ns\nNIGHTCREW DELETE a", "has to come last"),
            ("NIGHTCREW DELETE a\nNIGHTCREW DELETE ./a\nNIGHTCREW REPORT done\ns", "twice"),
            ("NIGHTCREW REPORT maybe\ns", "neither"),
        ];
        faults.iter().for_each(|(reply, fault)| assert!(parse_reply(reply).err().unwrap().contains(fault), "{reply}"));
        assert!(parse_reply("Which format?\nnightcrew report done --summary x").unwrap().is_none());
    }
}
