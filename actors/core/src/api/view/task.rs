//! Views of a task, its lane and its landing.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::AttemptUsage;
use crate::{
    ids::TaskId,
    state::{Cause, Check, Claim, Item, Note, Report, TaskSpec, TaskStatus, UsageView},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskView {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
    pub stage: Option<PairStage>,
    /// The reason for the status, or what the task waits for.
    pub detail: String,
    pub landed: bool,
    pub ready: bool,
    pub unconfirmed: bool,
    /// The task takes no further step until the plan is resumed.
    #[serde(default)]
    pub held: bool,
    /// The cause of the task's holdup, if a failure that is not its Worker's fault holds it up.
    #[serde(default)]
    pub held_up_by: Option<Cause>,
    /// The task's commands that failed, and then passed when rerun alone.
    #[serde(default)]
    pub flaky: Vec<String>,
    pub needs: Vec<TaskId>,
    pub attempts: u32,
    pub worker: Option<String>,
    pub lane: Option<LanePlace>,
    /// The task is done in canonical, and has no lane.
    pub canonical: bool,
    /// The rules Orchestrator runs this task.
    pub ruled: bool,
    /// The ids of the criteria that are not marked done.
    pub open_criteria: Vec<String>,
    /// The Worker has added checklist items that no one has approved or amended.
    pub unreviewed_proposal: bool,
    /// The commit that landed the task: a merge or a squash.
    pub merge: Option<String>,
    /// Set if the task has been reverted, or is about to be. `landed` and `merge` stay as they were.
    #[serde(default)]
    pub revert: Option<RevertView>,
    #[serde(rename = "override")]
    pub overridden: Option<String>,
    /// The edits since dispatch that may have made the task easier to pass.
    #[serde(default)]
    pub weakenings: Vec<crate::state::Weakening>,
    /// What the green checks have found that a reviewer should weigh.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The task was completed by hand or left out by its `unless`. `landed` is true all the same.
    #[serde(default)]
    pub without_work: bool,
    /// A pair's task has been started, and the checkout's files are still being recorded.
    #[serde(default)]
    pub starting: bool,
    pub usage: UsageView,
    pub usage_by_attempt: Vec<AttemptUsage>,
    /// When the task was first dispatched. `stopped_at` is when it landed or was set aside.
    pub started_at: Option<Timestamp>,
    pub stopped_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RevertView {
    /// The task that makes the revert.
    pub task: TaskId,
    pub state: RevertState,
    /// The reason for that task's status, or what it waits for.
    pub detail: String,
    /// The commit that took the changes back. There is none if they were gone already.
    pub commit: Option<String>,
    pub reason: Option<String>,
    /// The tasks that need the reverted one.
    pub needed_by: Vec<Dependent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RevertState {
    Landing,
    /// It lands by itself once the way is clear.
    Waiting,
    /// It conflicts or is red, and someone has to decide.
    Blocked,
    /// A Worker is making it, or its result awaits a verdict.
    WithWorker,
    Reverted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependent {
    pub id: TaskId,
    pub status: TaskStatus,
    pub landed: bool,
}

/// How far a task of a pair has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PairStage {
    Waiting,
    Working,
    Finished,
    Confirmed,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LanePlace {
    pub path: PathBuf,
    pub branch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub task: TaskView,
    pub spec: TaskSpec,
    pub checklist: Vec<Item>,
    pub checks: Vec<Check>,
    pub report: Option<Report>,
    /// A newer report, which is stored and has not been checked.
    pub claim: Option<Claim>,
    pub history: Vec<Note>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiffView {
    pub from: String,
    pub to: String,
    pub diff: String,
    pub cut: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChecklistView {
    /// Whose checklist this is: a task's id, or the name of a Worker without a task.
    pub of: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LaneState {
    Active,
    Debt,
    BranchOnly,
    /// No task has it. Its `task` and `branch` are empty.
    Warm,
}

impl LaneState {
    /// Whether the lane has outlasted its task because it may hold work.
    pub fn is_kept(self) -> bool {
        matches!(self, Self::Debt | Self::BranchOnly)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaneView {
    pub team: String,
    pub task: TaskId,
    pub path: PathBuf,
    pub branch: String,
    pub state: LaneState,
    pub reason: Option<String>,
    pub bytes: Option<u64>,
    /// A shell command that deletes what is left of the lane, including any work in it.
    pub command: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WaveView {
    pub tasks: Vec<LandingView>,
    /// Tasks that can be dispatched now.
    pub ready: Vec<TaskId>,
    /// No task is left, so the Orchestrator's closing account is due.
    #[serde(default)]
    pub account_due: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LandingView {
    pub id: TaskId,
    pub state: LandingState,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LandingState {
    Landing,
    Waiting,
    Landed,
    Bounced,
}
