//! One Worker's try at a task, with its report and the checks of its work.

use std::collections::BTreeMap;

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
    pub acknowledgement: Acknowledgement,
    /// The skills' texts, as they were when the lane was prepared.
    pub skills: Vec<Skill>,
    /// What a Worker without tools is shown of the lane, and the changes that it has reported.
    pub files: Vec<Attachment>,
    pub edits: Vec<Edit>,
    /// A report whose turn never ended. It is weighed when the respawned Worker's first turn has.
    pub carried: Option<Claim>,
    pub report_retries: u32,
    pub gate_retries: u32,
    pub watch: BoundaryWatch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Preparing,
    /// With the report that the Worker has made in this turn, if any.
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

/// What a Worker says of its work. It earns nothing until the host has checked it.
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
    /// The commit that the gates saw, if it holds anything that the destination lacks.
    pub commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub gate: String,
    pub item: String,
    pub ok: bool,
    pub note: String,
    /// It was red, and passed when it was run once more, alone.
    #[serde(default)]
    pub flaky: bool,
}

impl Check {
    pub fn new(gate: &str, item: &str, ok: bool, note: String) -> Self {
        Self { gate: gate.to_owned(), item: item.to_owned(), ok, note, flaky: false }
    }
}

/// Files of canonical that are not as they were committed, each with its size and time.
pub type DirtyFiles = BTreeMap<String, String>;

/// What the host has seen of an attempt's writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BoundaryWatch {
    /// A turn has ended, and the lane has not been looked at since.
    pub is_due: bool,
    /// What has crossed the boundary since the last check.
    pub breaches: Vec<String>,
    /// Why the last look failed.
    pub error: Option<String>,
    /// As it was before the brief.
    pub canonical: DirtyFiles,
}
