//! A Team's recurring job.

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use super::Author;
use crate::ids::{MessageId, TabId};

/// A cron's definition, as given when it is added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CronSpec {
    pub name: String,
    /// The schedule, as a cron expression.
    pub line: String,
    pub zone: String,
    pub action: CronAction,
    pub missed: Missed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CronAction {
    Send { to: String, text: String },
    Run { command: String, program: String, bound: Option<Wait> },
    Blueprint { name: String },
}

/// What becomes of firings that passed while the daemon was away or the machine slept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Missed {
    Once,
    Skip,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cron {
    pub spec: CronSpec,
    pub creator: Author,
    /// The tab that gets the cron's message, resolved when the cron is added. `None` for the owner, or if it sends
    /// none.
    pub recipient: Option<TabId>,
    /// The next firing, or `None` while disabled. It advances in the transaction that fires, so a crash cannot fire
    /// twice.
    pub next_at: Option<Timestamp>,
    pub last: Option<Firing>,
    /// The message of the last firing, which may still be queued.
    pub message: Option<MessageId>,
    /// How many firings were skipped since the last one that ran.
    pub skipped: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub at: Timestamp,
    pub outcome: String,
}
