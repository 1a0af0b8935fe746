//! A task, with its attempt, its lane and its evidence. Statuses carry their data.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::ids::{Nonce, SessionId, TabId, TaskId};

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
    pub kind: Option<String>,
    /// Makes it a command task, which no agent works on.
    pub run: Option<String>,
    /// A command whose passing shows that there is nothing to do.
    pub unless: Option<String>,
    /// What the owner has to give a GO for, before the task starts.
    pub go: Option<String>,
    /// The machine that it is worked on, or `any`.
    pub peer: Option<String>,
}

impl TaskSpec {
    /// With the command, so that a GO does not hold for another.
    pub fn go_question(&self) -> Option<String> {
        let command = self.run.as_ref().map(|command| format!("\nIt runs: {command}")).unwrap_or_default();
        self.go.as_ref().map(|what| format!("{what}{command}"))
    }
}

/// What a task is a part of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Plan,
    /// A job of the Cartographer's.
    Map,
    /// The last task of a run has the run's `branch` as its lane, and so takes all of its work to the destination.
    Run {
        blueprint: String,
        number: u64,
        branch: String,
        is_acceptance: bool,
    },
}

/// A task that is worked on in canonical has this in place of a lane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InPlace {
    /// The destination's tip when the newest attempt began.
    pub base: Option<String>,
}

/// Files of canonical that are not as they were committed, each with its size and time.
pub type Traces = BTreeMap<String, String>;

/// What the host has seen of an attempt's writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    /// A turn has ended, and the lane has not been looked at since.
    pub is_due: bool,
    /// What has crossed the boundary since the last check.
    pub breaches: Vec<String>,
    /// Why the last look failed.
    pub error: Option<String>,
    /// As it was before the brief.
    pub canonical: Traces,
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
            kind: None,
            run: None,
            unless: None,
            go: None,
            peer: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub spec: TaskSpec,
    /// Sorts tasks as their author wrote them.
    pub order: u64,
    pub origin: Origin,
    pub status: Status,
    pub attempts: u32,
    /// Workers that died or gave no result since the last report. It outlives attempts, so no retry resets it.
    pub failures: u32,
    /// The one attempt that is not finalized.
    pub attempt: Option<Attempt>,
    pub lane: Option<Lane>,
    pub in_place: Option<InPlace>,
    pub checklist: super::Checklist,
    pub corrections: u32,
    pub bounces: u32,
    pub checks: Vec<Check>,
    pub report: Option<Report>,
    /// The newest notes. The event log has all of them.
    pub history: Vec<Note>,
    /// By the number of the attempt.
    pub usage: BTreeMap<u32, super::Usage>,
    /// Its first dispatch, and when it last stopped being under way.
    pub started_at: Option<Timestamp>,
    pub stopped_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holdup: Option<super::Holdup>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redispatch: Option<super::Redispatch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflict: Option<super::Conflict>,
    /// Those of its bounces that only came from other work landing first. They count against no budget.
    #[serde(default)]
    pub free_bounces: u32,
    /// It is accepted, and lands after this task, which is resolving a conflict in the same files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yields_to: Option<TaskId>,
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

/// A [`Status`] without its data, as JSON and people see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    InProgress,
    InReview,
    Done,
    Blocked,
    Failed,
    Cancelled,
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
    pub(crate) fn new(spec: TaskSpec, order: u64, origin: Origin) -> Self {
        Self {
            spec,
            order,
            origin,
            status: Status::Pending,
            attempts: 0,
            failures: 0,
            attempt: None,
            lane: None,
            in_place: None,
            checklist: Default::default(),
            corrections: 0,
            bounces: 0,
            checks: Vec::new(),
            report: None,
            history: Vec::new(),
            usage: BTreeMap::new(),
            started_at: None,
            stopped_at: None,
            holdup: None,
            redispatch: None,
            conflict: None,
            free_bounces: 0,
            yields_to: None,
        }
    }

    pub fn is_planned(&self) -> bool {
        self.origin == Origin::Plan
    }

    /// The number of the Blueprint's run that it belongs to.
    pub fn run_number(&self) -> Option<u64> {
        if let Origin::Run { number, .. } = self.origin { Some(number) } else { None }
    }

    pub fn is_acceptance(&self) -> bool {
        matches!(self.origin, Origin::Run { is_acceptance: true, .. })
    }

    /// The branch that it lands on, if that is not the destination.
    pub fn onto(&self) -> Option<&String> {
        if let Origin::Run { branch, is_acceptance: false, .. } = &self.origin { Some(branch) } else { None }
    }

    pub fn target(&self) -> Target {
        match &self.in_place {
            Some(InPlace { base }) => Target::InPlace { base: base.clone() },
            None => self.onto().cloned().map_or(Target::Destination, Target::Branch),
        }
    }

    /// A command may find nothing to change, and earlier work in canonical is on the destination already.
    pub fn must_commit(&self) -> bool {
        self.spec.commits && self.spec.run.is_none() && (self.in_place.is_none() || self.attempts == 1)
    }

    pub fn checklist_items(&self) -> Vec<super::Item> {
        self.checklist.items(&self.spec.criteria)
    }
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

    pub fn is_merged(&self) -> bool {
        matches!(self.status, Status::Done { landing: Landing::Landed { .. }, .. })
    }

    /// Done, and no merge is to come.
    pub fn is_done_for_good(&self) -> bool {
        self.has_delivered() || matches!(self.status, Status::Done { landing: Landing::Unreviewed { .. }, .. })
    }

    /// No command can bring the task back to work.
    pub fn is_final(&self) -> bool {
        self.is_done_for_good() || matches!(self.status, Status::Cancelled)
    }

    /// Only the lane of a cancelled task, or a run's own, may lose its worktree while its branch is unmerged.
    pub fn may_keep_unmerged_branch(&self) -> bool {
        self.status == Status::Cancelled || self.is_acceptance()
    }

    pub fn lane_removal(&self) -> super::LaneAction {
        super::LaneAction::Remove { keep_unmerged_branch: self.may_keep_unmerged_branch() }
    }

    pub fn accepted_commit(&self) -> Option<&str> {
        match &self.status {
            Status::Done { landing: Landing::Accepted { commit }, .. } => Some(commit),
            _ => None,
        }
    }

    /// It waits for something that the host watches, so no one has to move it on.
    pub fn is_held_up(&self) -> bool {
        self.holdup.is_some() || self.yields_to.is_some()
    }

    /// Its holdup is waited out, and is not being tried at the moment.
    pub fn awaits_a_retry(&self) -> bool {
        self.holdup.as_ref().is_some_and(|holdup| holdup.retry_at.is_some())
    }

    pub fn is_held_up_by(&self, cause: super::Cause) -> bool {
        self.holdup.as_ref().is_some_and(|holdup| holdup.blame.cause == cause)
    }

    /// The step that was held up is due, or is being tried again now.
    pub fn is_being_retried(&self) -> bool {
        self.holdup.is_some() && !self.awaits_a_retry()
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
    pub watch: Watch,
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
    /// Commits on the destination after this one, other than landings, are suspects when its test is red.
    #[serde(default)]
    pub baseline: Option<String>,
    /// Its tree after setup, in a lane that was made before lanes kept that record themselves.
    pub after_setup: Option<String>,
    /// The peer that has a copy, in which the work is done. This lane follows it after each turn.
    pub peer: Option<String>,
    pub cleanup: Option<Cleanup>,
}

impl Lane {
    pub(crate) fn new(path: PathBuf, branch: String, number: u64) -> Self {
        Self { path, branch, number, base: None, baseline: None, after_setup: None, peer: None, cleanup: None }
    }
}

/// What is left of a lane that could not be removed whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cleanup {
    BranchOnly,
    Debt { reason: String, bytes: u64 },
}
