//! A task, with its attempt, its lane and its evidence. Statuses carry their data.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

use crate::{
    api::view::{TaskStatus, words},
    ids::{Nonce, SessionId, TabId, TaskId},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskSpec {
    pub id: TaskId,
    pub title: String,
    pub brief: String,
    pub criteria: Vec<String>,
    pub test: String,
    pub role: String,
    pub guidance: String,
    pub personality: String,
    pub needs: Vec<TaskId>,
    pub edit: Vec<String>,
    pub read: Vec<String>,
    pub skills: Vec<String>,
    pub gates: Vec<String>,
    /// Paths that must exist in the reported commit.
    pub files: Vec<String>,
    /// False for a task whose result is its report alone.
    pub commits: bool,
    pub provider: Option<String>,
    pub model: Option<String>,
}

impl Default for TaskSpec {
    fn default() -> Self {
        Self {
            id: TaskId(String::new()),
            title: String::new(),
            brief: String::new(),
            criteria: Vec::new(),
            test: String::new(),
            role: String::new(),
            guidance: String::new(),
            personality: String::new(),
            needs: Vec::new(),
            edit: Vec::new(),
            read: Vec::new(),
            skills: Vec::new(),
            gates: Vec::new(),
            files: Vec::new(),
            commits: true,
            provider: None,
            model: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub spec: TaskSpec,
    /// Sorts tasks as their author wrote them.
    pub order: u64,
    pub status: Status,
    pub attempts: u32,
    /// Workers that died or gave no result since the last report. It outlives attempts, so no retry resets it.
    pub failures: u32,
    /// The one attempt that is not finalized.
    pub attempt: Option<Attempt>,
    pub lane: Option<Lane>,
    pub checks: Vec<Check>,
    pub report: Option<Report>,
    /// The newest notes. The event log has all of them.
    pub history: Vec<Note>,
    /// By the number of the attempt.
    pub usage: BTreeMap<u32, super::Usage>,
    /// Its first dispatch, and when it last stopped being under way.
    pub started_at: Option<Timestamp>,
    pub stopped_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    InProgress,
    InReview { hold: Option<String> },
    Done { landing: Landing, overridden: Option<String> },
    Blocked { reason: String },
    Failed { reason: String },
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    /// The task ended with no commit to merge.
    Nothing { note: String },
    /// The Orchestrator completed a task that had a lane. It becomes `Nothing` if the lane proves empty.
    Unreviewed { note: String },
    /// This commit was reviewed, and only it may land.
    Accepted { commit: String },
    /// `number` comes from the Team's counter, and orders the landing against the start of lanes.
    Landed { merge: String, number: u64 },
}

impl Status {
    pub fn word(&self) -> TaskStatus {
        match self {
            Self::Pending => TaskStatus::Pending,
            Self::InProgress => TaskStatus::InProgress,
            Self::InReview { .. } => TaskStatus::InReview,
            Self::Done { .. } => TaskStatus::Done,
            Self::Blocked { .. } => TaskStatus::Blocked,
            Self::Failed { .. } => TaskStatus::Failed,
            Self::Cancelled => TaskStatus::Cancelled,
        }
    }
}

impl Task {
    /// From its dispatch until it has landed, or is put aside.
    pub fn is_under_way(&self) -> bool {
        matches!(
            self.status,
            Status::InProgress | Status::InReview { .. } | Status::Done { landing: Landing::Accepted { .. }, .. }
        )
    }
    /// Done, with nothing left to land: what dependent tasks wait for.
    pub fn has_delivered(&self) -> bool {
        matches!(self.status, Status::Done { landing: Landing::Landed { .. } | Landing::Nothing { .. }, .. })
    }

    /// No command can bring the task back to work.
    pub fn is_final(&self) -> bool {
        self.has_delivered()
            || matches!(self.status, Status::Cancelled | Status::Done { landing: Landing::Unreviewed { .. }, .. })
    }

    /// Only a cancelled task's lane may lose its worktree while its branch is unmerged.
    pub fn lane_removal(&self) -> crate::effect::LaneAction {
        crate::effect::LaneAction::Remove { keep_unmerged_branch: self.status == Status::Cancelled }
    }

    pub fn accepted_commit(&self) -> Option<&str> {
        match &self.status {
            Status::Done { landing: Landing::Accepted { commit }, .. } => Some(commit),
            _ => None,
        }
    }

    /// Without evidence nothing is green.
    pub fn is_green(&self) -> bool {
        !self.checks.is_empty() && self.checks.iter().all(|check| check.ok)
    }

    /// Its Worker has the brief or is about to get it, and has not handed in.
    pub fn is_being_worked(&self) -> bool {
        matches!(self.phase(), Some(Phase::Working(_)))
    }

    /// A report that is stored and has not been weighed.
    pub fn open_claim(&self) -> Option<&Claim> {
        match self.attempt.as_ref()? {
            Attempt { phase: Phase::Working(Some(claim)) | Phase::Checking(claim), .. } => Some(claim),
            attempt => attempt.carried.as_ref(),
        }
    }

    pub fn phase(&self) -> Option<&Phase> {
        self.attempt.as_ref().map(|attempt| &attempt.phase)
    }
}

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

words!(ClaimKind {
    Done = "done",
    Blocked = "blocked",
});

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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub path: PathBuf,
    pub branch: String,
    /// From the Team's counter. Tasks that landed after it are unknown to this lane.
    pub number: u64,
    /// The destination's tip when the lane was made. Set once setup has passed.
    pub base: Option<String>,
    pub cleanup: Option<Cleanup>,
}

/// What is left of a lane that could not be removed whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cleanup {
    BranchOnly,
    Debt { reason: String, bytes: u64 },
}
