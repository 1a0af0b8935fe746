//! A Blueprint (a saved plan), its run in progress, and the record of a run.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Author, Check, TaskSpec, TaskStatus, UsageView};
use crate::ids::TaskId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blueprint {
    pub name: String,
    pub goal: String,
    pub spec: String,
    pub tasks: Vec<TaskSpec>,
    /// The command that the work of a whole run has to pass before any of it reaches the destination.
    pub acceptance: String,
    pub is_enabled: bool,
    pub running: Option<ActiveRun>,
    pub last: Option<RunEnd>,
}

/// A run in progress. Its tasks are stored with the Team's other tasks, and land on `branch`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActiveRun {
    pub number: u64,
    pub by: Author,
    pub started_at: Timestamp,
    pub branch: String,
    /// The Team's counter when the run began. `branch` lacks the tasks that landed with a higher number.
    pub began: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunState {
    Running,
    Accepted,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunEnd {
    pub number: u64,
    pub state: RunState,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub blueprint: String,
    pub number: u64,
    pub by: String,
    pub state: RunState,
    pub detail: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub usage: UsageView,
    pub phases: Vec<RunPhase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PhaseKind {
    Agent,
    Command,
    Acceptance,
}

/// One task of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunPhase {
    pub task: TaskId,
    pub title: String,
    pub kind: PhaseKind,
    pub status: TaskStatus,
    pub detail: String,
    pub attempts: u32,
    pub corrections: u32,
    pub bounces: u32,
    pub summary: Option<String>,
    pub commit: Option<String>,
    pub checks: Vec<Check>,
    pub usage: UsageView,
    pub started_at: Option<Timestamp>,
    pub stopped_at: Option<Timestamp>,
}
