//! The account of one close. It is stored with the decision to close, and is what a restore goes by.

use std::path::PathBuf;

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use super::{PlanState, Role, Workspace};
use crate::ids::{SessionId, TaskId, TeamId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    Team,
    Workspace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CloseState {
    Preview,
    Closing,
    Closed,
    Restored,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LaneFate {
    Removed,
    Retained,
    BranchOnly,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    pub version: u32,
    /// `c` and the number.
    pub id: String,
    pub number: u64,
    pub scope: Scope,
    pub state: CloseState,
    pub closed_at: Timestamp,
    pub closed_by: String,
    /// Counted from the end of the close. The next close brings it forward.
    pub undo_until: Timestamp,
    pub undo_window: Wait,
    pub workspace: Workspace,
    pub teams: Vec<ClosedTeam>,
    pub killed: Vec<KilledWorker>,
    pub lanes: Vec<ClosedLane>,
}

impl Inventory {
    pub const VERSION: u32 = 1;

    /// The Teams that it closes and the Workers that it kills.
    pub fn stakes(&self) -> Vec<String> {
        let killed = self.killed.iter().map(|killed| format!("{}/{}", killed.team, killed.worker));
        self.teams.iter().map(|team| team.id.to_string()).chain(killed).collect()
    }

    pub fn has(&self, team: &TeamId) -> bool {
        self.teams.iter().any(|closed| closed.id == *team)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClosedTeam {
    pub id: TeamId,
    pub name: String,
    pub plan: ClosedPlan,
    pub members: Vec<Member>,
    pub shells: Vec<String>,
    pub crons: Vec<NamedToggle>,
    pub blueprints: Vec<NamedToggle>,
    /// Messages that wait for a manager, who gets them after a restore.
    pub queued: usize,
    /// The checkout of the destination that the Team made for itself. Its branch always stays.
    pub checkout: Option<CheckoutFate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClosedPlan {
    pub state: PlanState,
    /// Only a finished plan is. Any other is flagged, and stays as it was.
    pub archived: bool,
    pub unfinished: Vec<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub role: Role,
    pub session: SessionId,
}

/// A cron or a Blueprint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedToggle {
    pub name: String,
    pub enabled: bool,
}

/// A Worker that was at work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KilledWorker {
    pub team: String,
    pub worker: String,
    pub task: Option<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClosedLane {
    pub team: String,
    pub task: TaskId,
    pub branch: String,
    #[serde(flatten)]
    pub remains: CheckoutFate,
}

/// What becomes of a checkout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckoutFate {
    pub path: PathBuf,
    pub outcome: LaneFate,
    pub reason: String,
    pub bytes: Option<u64>,
}

/// Whether a Team is at work. One that is not keeps its state, and nothing in it runs or falls due.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    #[default]
    Open,
    Closed(Closure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closure {
    /// The id of its inventory.
    pub id: String,
    pub step: CloseStep,
    /// Why the Team's own checkout stays, if it does.
    pub kept_checkout: Option<String>,
    /// The Orchestrator closed the Team itself, so the turn in which it did is not one to carry on.
    pub by_orchestrator: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CloseStep {
    EndingProcesses,
    RemovingLanes,
    Done,
}
