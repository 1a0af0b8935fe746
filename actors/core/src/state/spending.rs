//! A Team's spending, its budgets, and its waits for providers that do not serve it.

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
    /// Milliseconds counted against the time budget, up to `running_since`. Time counts while the plan is a draft or
    /// active, or an agent is in a turn.
    pub elapsed: u64,
    pub running_since: Option<Moment>,
    pub budget: Budget,
    /// The budgets of which the owner has been warned that they run low.
    pub warned: BTreeSet<Measure>,
    /// The budgets of which the owner has been warned that they miss some turns.
    #[serde(rename = "doubted")]
    pub warned_unmetered: BTreeSet<Measure>,
    /// A budget is spent, so no turn starts.
    pub is_spent: bool,
    /// A spent budget paused the plan, so raising the budget resumes it.
    #[serde(rename = "has_paused")]
    pub has_paused_plan: bool,
    /// The providers that are waited for, by name.
    pub limits: BTreeMap<String, ProviderWait>,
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

    /// Whether the provider has failed, and nothing shows yet that it serves again.
    pub fn is_in_doubt(&self, provider: &str) -> bool {
        self.limits.get(provider).is_some_and(|wait| wait.until.is_some() || (wait.is_guess && wait.strikes > 0))
    }
}

/// Why a provider does not serve turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProviderTrouble {
    #[default]
    UsageLimit,
    /// It is overloaded, has a fault of its own, or cannot be reached.
    Outage,
    /// The login has expired, or the balance is empty.
    Account,
}

impl ProviderTrouble {
    /// Completes a sentence that begins with the provider's name.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::UsageLimit => "is at a usage limit",
            Self::Outage => "is overloaded or unreachable",
            Self::Account => "refuses the login or has no balance",
        }
    }
}

/// The wait for a provider that does not serve turns, from the first such turn until its agents are back at work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProviderWait {
    #[serde(default)]
    pub trouble: ProviderTrouble,
    /// When the first and the last of the failed tries in a row ended.
    #[serde(default)]
    pub failed_between: Option<(Timestamp, Timestamp)>,
    /// `until` is a guess, so only an answer from the provider shows that the trouble is over.
    #[serde(default)]
    pub is_guess: bool,
    /// When the provider is tried again, or `None` once it may be. It is wall-clock time, since it passes while this machine is off.
    pub until: Option<Timestamp>,
    /// How many tries in a row have failed. The wait grows with it if the provider gives no reset time.
    pub strikes: u32,
    /// The trouble is a long one, and the owner has had a notice about it.
    pub is_announced: bool,
    /// The tab that is testing whether the trouble is over, and since when. Other tabs wait for it to get an answer.
    #[serde(rename = "scout")]
    pub first_resumed: Option<(TabId, Moment)>,
    /// The provider has answered a resumed agent, so the trouble is known to be over.
    pub is_lifted: bool,
}

/// Bookkeeping for a tab's token usage and cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TabMeter {
    /// The task and attempt to which usage is charged. It outlives the attempt, since providers can report late.
    pub attempt: Option<(TaskId, u32)>,
    /// How many turns the next report of tokens will cover.
    pub uncounted: u64,
    /// How many turns the next report of cost will cover.
    pub unpriced: u64,
    /// When the usage limit that the current turn is hitting resets, if the provider has said so.
    pub resets_at: Option<Timestamp>,
    /// How many turns in a row an outage has cut short.
    #[serde(default)]
    pub outages: u32,
    /// The tokens of the current turn.
    #[serde(default)]
    pub turn_tokens: u64,
    /// The provider has answered in this conversation, so moving to another would lose something.
    #[serde(default)]
    pub is_answered: bool,
}
