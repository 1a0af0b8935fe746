//! Measures Claude Code's usage: tokens from its transcripts, and cost from its status line.

use std::{
    collections::{BTreeMap, VecDeque},
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::state_files;
use crate::{
    protocol::{Fact, Tokens, millionths},
    providers::transcript::scan,
    tab::Tab,
};

const REMEMBERED: usize = 64;

#[derive(Deserialize)]
struct UsageRow {
    message: Response,
}

#[derive(Deserialize)]
struct Response {
    id: String,
    usage: ResponseUsage,
}

#[derive(Deserialize)]
struct ResponseUsage {
    input_tokens: u64,
    output_tokens: u64,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
}

#[derive(Default)]
pub(super) struct Meter {
    offsets: BTreeMap<PathBuf, u64>,
    /// The usage already recorded for recent responses. Each is saved as several rows, with a running total.
    responses: VecDeque<(String, Tokens)>,
    cost: u64,
    pub has_had_a_turn: bool,
}

impl Meter {
    /// Skips what a resumed conversation holds already, since an earlier launch has counted it.
    pub fn skip_past(&mut self, transcript: &Path) {
        for file in state_files::with_subagents(transcript) {
            let length = file.metadata().map_or(0, |found| found.len());
            self.offsets.entry(file).or_insert(length);
        }
    }

    pub fn read_tokens(&mut self, tab: &mut Tab, transcript: &Path) {
        let mut rows = Vec::new();
        for file in state_files::with_subagents(transcript) {
            // There is no transcript before the first turn.
            let _ = scan(&file, self.offsets.entry(file.clone()).or_default(), |line| {
                rows.extend(serde_json::from_slice::<UsageRow>(line));
                false
            });
        }
        for UsageRow { message: Response { id, usage } } in rows {
            let input = usage.input_tokens.saturating_add(usage.cache_creation_input_tokens.unwrap_or(0));
            let total =
                Tokens { input, cached: usage.cache_read_input_tokens.unwrap_or(0), output: usage.output_tokens };
            let new = total.since(
                self.responses.iter().find(|(known, _)| *known == id).map(|(_, told)| *told).unwrap_or_default(),
            );
            if new != Tokens::default() {
                self.responses.push_front((id, total));
                self.responses.truncate(REMEMBERED);
                tab.record(Fact::Used { tokens: Some(new), cost: None });
            }
        }
    }

    /// Records the growth of the session's total. A lower total means that Claude Code has started counting again.
    pub fn note_cost(&mut self, tab: &mut Tab, dollars: f64) {
        let total = millionths(dollars);
        let new = total.checked_sub(std::mem::replace(&mut self.cost, total)).unwrap_or(total);
        if new > 0 && self.has_had_a_turn {
            tab.record(Fact::Used { tokens: None, cost: Some(new) });
        }
    }
}
