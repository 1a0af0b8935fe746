//! Views of what a Team has used and may use.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};

use crate::state::{Budget, Count, Dollars, Measure, Role, Team, Usage};

/// A sum is null where nothing is known of it, and a lower bound where some turns are missing from it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageView {
    pub turns: u64,
    /// Input and output.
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
        self.tokens.map_or("tokens unknown".into(), |tokens| format!("{floor}{} tokens", Count(tokens)))
    }

    pub fn cost_in_words(&self) -> String {
        let floor = if self.turns_without_cost > 0 { "at least " } else { "" };
        self.cost.map_or("cost unknown".into(), |cost| format!("{floor}{cost}"))
    }
}

impl fmt::Display for UsageView {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let turns = crate::prompts::counted(self.turns as usize, "turn");
        write!(out, "{turns}, {}, {}", self.tokens_in_words(), self.cost_in_words())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptUsage {
    pub attempt: u32,
    #[serde(flatten)]
    pub usage: UsageView,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpendingView {
    pub usage: UsageView,
    pub usage_by_role: BTreeMap<Role, UsageView>,
    /// The time for which the plan has been a draft or active, or an agent in a turn, with the daemon awake.
    pub elapsed_ms: u64,
    pub budget: Budget,
    pub budget_spent: bool,
    pub limits: Vec<LimitView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LimitView {
    pub provider: String,
    pub until: Timestamp,
}

impl SpendingView {
    pub fn of(team: &Team, now: Moment) -> Self {
        let spending = &team.spending;
        let limit = |provider: &String| {
            Some(LimitView { provider: provider.clone(), until: spending.limited_until(provider)? })
        };
        Self {
            usage: spending.total().into(),
            usage_by_role: spending.by_role.iter().map(|(role, usage)| (*role, (*usage).into())).collect(),
            elapsed_ms: spending.used(Measure::Time, now),
            budget: spending.budget,
            budget_spent: spending.is_spent,
            limits: spending.limits.keys().filter_map(limit).collect(),
        }
    }

    pub fn elapsed(&self) -> Wait {
        Wait::millis(self.elapsed_ms).rounded()
    }
}
