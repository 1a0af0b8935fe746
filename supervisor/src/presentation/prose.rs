//! Splits a text of an agent's or the host's into quotes, code and links, for a page to mark up.
//!
//! Every character that is left stays text. A link shows its whole address, and is only ever http or https.

use linkify::{LinkFinder, LinkKind};
use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct Block {
    kind: BlockKind,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum BlockKind {
    Plain,
    Quote,
    Code,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", content = "text", rename_all = "snake_case")]
enum Piece {
    Text(String),
    Code(String),
    Link(String),
}

pub fn blocks(text: &str) -> Vec<Block> {
    let (mut lines, mut fence) = (Vec::new(), None);
    for line in text.lines() {
        let is_fence = line.len() >= 3 && line.bytes().all(|byte| byte == b'`');
        match (fence, line.strip_prefix("> ").or((line == ">").then_some(""))) {
            (Some(open), _) if line == open => fence = None,
            (Some(_), _) => lines.push((BlockKind::Code, line)),
            (None, _) if is_fence => fence = Some(line),
            (None, Some(quoted)) => lines.push((BlockKind::Quote, quoted)),
            (None, None) => lines.push((BlockKind::Plain, line)),
        }
    }
    let block = |same: &[(BlockKind, &str)]| {
        let (kind, text) = (same[0].0, same.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n"));
        let text = text.trim_matches('\n');
        (!text.is_empty()).then(|| Block {
            kind,
            pieces: if kind == BlockKind::Code { vec![Piece::Text(text.into())] } else { pieces(text) },
        })
    };
    lines.chunk_by(|one, next| one.0 == next.0).filter_map(block).collect()
}

pub fn pieces_for_a_template(text: &str) -> minijinja::Value {
    minijinja::value::Serde(pieces(text)).into()
}

fn pieces(text: &str) -> Vec<Piece> {
    let (mut all, mut rest) = (Vec::new(), text);
    while let Some((before, code, after)) = first_code(rest) {
        all.extend(with_links(before));
        all.push(Piece::Code(code.into()));
        rest = after;
    }
    all.extend(with_links(rest));
    all
}

/// Only a command of nightcrew's loses its backticks. In a shell command that the owner is asked to allow, they matter.
fn first_code(text: &str) -> Option<(&str, &str, &str)> {
    let (start, _) = text.match_indices('`').find(|(at, _)| text[at + 1..].starts_with("nightcrew "))?;
    let (code, after) = text[start + 1..].split_once('`')?;
    Some((&text[..start], code, after))
}

fn with_links(text: &str) -> Vec<Piece> {
    let mut finder = LinkFinder::new();
    finder.kinds(&[LinkKind::Url]);
    let piece = |span: linkify::Span<'_>| match span.kind().is_some() && is_a_web_address(span.as_str()) {
        true => Piece::Link(span.as_str().into()),
        false => Piece::Text(span.as_str().into()),
    };
    finder.spans(text).map(piece).collect()
}

fn is_a_web_address(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&scheme.to_lowercase().as_str()))
}

#[cfg(test)]
mod tests {
    use super::{Piece::*, *};

    #[test]
    fn only_web_addresses_become_links() {
        let text =
            "javascript://x.org/%0aalert(1) file:///etc/passwd data:text/html,x ftp://x.org HTTPS://x.org/a?b=1.";
        let links: Vec<Piece> = pieces(text).into_iter().filter(|piece| matches!(piece, Link(_))).collect();
        assert_eq!(links, [Link("HTTPS://x.org/a?b=1".into())]);
    }

    #[test]
    fn a_shell_command_keeps_its_backticks() {
        assert_eq!(
            pieces("echo `rm x`, or `nightcrew why`"),
            [Text("echo `rm x`, or ".into()), Code("nightcrew why".into())]
        );
    }

    #[test]
    fn a_longer_fence_holds_a_shorter_one_and_quotes() {
        let kinds: Vec<_> = blocks("a\n> b\n>\n> c\n````\n```\n> d\n````\ne")
            .into_iter()
            .map(|block| (block.kind, block.pieces))
            .collect();
        let block = |kind, text: &str| (kind, vec![Text(text.into())]);
        assert_eq!(
            kinds,
            [
                block(BlockKind::Plain, "a"),
                block(BlockKind::Quote, "b\n\nc"),
                block(BlockKind::Code, "```\n> d"),
                block(BlockKind::Plain, "e")
            ]
        );
    }
}
