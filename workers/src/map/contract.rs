//! Parses one contract, a Markdown file with a title, a summary, and lists under known headings. Other sections are
//! ignored.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::{Contract, EntryPoint};

/// The text of a heading, a paragraph or a list's item, with its first code span.
#[derive(Default)]
struct Block {
    text: String,
    code: Option<String>,
}

enum BlockKind {
    Title,
    Heading,
    Paragraph,
    Item,
}

fn blocks(markdown: &str) -> Vec<(BlockKind, Block)> {
    let (mut all, mut block, mut depth) = (Vec::new(), Block::default(), 0);
    for event in Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TASKLISTS) {
        let mut end = |kind: BlockKind| all.push((kind, std::mem::take(&mut block)));
        match event {
            Event::End(TagEnd::Heading(HeadingLevel::H1)) => end(BlockKind::Title),
            Event::End(TagEnd::Heading(HeadingLevel::H2)) => end(BlockKind::Heading),
            Event::End(TagEnd::Paragraph) if depth == 0 => end(BlockKind::Paragraph),
            Event::Start(Tag::Item) if depth > 0 => {
                end(BlockKind::Item);
                depth += 1;
            }
            Event::Start(Tag::Item) => (block, depth) = (Block::default(), 1),
            Event::End(TagEnd::Item) => {
                end(BlockKind::Item);
                depth -= 1;
            }
            Event::Start(Tag::Heading { .. } | Tag::Paragraph) if depth == 0 => block = Block::default(),

            Event::Code(code) => {
                block.text += &code;
                block.code.get_or_insert_with(|| code.to_string());
            }
            Event::Text(text) => block.text += &text,
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => block.text.push(' '),
            _ => {}
        }
    }
    all.retain_mut(|(_, block)| {
        block.text = block.text.trim().to_owned();
        !block.text.is_empty()
    });
    all
}

/// Parses `path`, `path#name` or `path::name`, from the item's code span or else its first word.
fn entry_point(Block { text, code }: Block) -> EntryPoint {
    let written = code
        .unwrap_or_else(|| text.split_whitespace().next().unwrap_or_default().trim_end_matches([':', ',']).to_owned());
    let note =
        text.strip_prefix(&written).unwrap_or(&text).trim_start_matches([':', ',', '-', '—', '–', ' ']).to_owned();
    let (path, name) = written
        .split_once('#')
        .or(written.split_once("::"))
        .map_or((&*written, None), |(path, name)| (path, Some(name)));
    EntryPoint { path: path.to_owned(), name: name.map(str::to_owned), note, missing: None }
}

pub(super) fn read(file: String, markdown: &str) -> Result<Contract, String> {
    let (mut contract, mut section) = (Contract { file, ..Contract::default() }, String::new());
    for (kind, block) in blocks(markdown.trim_start_matches('\u{feff}')) {
        match (kind, section.as_str()) {
            (BlockKind::Title, _) if contract.title.is_empty() => contract.title = block.text,
            (BlockKind::Title | BlockKind::Heading, _) => {
                section = block.text.to_lowercase().replace([' ', '-', ':'], "")
            }
            (BlockKind::Paragraph, "") if contract.summary.is_empty() => contract.summary = block.text,
            (BlockKind::Item, "capabilities") => contract.capabilities.push(block.text),
            (BlockKind::Item, "entrypoints") => contract.entry_points.push(entry_point(block)),
            (BlockKind::Item, "uses") => contract.uses.push(block.text),
            _ => {}
        }
    }
    let lacks = [
        (contract.title.is_empty(), "a title, as in # CSV export"),
        (contract.capabilities.is_empty(), "a list under ## Capabilities"),
        (contract.entry_points.is_empty(), "a list under ## Entry points"),
    ];
    match lacks.iter().filter(|(is_missing, _)| *is_missing).map(|(_, what)| *what).collect::<Vec<_>>() {
        lacks if lacks.is_empty() => Ok(contract),
        lacks => Err(format!("it lacks {}", lacks.join(", and "))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::any_input::seeded(1000))]

        #[test]
        fn any_text_reads_alike_with_either_line_end(text in crate::any_input::text("# |## |Entry points|Invariants|Purpose|- |`|```|: |a.rs|\n")) {
            let unix = text.replace('\r', "");
            let [unix, windows] = [unix.clone(), unix.replace('\n', "\r\n")].map(|text| read("a.md".into(), &text).map(drop));
            proptest::prop_assert_eq!(unix, windows);
        }
    }

    #[test]
    fn a_contract_reads_the_same_however_it_was_saved_or_marked_up() {
        let clean = "# CSV\n\nWrites rows.\n\n## Capabilities\n- Quotes commas\n- Streams\n\n## Entry points\n- `src/a b.rs#write` one row\n- docs/\n\n## Uses\n- Reports\n";
        let typed = "\u{feff}---\nowner: x\n---\nCSV\n===\nWrites\nrows.\n\nCAPABILITIES:\n---\n\n* Quotes *commas*\n    1. Streams\n\n## Notes\n- no capability\n```\n## Capabilities\n- nor this\n```\n## Entry-Points\n\n1. [`src/a b.rs::write`](../x): one row\n\n2. docs/\n## uses\n+ [Reports](reports.md)";
        let read = |text: &str| read(String::new(), text).unwrap();
        assert_eq!(read(&typed.replace('\n', "\r\n")), read(clean));
        let first = read(clean).entry_points.remove(0);
        assert_eq!((&*first.path, first.name.as_deref(), &*first.note), ("src/a b.rs", Some("write"), "one row"));
    }
}
