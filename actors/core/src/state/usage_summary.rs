//! Token and cost sums as they are shown, and as a Blueprint run's record stores them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Dollars, TokenCount, Usage};
use crate::text::counted;

/// A sum is null if no turn reported it, and a lower bound if only some did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageView {
    pub turns: u64,
    /// Input plus output tokens.
    pub tokens: Option<u64>,
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cached: Option<u64>,
    /// In US dollars.
    pub cost: Option<Dollars>,
    pub turns_without_tokens: u64,
    pub turns_without_cost: u64,
}

impl From<Usage> for UsageView {
    fn from(Usage { turns, counted, priced, tokens, cost }: Usage) -> Self {
        let known = Some(tokens).filter(|tokens| turns == 0 || counted > 0 || tokens.total() > 0);
        Self {
            turns,
            tokens: known.map(|tokens| tokens.total()),
            input: known.map(|tokens| tokens.input),
            output: known.map(|tokens| tokens.output),
            cached: known.map(|tokens| tokens.cached),
            cost: Some(cost).filter(|cost| turns == 0 || priced > 0 || cost.0 > 0),
            turns_without_tokens: turns.saturating_sub(counted),
            turns_without_cost: turns.saturating_sub(priced),
        }
    }
}

impl UsageView {
    pub fn tokens_in_words(&self) -> String {
        let floor = if self.turns_without_tokens > 0 { "at least " } else { "" };
        self.tokens.map_or("tokens unknown".into(), |tokens| format!("{floor}{} tokens", TokenCount(tokens)))
    }

    pub fn cost_in_words(&self) -> String {
        let floor = if self.turns_without_cost > 0 { "at least " } else { "" };
        self.cost.map_or("cost unknown".into(), |cost| format!("{floor}{cost}"))
    }
}

impl fmt::Display for UsageView {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let turns = counted(self.turns as usize, "turn");
        write!(out, "{turns}, {}, {}", self.tokens_in_words(), self.cost_in_words())
    }
}
