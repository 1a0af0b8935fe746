//! The state of a plan's oversight: the Curator's schedule and current round, and the reminders and blockers so far.

use std::collections::{BTreeMap, BTreeSet};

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
    /// The interval between heartbeats, both in heartbeat mode and as the fallback after a failed round.
    pub every: Wait,
}

impl Default for CuratorSettings {
    fn default() -> Self {
        Self { mode: Oversight::Curator, every: Wait::minutes(30) }
    }
}

/// The state of oversight. Due times are wall-clock times, so that a daemon restart does not move them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curator {
    pub settings: CuratorSettings,
    pub cadence: Cadence,
    pub round_due: Option<Timestamp>,
    /// When the next heartbeat is due.
    pub beat_due: Option<Timestamp>,
    /// Rounds and heartbeats run: the plan is active, and is not just waiting for the owner.
    pub is_on_duty: bool,
    /// The last round that called a model failed.
    pub has_failed: bool,
    /// The digest's SHA-256 at the last round that called a model. With the same digest, a round calls no model.
    pub seen_by_round: Option<String>,
    /// The digest's SHA-256 at the last heartbeat. With the same digest, heartbeats are repeated ever more rarely.
    pub seen_by_beat: Option<String>,
    /// How many heartbeats have fallen due since that digest was first sent.
    #[serde(default)]
    pub unchanged_beats: u32,
    /// A heartbeat goes out as soon as the running tasks' progress has been read.
    #[serde(default)]
    pub is_beat_pending: bool,
    pub rounds: u64,
    pub round: Option<Round>,
    /// The recipient and task of each reminder sent, to avoid repeats. An entry is removed when its task changes or the
    /// owner writes to its recipient. Every reminder also leaves an entry without a task, which any task's change removes.
    pub reminded: BTreeSet<(String, Option<TaskId>)>,
    pub blockers: Vec<Blocker>,
    #[serde(default)]
    pub efforts: BTreeMap<TaskId, super::Effort>,
    /// What the latest tasks had used when they first reached review.
    #[serde(default)]
    pub usual_efforts: Vec<super::Amount>,
    #[serde(default)]
    pub neglected: BTreeMap<TaskId, super::Neglect>,
    #[serde(default)]
    pub progress: BTreeMap<TaskId, super::Progress>,
}

impl Curator {
    pub fn next_alarm(&self) -> Option<Timestamp> {
        let round = self.round_due.filter(|_| self.round.is_none());
        round.into_iter().chain(self.beat_due).min().filter(|_| self.is_on_duty)
    }

    /// Whether the task is stopped by a blocker that the owner has not yet decided.
    pub fn blocks(&self, task: &TaskId) -> bool {
        self.blockers.iter().any(|blocker| !blocker.is_decided && blocker.tasks.contains(task))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub record: RoundRecord,
    pub since: Moment,
    /// The round has no digest yet, since the running tasks' progress is being read.
    #[serde(default)]
    pub is_reading: bool,
    /// The model is called even if nothing has changed.
    #[serde(default)]
    pub is_asked_for: bool,
    /// The Curator's tab has been opened for this round. That has to wait until the previous round's tab has closed.
    pub has_tab: bool,
    /// Why the Curator's latest verdict was refused.
    pub fault: Option<String>,
    /// The Curator has had its one correction for a missing or refused verdict.
    pub is_corrected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RoundOutcome {
    Running,
    Succeeded,
    /// Nothing had changed, so no model was called.
    Quiet,
    Failed,
    /// Stopped early without a failure, for instance by a pause.
    Ended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoundRecord {
    pub number: u64,
    pub at: Timestamp,
    pub outcome: RoundOutcome,
    pub provider: Option<String>,
    pub model: Option<String>,
    /// The summary of the Team that the Curator read. Empty for a quiet round, since an earlier round has the same one.
    pub digest: String,
    pub sha256: String,
    /// The Curator's replies.
    pub output: String,
    pub verdicts: Vec<CuratorFinding>,
    /// The reason for each verdict that was refused.
    pub refused: Vec<String>,
    /// The interval until the next round. `why` gives the reason for it.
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
    /// Ends the turn of a Worker, which then gets the text.
    Interrupt,
}

/// What the Curator says of one recipient, before the host has checked it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub kind: VerdictKind,
    pub to: Option<String>,
    pub task: Option<String>,
    /// The text of the reminder or the blocker.
    pub text: Option<String>,
    /// The interval that the Curator asks for until its next round.
    pub next: Wait,
    pub why: Option<String>,
}

/// A verdict that the host has validated against the plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CuratorFinding {
    #[serde(flatten)]
    pub verdict: Verdict,
    /// What the host did with the verdict. Set once the round has succeeded.
    pub result: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blocker {
    pub number: u64,
    pub text: String,
    pub tasks: BTreeSet<TaskId>,
    pub is_decided: bool,
    /// The Curator has reported this blocker again since the owner decided it.
    pub is_back: bool,
}
