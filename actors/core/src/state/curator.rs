//! A plan's oversight: when it is next looked at, the round in progress, and what has been said already.

use std::collections::BTreeSet;

use jiff::Timestamp;
use nightcrew_schedules::{Cadence, Moment, Wait};
use serde::{Deserialize, Serialize};

use crate::ids::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Oversight {
    Curator,
    Heartbeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CuratorSettings {
    pub mode: Oversight,
    /// Between heartbeats, whether they were chosen or stand in for a failed round.
    pub every: Wait,
}

impl Default for CuratorSettings {
    fn default() -> Self {
        Self { mode: Oversight::Curator, every: Wait::minutes(30) }
    }
}

/// Its times are dates, so that no restart of the daemon moves them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curator {
    pub settings: CuratorSettings,
    pub cadence: Cadence,
    pub round_due: Option<Timestamp>,
    pub beat_due: Option<Timestamp>,
    /// The plan is active, and does not just wait for the owner.
    pub is_on_duty: bool,
    /// The last round that called a model failed.
    pub has_failed: bool,
    /// The digests' SHA-256 at the last round that called a model, and at the last heartbeat.
    pub seen_by_round: Option<String>,
    pub seen_by_beat: Option<String>,
    pub rounds: u64,
    pub round: Option<Round>,
    /// Who has been reminded of which task, with nothing of theirs changed since.
    pub reminded: BTreeSet<(String, Option<TaskId>)>,
    pub blockers: Vec<Blocker>,
}

impl Curator {
    pub fn next_alarm(&self) -> Option<Timestamp> {
        let round = self.round_due.filter(|_| self.round.is_none());
        round.into_iter().chain(self.beat_due).min().filter(|_| self.is_on_duty)
    }

    /// Whether a blocker of which the owner knows, and that the owner has not settled, stops the task.
    pub fn holds_up(&self, task: &TaskId) -> bool {
        self.blockers.iter().any(|blocker| !blocker.is_decided && blocker.tasks.contains(task))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub record: RoundRecord,
    pub since: Moment,
    /// The last round's tab may still be closing.
    pub has_tab: bool,
    /// Why its newest verdict was refused.
    pub fault: Option<String>,
    pub is_corrected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RoundOutcome {
    Running,
    Succeeded,
    Quiet,
    Failed,
    Ended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoundRecord {
    pub number: u64,
    pub at: Timestamp,
    pub outcome: RoundOutcome,
    pub provider: Option<String>,
    pub model: Option<String>,
    /// Empty for a quiet round, whose digest an earlier one has.
    pub digest: String,
    pub sha256: String,
    /// The Curator's replies.
    pub output: String,
    pub verdicts: Vec<CuratorFinding>,
    /// Why each of its other verdicts was refused.
    pub refused: Vec<String>,
    /// The time to the next round, and the reason for it.
    pub cadence: Cadence,
    pub why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum VerdictKind {
    #[serde(rename = "ok")]
    #[strum(serialize = "ok")]
    Fine,
    Remind,
    Blocked,
}

/// What the Curator says of one recipient, before the host has checked it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub kind: VerdictKind,
    pub to: Option<String>,
    pub task: Option<String>,
    /// The reminder, or the blocker.
    pub text: Option<String>,
    pub next: Wait,
    pub why: Option<String>,
}

/// A verdict that fits the plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CuratorFinding {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What the host made of it, once the round has succeeded.
    pub result: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blocker {
    pub number: u64,
    pub text: String,
    pub tasks: BTreeSet<TaskId>,
    pub is_decided: bool,
    /// The Curator has found it again since the owner answered.
    pub is_back: bool,
}
