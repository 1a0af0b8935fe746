//! Records of what is finished. They are written once and kept outside a Team's state, so that it does not grow.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Attempt, Check, Claim, Message, MessageKind, Report};
use crate::ids::{TabId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Record {
    Inbox(InboxEntry),
    Delivered(Message),
    Round(super::RoundRecord),
    Run(super::RunRecord),
    Plan(super::EarlierPlan),
    Turn {
        #[serde(skip)]
        tab: TabId,
        #[serde(flatten)]
        turn: Turn,
    },
    Attempt {
        task: TaskId,
        attempt: Attempt,
        ended_at: Timestamp,
    },
    Report {
        task: TaskId,
        report: Report,
        checks: Vec<Check>,
    },
    RefusedReport {
        claim: Claim,
        reason: String,
    },
}

impl Record {
    pub const INBOX: &str = "inbox";
    pub const ROUNDS: &str = "round";
    pub const PLANS: &str = "plan";

    pub fn runs_of(blueprint: &str) -> String {
        format!("run/{}", blueprint.to_lowercase())
    }

    pub fn turns_of(tab: TabId) -> String {
        format!("turn/{tab}")
    }

    /// The key of the stored list to which the record is appended.
    pub fn list_key(&self) -> String {
        match self {
            Self::Inbox(_) => Self::INBOX.into(),
            Self::Round(_) => Self::ROUNDS.into(),
            Self::Plan(_) => Self::PLANS.into(),
            Self::Run(run) => Self::runs_of(&run.blueprint),
            Self::Delivered(message) => format!("message/{}", message.to),
            Self::Turn { tab, .. } => Self::turns_of(*tab),
            Self::Attempt { task, .. } => format!("attempt/{task}"),
            Self::Report { task, .. } => format!("report/{task}"),
            Self::RefusedReport { .. } => "refused_report".into(),
        }
    }
}

/// A message to the owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InboxEntry {
    pub id: u64,
    pub at: Timestamp,
    pub team: String,
    pub from: String,
    pub kind: MessageKind,
    pub task: Option<TaskId>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub at: Timestamp,
    pub end: TurnEnd,
    pub reply: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TurnEnd {
    Completed,
    Failed,
    /// The provider's usage limit is reached.
    Limited,
    /// The provider is overloaded, has a fault of its own, or cannot be reached.
    Unavailable,
    /// The provider refuses the account: its login has expired, or its balance is empty.
    Denied,
    Interrupted,
}

impl TurnEnd {
    /// Whether the provider did not serve the turn. That says nothing about the agent or its work.
    pub fn is_provider_trouble(self) -> bool {
        matches!(self, Self::Limited | Self::Unavailable | Self::Denied)
    }
}
