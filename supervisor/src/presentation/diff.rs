//! Cuts a patch into pages of numbered, highlighted lines. Nothing is left out: a very long line goes on in further rows.

use serde::Serialize;
use synoptic::TokOpt;

/// A page ends after this many rows, or bytes.
const ROWS: usize = 600;
const BYTES: usize = 64 << 10;
/// Bytes in one row, and in the longest that is highlighted.
const ROW_BYTES: usize = 2000;
const HIGHLIGHTED_BYTES: usize = 300;
/// The most files that are listed, from a little before the page's first.
const LISTED: usize = 200;

#[derive(Serialize)]
pub struct DiffPage<'a> {
    /// Counted from one.
    pub number: usize,
    pub pages: usize,
    pub file_count: usize,
    pub added: usize,
    pub removed: usize,
    pub listed: Vec<File<'a>>,
    pub parts: Vec<Part<'a>>,
}

#[derive(Clone, Default, Serialize)]
pub struct File<'a> {
    index: usize,
    path: &'a str,
    /// What git says of it besides its lines, such as that it is new.
    notes: Vec<&'a str>,
    added: usize,
    removed: usize,
    /// Where it begins.
    page: usize,
}

/// What one page has of one file.
#[derive(Serialize)]
pub struct Part<'a> {
    file: File<'a>,
    rows: Vec<Row<'a>>,
}

#[derive(Clone, Serialize)]
struct Row<'a> {
    kind: Kind,
    /// In the new file, or for a removed line in the old one.
    number: Option<usize>,
    /// Each a text with the kind of its token, if it has one.
    pieces: Vec<(String, String)>,
    #[serde(skip)]
    text: &'a str,
    #[serde(skip)]
    file: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// Stands for the file's heading, so that a file without lines has a page too.
    File,
    Hunk,
    Same,
    Added,
    Removed,
}

/// A `number` beyond the last page gives the last.
pub fn page(patch: &str, number: usize) -> DiffPage<'_> {
    let (mut files, rows) = parse(patch);
    let (mut starts, mut bytes) = (vec![0], 0);
    for (index, row) in rows.iter().enumerate() {
        if index - starts[starts.len() - 1] >= ROWS || bytes >= BYTES {
            starts.push(index);
            bytes = 0;
        }
        bytes += row.text.len();
        if row.kind == Kind::File {
            files[row.file].page = starts.len();
        }
    }
    let number = number.clamp(1, starts.len());
    let shown = &rows[starts[number - 1]..starts.get(number).copied().unwrap_or(rows.len())];
    let mut parts = Vec::new();
    for own in shown.chunk_by(|one, next| one.file == next.file) {
        let file = own[0].file;
        let mut rows: Vec<Row<'_>> = own.iter().filter(|row| row.kind != Kind::File).cloned().collect();
        rows.split_mut(|row| row.kind == Kind::Hunk).for_each(|hunk| highlight(hunk, files[file].path));
        rows.iter_mut()
            .filter(|row| row.pieces.is_empty())
            .for_each(|row| row.pieces.push((row.text.replace('\r', "␍"), String::new())));
        parts.push(Part { file: files[file].clone(), rows });
    }
    let first_listed =
        shown.first().map_or(0, |row| row.file.saturating_sub(LISTED / 4)).min(files.len().saturating_sub(LISTED));
    DiffPage {
        number,
        pages: starts.len(),
        file_count: files.len(),
        added: files.iter().map(|file| file.added).sum(),
        removed: files.iter().map(|file| file.removed).sum(),
        listed: files.into_iter().skip(first_listed).take(LISTED).collect(),
        parts,
    }
}

fn parse(patch: &str) -> (Vec<File<'_>>, Vec<Row<'_>>) {
    let (mut files, mut rows) = (Vec::<File<'_>>::new(), Vec::new());
    // The next line's numbers in the old and the new file, once a hunk has begun.
    let mut next: Option<(usize, usize)> = None;
    for line in patch.split_terminator('\n') {
        if let Some(names) = line.strip_prefix("diff --git ") {
            // Both names are the same, unless a later line says otherwise.
            let path = names.get(names.len() / 2 + 1..).map_or(names, without_prefix);
            rows.push(Row { kind: Kind::File, number: None, pieces: Vec::new(), text: "", file: files.len() });
            files.push(File { index: files.len(), path, ..File::default() });
            next = None;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        let (kind, number, mut text) = match (line.as_bytes().first(), &mut next) {
            (Some(b'@'), _) => {
                let start = |word: usize| {
                    line.split(' ')
                        .nth(word)
                        .and_then(|range| range.get(1..)?.split(',').next()?.parse().ok())
                        .unwrap_or(0)
                };
                next = Some((start(1), start(2)));
                (Kind::Hunk, None, line)
            }
            (_, None) => {
                file.read_heading(line);
                continue;
            }
            (Some(b'\\'), _) => (Kind::Same, None, line),
            (Some(b'+'), Some((_, new))) => {
                (*new, file.added) = (*new + 1, file.added + 1);
                (Kind::Added, Some(*new - 1), &line[1..])
            }
            (Some(b'-'), Some((old, _))) => {
                (*old, file.removed) = (*old + 1, file.removed + 1);
                (Kind::Removed, Some(*old - 1), &line[1..])
            }
            (_, Some((old, new))) => {
                (*old, *new) = (*old + 1, *new + 1);
                (Kind::Same, Some(*new - 1), line.strip_prefix(' ').unwrap_or(line))
            }
        };
        for number in [number].into_iter().chain(std::iter::repeat(None)) {
            let (own, rest) = text.split_at(text.floor_char_boundary(ROW_BYTES));
            rows.push(Row { kind, number, pieces: Vec::new(), text: own, file: file.index });
            text = rest;
            if text.is_empty() {
                break;
            }
        }
    }
    (files, rows)
}

impl<'a> File<'a> {
    fn read_heading(&mut self, line: &'a str) {
        match line.strip_prefix("rename to ").or(line.strip_prefix("copy to ")) {
            Some(path) => self.path = path.trim_matches('"'),
            None if ["index ", "--- ", "+++ ", "similarity "].iter().any(|start| line.starts_with(start)) => {}
            None if line == "new file mode 120000" => self.notes.push("new symbolic link"),
            None if line.starts_with("Binary files ") => self.notes.push("binary"),
            None => {
                self.notes.push(line.strip_suffix(" mode 100644").filter(|what| what.ends_with("file")).unwrap_or(line))
            }
        }
    }
}

fn without_prefix(name: &str) -> &str {
    let name = name.trim_matches('"');
    name.strip_prefix("b/").unwrap_or(name)
}

/// Highlights the old and the new side each as a text of its own, so that a string that one opens does not run on in the other.
fn highlight(hunk: &mut [Row<'_>], path: &str) {
    let extension = match path.rsplit('.').next().unwrap_or_default() {
        "mjs" | "cjs" | "jsx" => "js",
        other => other,
    };
    for other_side in [Kind::Added, Kind::Removed] {
        let Some(mut highlighter) = synoptic::from_extension(extension, 1) else { return };
        let own: Vec<&mut Row<'_>> =
            hunk.iter_mut().filter(|row| row.kind != other_side && row.text.len() <= HIGHLIGHTED_BYTES).collect();
        let lines: Vec<String> = own.iter().map(|row| row.text.trim_start().replace('\r', "␍")).collect();
        highlighter.run(&lines);
        for (index, (row, line)) in own.into_iter().zip(&lines).enumerate() {
            let piece = |token: TokOpt| match token {
                TokOpt::Some(text, kind) => (text, kind),
                TokOpt::None(text) => (text, String::new()),
            };
            let pieces: Vec<(String, String)> = highlighter.line(index, line).into_iter().map(piece).collect();
            // The highlighter turns a tab into a space. A line is shown as it is, or else without colours.
            if pieces.iter().map(|(text, _)| text.as_str()).collect::<String>() == *line {
                let indent = &row.text[..row.text.len() - row.text.trim_start().len()];
                row.pieces = [(indent.replace('\r', "␍"), String::new())].into_iter().chain(pieces).collect();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn shown(row: &Row<'_>) -> String {
        row.pieces.iter().map(|(text, _)| text.as_str()).collect()
    }

    #[test]
    fn lines_that_look_like_headings_are_lines() {
        let patch = " a b.rs | 3 +-\n\ndiff --git a/a b.rs b/a b.rs\nindex 1..2 100644\n--- a/a b.rs\n+++ b/a b.rs\n@@ -7,2 +9,3 @@ fn x\n\
                     --- old\n+++ new\n+\tlet x = \"é\";\r\n same\n\\ No newline at end of file\n\
                     diff --git a/x b/long name\nsimilarity index 100%\nrename from x\nrename to long name\n";
        let page = page(patch, 1);
        let files: Vec<_> =
            page.listed.iter().map(|file| (file.path, file.added, file.removed, file.notes.clone())).collect();
        assert_eq!(files, [("a b.rs", 2, 1, vec![]), ("long name", 0, 0, vec!["rename from x"])]);
        let rows: Vec<_> =
            page.parts[0].rows[1..5].iter().map(|row| (row.kind, row.number.unwrap(), shown(row))).collect();
        let expected = [
            (Kind::Removed, 7, "-- old"),
            (Kind::Added, 9, "++ new"),
            (Kind::Added, 10, "\tlet x = \"é\";␍"),
            (Kind::Same, 11, "same"),
        ];
        assert_eq!(rows, expected.map(|(kind, number, text)| (kind, number, text.to_owned())));
        assert!(page.parts[0].rows[3].pieces.contains(&("let".into(), "keyword".into())));
    }

    #[test]
    fn the_pages_of_one_huge_line_add_up_to_it() {
        let line = "äb".repeat(100_000);
        let patch = format!("diff --git a/x.js b/x.js\n@@ -0,0 +1 @@\n+{line}\n");
        let pages = page(&patch, usize::MAX).number;
        let rows = (1..=pages)
            .flat_map(|number| page(&patch, number).parts.remove(0).rows)
            .filter(|row| row.kind == Kind::Added);
        assert!(pages == 5 && rows.map(|row| shown(&row)).collect::<String>() == line, "{pages} pages");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 200, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn highlighting_changes_no_text(lines in prop::collection::vec("[-+ ][a-c0-9 \t\"'`/*#${}()<>\\\\é漢😀]{0,30}", 1..12), extension in "rs|py|js|ts|sh|md|html|toml|go|c") {
            let patch = format!("diff --git a/x.{extension} b/x.{extension}\n@@ -1 +1 @@\n{}\n", lines.join("\n"));
            let rows: Vec<String> = page(&patch, 1).parts[0].rows[1..].iter().map(shown).collect();
            prop_assert_eq!(rows, lines.iter().map(|line| &line[1..]).collect::<Vec<_>>());
        }
    }
}
