//! Finds the conflict markers that a lane has committed.

use std::path::Path;

use super::{Git, Result};

/// The length of a marker, unless the file's attribute `conflict-marker-size` gives another.
const USUAL_SIZE: usize = 7;

fn is_a_commit(label: &str) -> bool {
    let word = label.trim_start_matches("parent of ").split([' ', ':']).next().unwrap_or_default();
    word.len() >= 7 && word.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// The labels of the lines that begin or end a conflict, or its common ancestor's part. The line between its sides is
/// also a heading's underline. Git makes the markers a little longer in a renamed file, or within another conflict.
fn labels(text: &str, size: usize) -> Vec<&str> {
    let lines = text.lines().filter_map(|line| line.split_once(' '));
    let is_a_marker = |(marker, label): &(&str, &str)| {
        let is_all = |sign: u8| (size..=size + 2).contains(&marker.len()) && marker.bytes().all(|each| each == sign);
        is_all(b'<') || is_all(b'>') || (is_all(b'|') && is_a_commit(label))
    };
    lines.filter(is_a_marker).map(|(_, label)| label).collect()
}

/// A file that had markers before is about them, and may get more. There, only those count that git would have
/// written in this lane.
pub(super) fn has_new_markers(before: &str, after: &str, size: usize, destination: &str) -> bool {
    let (before, after) = (labels(before, size), labels(after, size));
    let is_gits = |label: &&&str| {
        let word = label.split([' ', ':']).next().unwrap_or_default();
        is_a_commit(label) || word.trim_start_matches("refs/heads/") == destination || **label == "Stashed changes"
    };
    match before.is_empty() {
        true => !after.is_empty(),
        false => after.iter().filter(is_gits).count() > before.iter().filter(is_gits).count(),
    }
}

impl Git {
    /// The files in which `head` has markers that `against` has not.
    pub async fn new_conflict_markers(&self, lane: &Path, head: &str, against: &str) -> Result<Vec<String>> {
        let range = format!("{against}...{head}");
        let search =
            ["diff", "-z", "--name-status", "--find-renames", "--text", "--no-textconv", "-G^(<{7,}|>{7,}|[|]{7,}) "];
        let mut entries = self.entries(&[&search[..], &[&range, "--"]].concat()).await?.into_iter();
        // When a file and a folder conflict, git sets the file aside under such a name.
        let destination = against.trim_start_matches("refs/heads/");
        let mut found =
            self.entries(&["diff", "-z", "--name-only", "--no-renames", "--diff-filter=A", &range, "--"]).await?;
        found.retain(|file| file.rsplit_once('~').is_some_and(|(_, side)| side == "HEAD" || side == destination));
        while let (Some(status), Some(old)) = (entries.next(), entries.next()) {
            let new = if status.starts_with('R') { entries.next().unwrap_or_default() } else { old.clone() };
            let attribute = self.at(lane).entries(&["check-attr", "-z", "conflict-marker-size", "--", &new]).await?;
            let size = attribute.get(2).and_then(|size| size.parse().ok()).filter(|size| *size < 1000);
            let before = self.text_at(&self.merge_base(against, head).await?, &old).await?;
            if has_new_markers(&before, &self.text_at(head, &new).await?, size.unwrap_or(USUAL_SIZE), destination) {
                found.push(new);
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conflict(label: &str) -> String {
        format!("{} HEAD\r\na\r\n=======\r\nb\r\n{} {label}\r\n", "<".repeat(7), ">".repeat(7))
    }

    #[test]
    fn only_markers_that_a_merge_has_left_count() {
        let is_red = |before: &str, after: &str, size| has_new_markers(before, after, size, "main");
        let example = conflict("feature");
        assert!(is_red("", &example, 7));
        assert!(is_red("", &format!("a\n{} main\n", ">".repeat(7)), 7));
        assert!(!is_red("", &example, 32));
        assert!(is_red("", &format!("{} HEAD:renamed\n", "<".repeat(8)), 7));
        assert!(is_red("", &format!("{} 2c8cd3ac\n", "|".repeat(7)), 7));
        assert!(!is_red("", &format!("{} cell |\n{} banner\n", "|".repeat(7), ">".repeat(20)), 7));
        assert!(!is_red("", "Heading\n=======\n", 7));
        assert!(!is_red(&example, &example.repeat(2), 7));
        for label in ["main", "0123abc (Subject)", "Stashed changes"] {
            assert!(is_red(&example, &(example.clone() + &conflict(label)), 7), "{label}");
        }
    }
}
