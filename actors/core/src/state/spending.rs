//! What a Team has spent, what it may spend, and which of its providers will serve it no more for now.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};

use super::{Dollars, Role, TokenCount, Usage};
use crate::ids::{TabId, TaskId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub tokens: Option<TokenCount>,
    pub cost: Option<Dollars>,
    pub time: Option<Wait>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    Tokens,
    Cost,
    Time,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Tokens, Self::Cost, Self::Time];

    /// Amounts are tokens, millionths of a dollar, or milliseconds.
    pub fn show(self, amount: u64) -> String {
        match self {
            Self::Tokens => format!("{} tokens", TokenCount(amount)),
            Self::Cost => Dollars(amount).to_string(),
            Self::Time => Wait::millis(amount).rounded().to_string(),
        }
    }
}

impl Budget {
    pub fn get(self, measure: Measure) -> Option<u64> {
        match measure {
            Measure::Tokens => self.tokens.map(|count| count.0),
            Measure::Cost => self.cost.map(|dollars| dollars.0),
            Measure::Time => self.time.map(Wait::as_millis),
        }
    }

    pub fn set(&mut self, measure: Measure, amount: Option<u64>) {
        match measure {
            Measure::Tokens => self.tokens = amount.map(TokenCount),
            Measure::Cost => self.cost = amount.map(Dollars),
            Measure::Time => self.time = amount.map(Wait::millis),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    pub by_role: BTreeMap<Role, Usage>,
    /// Milliseconds in which the plan was a draft or active, or an agent was in a turn, up to `running_since`.
    pub elapsed: u64,
    pub running_since: Option<Moment>,
    pub budget: Budget,
    /// The owner has been told that these run low, and that these miss some turns.
    pub warned: BTreeSet<Measure>,
    #[serde(rename = "doubted")]
    pub warned_unmetered: BTreeSet<Measure>,
    /// While a budget is spent no turn starts.
    pub is_spent: bool,
    /// The pause is the budget's, and ends with it.
    pub has_paused: bool,
    /// By provider.
    pub limits: BTreeMap<String, UsageLimit>,
}

impl Spending {
    pub fn total(&self) -> Usage {
        self.by_role.values().copied().sum()
    }

    pub fn used(&self, measure: Measure, now: Moment) -> u64 {
        match measure {
            Measure::Tokens => self.total().tokens.total(),
            Measure::Cost => self.total().cost.0,
            Measure::Time => self.elapsed + self.running_since.map_or(0, |since| Wait::between(since, now).as_millis()),
        }
    }

    pub fn limited_until(&self, provider: &str) -> Option<Timestamp> {
        self.limits.get(provider)?.until
    }
}

/// A provider's usage limit, from the turn that hit it until its agents are back at work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageLimit {
    /// A date, since the provider's allowance comes back also while this machine is off. `None` once it has passed.
    pub until: Option<Timestamp>,
    /// Tries in a row that ran into it.
    pub strikes: u32,
    pub is_announced: bool,
    /// The tab that was resumed last, and when. The next waits until that one has got somewhere.
    #[serde(rename = "scout")]
    pub first_resumed: Option<(TabId, Moment)>,
    pub is_lifted: bool,
}

/// Where a tab's use is entered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TabMeter {
    /// Its newest attempt. What a provider reports late still belongs there.
    pub attempt: Option<(TaskId, u32)>,
    /// Turns that the next report of tokens, and of cost, will cover.
    pub uncounted: u64,
    pub unpriced: u64,
    /// What the provider said of the limit that its turn is running into.
    pub resets_at: Option<Timestamp>,
}
