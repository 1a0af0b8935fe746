//! A TOML file, read so that every error names the file, the line and the fix.

use std::{borrow::Cow, ops::Range, path::Path};

use nightcrew_core::api::{Code, Refusal};
use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

use toml_parser::{
    Source,
    lexer::{Token, TokenKind},
};

use super::input::read_file;
use crate::error::Result;

/// Keys whose values are fixed words, which are read in any letter case. Keys themselves always are.
const WORD_KEYS: [&str; 8] =
    ["approvals", "proof", "merge", "mode", "kind", "permissions", "provider", "worker_provider"];
/// Tables whose keys are the owner's own names, so that a gate called merge keeps its command as written.
const NAMED_TEXTS: [&str; 2] = ["gates", "kinds"];
/// The table of environment variables, which is the only one whose keys keep their letter case.
const VARIABLES: &str = "env";

/// A table takes a kilobyte of memory, and as `{}` or `a.` only two bytes of the file.
const MOST_SHORT_TABLES: usize = 200_000;

pub struct Document {
    pub name: String,
    pub text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        let (name, text) = read_file(path)?;
        Ok(Self { name, text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(Deserializer::from(self.tree()?)).map_err(|error| self.explain(&error))
    }

    fn tree(&self) -> Result<Spanned<DeTable<'_>>> {
        let is_a_table = |token: &Token| matches!(token.kind(), TokenKind::LeftCurlyBracket | TokenKind::Dot);
        if let Some(token) = Source::new(&self.text).lex().filter(is_a_table).nth(MOST_SHORT_TABLES) {
            let (span, problem) =
                (token.span(), format!("more than {MOST_SHORT_TABLES} inline tables and dotted keys"));
            return Err(self.fault(Some(span.start()..span.end()), &problem, "Make the file smaller."));
        }
        let mut tree = DeTable::parse(&self.text).map_err(|error| {
            self.fault(
                error.span(),
                error.message(),
                "Mend the TOML there. A setting reads key = \"text\", with straight quotes.",
            )
        })?;
        self.fold_case(tree.get_mut(), true)?;
        Ok(tree)
    }

    fn fold_case(&self, table: &mut DeTable<'_>, has_words: bool) -> Result<()> {
        for (key, mut value) in std::mem::take(table) {
            let folded = key.get_ref().to_lowercase();
            match value.get_mut() {
                DeValue::String(word) if has_words && WORD_KEYS.contains(&folded.as_str()) => {
                    *word = Cow::Owned(word.to_lowercase())
                }
                DeValue::Table(inner) if folded != VARIABLES => {
                    self.fold_case(inner, !NAMED_TEXTS.contains(&folded.as_str()))?
                }
                DeValue::Array(items) => items.iter_mut().try_for_each(|item| match item.get_mut() {
                    DeValue::Table(inner) => self.fold_case(inner, true),
                    _ => Ok(()),
                })?,
                _ => {}
            }
            if table.insert(Spanned::new(key.span(), Cow::Owned(folded.clone())), value).is_some() {
                let problem = format!("`{folded}` is written in two ways, which differ only in letter case");
                return Err(self.fault(Some(key.span()), &problem, "Write it in one way."));
            }
        }
        Ok(())
    }

    /// Adds a fix to serde's error. For an unknown name it suggests the nearest known one, which it takes from serde's
    /// message: "unknown field `x`, expected one of `a`, `b`".
    fn explain(&self, error: &toml::de::Error) -> Refusal {
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        let nearest = quoted.next().filter(|_| message.starts_with("unknown ")).and_then(|unknown| {
            let likeness = |known: &&str| (strsim::jaro_winkler(unknown, known) * 1000.0) as u32;
            quoted.max_by_key(likeness)
        });
        let fix = match nearest {
            Some(nearest) => format!("Did you mean `{nearest}`?"),
            None if message.contains("expected a sequence") => {
                "Write a list, as in key = [\"one\", \"two\"], or [[task]] for a task.".into()
            }
            None if message.contains("expected a string") => "Put the value in quotes.".into(),
            None if message.contains("expected u8") => "Write a whole number from 0 to 255, without quotes.".into(),
            None if message.contains("usize") || message.contains("u32") => {
                "Write a whole number above zero, without quotes.".into()
            }
            None => "Change that value as the error says.".into(),
        };
        self.fault(
            error.span(),
            &message
                .replace("unknown field", "unknown key")
                .replace("nonzero usize", "count above zero")
                .replace("expected u8", "expected a count up to 255"),
            &fix,
        )
    }

    fn fault(&self, span: Option<Range<usize>>, problem: &str, fix: &str) -> Refusal {
        let start = span.map_or(0, |span| span.start);
        let line = self.text.lines().nth(self.line_at(start) - 1).unwrap_or_default().trim();
        Code::BadFile.because(format!("{}: {problem:.600}\n    {line:.200}", self.place(start)), fix)
    }

    fn line_at(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.name, self.line_at(offset))
    }

    /// A refusal that points at the value under `keys`, if the file has it.
    pub fn fault_at(&self, keys: &[&str], problem: &str, fix: &str) -> Option<Refusal> {
        let (tree, (first, inner)) = (self.tree().ok()?, keys.split_first()?);
        let value = inner.iter().try_fold(tree.get_ref().get(*first)?, |value, key| value.get_ref().get(*key))?;
        Some(self.fault(Some(value.span()), problem, fix))
    }

    /// `FILE:LINE` of the entries with these indexes, in a top-level list of tables.
    pub fn places_of_entries(&self, key: &str, indexes: impl Iterator<Item = usize>) -> Result<Vec<String>> {
        let tree = self.tree()?;
        let start = |index: usize| Some(tree.get_ref().get(key)?.get_ref().get(index)?.span().start);
        Ok(indexes.map(|index| self.place(start(index).unwrap_or(0))).collect())
    }
}
