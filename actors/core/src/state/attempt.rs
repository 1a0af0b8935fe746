//! One Worker's try at a task, with its report and the checks of its work.

use crate::ids::{Nonce, SessionId, TabId};
use jiff::Timestamp;
use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub number: u32,
    pub worker: TabId,
    pub started_at: Timestamp,
    pub phase: Phase,
    /// Whether the provider has confirmed the brief.
    pub acknowledgement: Acknowledgement,
    /// The skills' texts, as they were when the lane was prepared.
    pub skills: Vec<Skill>,
    /// For a Worker without tools: the lane's files that its brief includes.
    pub files: Vec<Attachment>,
    /// For a Worker without tools: the changes that it has reported, to be written when its report is checked.
    pub edits: Vec<Edit>,
    /// A report from a turn that never ended. It is checked when the respawned Worker's first turn ends.
    pub carried: Option<Claim>,
    /// Corrections sent for a missing report, counted against `retries.report`.
    pub report_retries: u32,
    /// Corrections sent for red gates, counted against `retries.gate`.
    pub gate_retries: u32,
    pub watch: BoundaryWatch,
    /// Read it with `Task::pending_review`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Box<super::PendingReview>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The lane is being made or set up.
    Preparing,
    /// The Worker is at work. Holds the report that it has made in this turn, if any.
    Working(Option<Claim>),
    Checking(Claim),
    /// The result is with the Orchestrator. A bounce goes back to this conversation, if it is still live.
    Handed {
        session: SessionId,
        launch: Option<Nonce>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Acknowledgement {
    /// `since` is set once the brief has gone to the provider.
    Awaited {
        since: Option<Moment>,
    },
    Overdue,
    Given,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub path: String,
    pub text: String,
    pub is_editable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    /// `None` deletes the file.
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ClaimKind {
    Done,
    Blocked,
    Failed,
}

/// A Worker's report as it was made. It counts for nothing until the host has checked the lane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub kind: ClaimKind,
    pub summary: String,
    pub at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub attempt: u32,
    pub worker: String,
    #[serde(flatten)]
    pub claim: Claim,
    /// The commit that the gates checked. `None` if the lane has no commit that the destination lacks.
    pub commit: Option<String>,
    /// The criteria that the Worker had not marked done. Accepting a task marks them all, so only this keeps them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub open_criteria: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub gate: String,
    /// What was checked, such as a command or a file.
    pub item: String,
    pub ok: bool,
    pub note: String,
    /// The command failed, and then passed when it was rerun alone.
    #[serde(default)]
    pub flaky: bool,
    /// The check is green, but has found something that a reviewer should weigh.
    #[serde(default)]
    pub warning: bool,
}

impl Check {
    pub const REWRITES: &str = "these tests and judges change, as the task declares";

    pub fn new(gate: &str, item: &str, ok: bool, note: String) -> Self {
        Self { gate: gate.to_owned(), item: item.to_owned(), ok, note, flaky: false, warning: false }
    }

    /// A finding, which is red or only a warning.
    pub fn finding(gate: &str, item: &str, is_red: bool, note: String) -> Self {
        Self { warning: !is_red, ..Self::new(gate, item, !is_red, note) }
    }

    /// Whether the check lists the tests that the task has declared it rewrites. Its note has their changes.
    pub fn lists_rewrites(&self) -> bool {
        self.item == Self::REWRITES
    }
}

/// The state of the check that an attempt changes only the paths that its task may edit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BoundaryWatch {
    /// The lane needs a boundary check, usually because a turn has ended.
    pub is_due: bool,
    /// Descriptions of the forbidden changes that were found since the gates last ran.
    pub breaches: Vec<String>,
    /// Why the last boundary check could not be made.
    pub error: Option<String>,
    /// Canonical's uncommitted files before the brief was sent, to detect later writes there.
    pub canonical: super::DirtyFiles,
}
