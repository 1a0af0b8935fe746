//! Requests, grouped by who handles them, so that every handler matches all of its own and needs no fallback arm.
//!
//! The groups do not show on the wire, where a request is `{"name": ..., "with": ...}`.

mod declare;
mod list;

use serde::{Deserialize, Serialize};

pub use self::list::*;
use crate::{api::Closing, state::Scope};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, try_from = "serde_json::Value")]
pub enum Request {
    Daemon(DaemonRequest),
    Overview(Overview),
    Query(Query),
    Change(TeamChange),
}

/// A request that changes one Team and nothing else. Only these reach the rules.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum TeamChange {
    Plan(PlanRequest),
    Dispatch(DispatchRequest),
    Review(ReviewRequest),
    Landing(LandingRequest),
    Forge(ForgeRequest),
    Checklist(ChecklistRequest),
    Blueprint(BlueprintRequest),
    Cron(CronRequest),
    Shell(ShellRequest),
    Steering(SteeringRequest),
    Curator(CuratorRequest),
    Agent(AgentRequest),
    Settings(SettingsRequest),
}

impl From<TeamChange> for Request {
    fn from(change: TeamChange) -> Self {
        Self::Change(change)
    }
}

impl Request {
    pub fn close(scope: Scope, closing: Closing) -> Self {
        match scope {
            Scope::Team => DaemonRequest::TeamClose(closing).into(),
            Scope::Workspace => DaemonRequest::WorkspaceClose(closing).into(),
        }
    }

    pub fn kind(&self) -> RequestKind {
        match self {
            Self::Daemon(request) => request.kind(),
            Self::Overview(request) => request.kind(),
            Self::Query(request) => request.kind(),
            Self::Change(request) => request.kind(),
        }
    }
}

impl TeamChange {
    pub fn kind(&self) -> RequestKind {
        match self {
            Self::Plan(request) => request.kind(),
            Self::Dispatch(request) => request.kind(),
            Self::Review(request) => request.kind(),
            Self::Landing(request) => request.kind(),
            Self::Forge(request) => request.kind(),
            Self::Checklist(request) => request.kind(),
            Self::Blueprint(request) => request.kind(),
            Self::Cron(request) => request.kind(),
            Self::Shell(request) => request.kind(),
            Self::Steering(request) => request.kind(),
            Self::Curator(request) => request.kind(),
            Self::Agent(request) => request.kind(),
            Self::Settings(request) => request.kind(),
        }
    }

    /// The tasks for which the request needs the Orchestrator's authority.
    pub fn tasks(&self) -> &[String] {
        use DispatchRequest::*;
        use LandingRequest::*;
        use ReviewRequest::*;
        match self {
            Self::Dispatch(TaskDispatch { id, .. } | TaskRespawn { id, .. } | TaskReassign { id, .. })
            | Self::Review(
                TaskAccept { id, .. }
                | TaskHold { id, .. }
                | TaskBounce { id, .. }
                | TaskComplete { id, .. }
                | TaskBlock { id, .. }
                | TaskCancel { id },
            ) => std::slice::from_ref(id),
            Self::Landing(TaskLand { ids } | TaskLanding { ids }) => ids,
            Self::Dispatch(WorkerStart(_) | WorkerLeave { .. } | WorkerJoin { .. })
            | Self::Plan(_)
            | Self::Forge(_)
            | Self::Checklist(_)
            | Self::Blueprint(_)
            | Self::Cron(_)
            | Self::Shell(_)
            | Self::Steering(_)
            | Self::Curator(_)
            | Self::Agent(_)
            | Self::Settings(_) => &[],
        }
    }
}
