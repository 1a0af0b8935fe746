//! The lines that a diff adds to a file and removes from it.

use super::{Git, Result};

/// The lines of a larger file are not compared, and only this much of its text is read.
const LARGEST_TEXT: usize = 8 << 20;

/// One run of changed lines. Each line is trimmed, and blank ones are left out.
#[derive(Default)]
pub(crate) struct Hunk {
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

/// Leaves out lines such as a lone brace, which match by chance.
pub(super) fn with_words(lines: &[String]) -> impl Iterator<Item = &String> {
    lines.iter().filter(|line| line.contains(char::is_alphanumeric))
}

impl Git {
    /// `command` is `diff` or `log` with its revisions. Without a `file`, the hunks of all files are returned.
    pub(crate) async fn hunks(&self, command: &[&str], file: Option<&str>) -> Result<Vec<Hunk>> {
        let options =
            ["--patch", "--unified=0", "--inter-hunk-context=0", "--no-color", "--no-ext-diff", "--no-textconv", "--"];
        let pathspec = file.map(|file| format!(":(literal){file}"));
        let words: Vec<&str> = command.iter().copied().chain(options).chain(pathspec.as_deref()).collect();
        let (mut hunks, mut is_in_a_header) = (Vec::<Hunk>::new(), true);
        for line in self.with_settings([format!("core.bigFileThreshold={LARGEST_TEXT}")]).run(&words).await?.lines() {
            let text =
                line.get(1..).map(str::trim).filter(|text| !text.is_empty() && !is_in_a_header).map(str::to_owned);
            match (line.bytes().next(), hunks.last_mut()) {
                (Some(b'@'), _) => {
                    is_in_a_header = false;
                    hunks.push(Hunk::default());
                }
                (Some(b'+'), Some(hunk)) => hunk.added.extend(text),
                (Some(b'-'), Some(hunk)) => hunk.removed.extend(text),
                (Some(b'\\'), _) => {}
                _ => is_in_a_header = true,
            }
        }
        Ok(hunks)
    }

    /// The blob at a path of a commit, if there is one.
    pub(super) async fn blob_at(&self, commit: &str, file: &str) -> Result<Option<String>> {
        self.find_ref(&format!("{commit}:{file}")).await
    }

    /// The text at a path of a commit. It is empty if there is none.
    pub(crate) async fn text_at(&self, commit: &str, file: &str) -> Result<String> {
        let output =
            self.reading_at_most(LARGEST_TEXT).output(&["cat-file", "blob", &format!("{commit}:{file}")]).await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
