//! The inventory of a close, which lists what was closed for a later restore, and a Team's open or closed state.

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
    /// `c` followed by `number`, such as `c3`.
    pub id: String,
    pub number: u64,
    pub scope: Scope,
    pub state: CloseState,
    pub closed_at: Timestamp,
    pub closed_by: String,
    /// The deadline for an undo, counted from when the close finished. A later close ends it early.
    pub undo_until: Timestamp,
    pub undo_window: Wait,
    pub workspace: Workspace,
    pub teams: Vec<ClosedTeam>,
    pub killed: Vec<KilledWorker>,
    pub lanes: Vec<ClosedLane>,
}

impl Inventory {
    pub const VERSION: u32 = 1;

    /// The Teams that this close ends and the Workers that it kills: what the owner confirms.
    pub fn affected(&self) -> Vec<String> {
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
    /// How many messages are queued for managers, who get them after a restore.
    pub queued: usize,
    /// The fate of the Team's own checkout of the destination, if it made one. The branch always stays.
    pub checkout: Option<CheckoutFate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClosedPlan {
    pub state: PlanState,
    /// True only for a complete plan. Any other plan is flagged as unfinished, and keeps its state.
    pub archived: bool,
    pub unfinished: Vec<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub role: Role,
    pub session: SessionId,
}

/// The name of a cron or a Blueprint, and whether it is enabled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedToggle {
    pub name: String,
    pub enabled: bool,
}

/// A Worker whose work the close interrupts.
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

/// Whether a checkout is removed or kept, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckoutFate {
    pub path: PathBuf,
    pub outcome: LaneFate,
    pub reason: String,
    pub bytes: Option<u64>,
}

/// Whether a Team is open. A closed Team keeps its state, but nothing in it runs or falls due.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    #[default]
    Open,
    Closed(Closure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Closure {
    /// The id of the close's [`Inventory`].
    pub id: String,
    pub step: CloseStep,
    /// Why the Team's own checkout is kept, if it is.
    pub kept_checkout: Option<String>,
    /// The Orchestrator closed the Team itself, so a restore must not resume the turn in which it did.
    pub by_orchestrator: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CloseStep {
    EndingProcesses,
    RemovingLanes,
    Done,
}
