//! The event log's entries. State rows are the truth; events are its history.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{TaskId, TeamId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub kind: EventKind,
    /// The Team's name.
    pub team: String,
    /// A name can pass to another Team once its own is closed.
    pub team_id: TeamId,
    pub task: Option<TaskId>,
    pub tab: Option<String>,
    /// The number of the task's newest attempt, if it has had one.
    pub attempt: Option<u32>,
    /// Exactly if the kind is `Used`. Every sum of tokens or cost is a sum of these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used: Option<crate::state::Used>,
    /// What happened, for a person.
    pub text: String,
}

/// An event with its place in the daemon's one log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedEvent {
    pub seq: u64,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    TeamCreated,
    TeamClosing,
    TeamClosed,
    TeamRestored,
    SeatChanged,
    PlanEdited,
    PlanAdopted,
    PlanApproved,
    PlanPaused,
    PlanResumed,
    PlanCompleted,
    PlanFailed,
    TaskDispatched,
    TaskRespawned,
    TaskReopened,
    TaskAcknowledged,
    TaskUnconfirmed,
    TaskCorrected,
    TaskSubmitted,
    TaskAccepted,
    TaskBounced,
    TaskHeld,
    TaskBlocked,
    TaskFailed,
    TaskCancelled,
    TaskCompleted,
    TaskReleased,
    TaskLanded,
    ReportStored,
    ReportRefused,
    GatesChecked,
    BoundaryCrossed,
    ChecklistChanged,
    GoAsked,
    GoAnswered,
    BlueprintChanged,
    BlueprintStarted,
    BlueprintEnded,
    MapOrdered,
    PlanDelivered,
    ReviewRequested,
    GoalChanged,
    GoalRound,
    ArmingChanged,
    SuggestionChanged,
    WaveStarted,
    WaveSplit,
    WaveWaiting,
    ReleaseGate,
    LaneReady,
    LaneRemoved,
    LaneRetained,
    TabLaunched,
    TabReady,
    TabWaiting,
    TabUnknown,
    TabStalled,
    TabLost,
    TabStopped,
    TabClosed,
    WorkerLost,
    SessionChanged,
    TurnStarted,
    TurnWaiting,
    TurnResumed,
    TurnEnded,
    Used,
    LimitHit,
    LimitOver,
    BudgetChanged,
    BudgetLow,
    BudgetSpent,
    PermissionAnswered,
    MessageQueued,
    MessageDelivered,
    MessageUndelivered,
    BoundChanged,
    CommandStarted,
    CommandFinished,
    CommandTimedOut,
    ServerReady,
    ServerNotReady,
    ServerStopped,
    CronChanged,
    CronFired,
    CronSkipped,
    RoundStarted,
    RoundEnded,
    RoundFailed,
    VerdictRefused,
    CadenceClamped,
    Heartbeat,
    OversightChanged,
    ModelChanged,
    NotifyFailed,
    InboxMessage,
    NoticeRaised,
    NoticeClosed,
}
