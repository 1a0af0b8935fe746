//! A refusal: a stable code, the reason, and what to run instead.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    pub hint: String,
}

/// Scripts match on these names, so none is ever renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    // Who is calling.
    NotOwner,
    NotOrchestrator,
    NotManager,
    NotWorker,
    NotCurator,
    NotAMember,
    NotYours,
    WrongTeam,
    LaunchEnded,
    StaleAttempt,
    AmbiguousAttempt,
    // What was named.
    UnknownTeam,
    AmbiguousTeam,
    TeamUnreadable,
    TeamClosed,
    UnknownWorkspace,
    UnknownClose,
    UnknownTask,
    UnknownTab,
    TabClosed,
    ReadOnlyTab,
    NotAShell,
    NotAnAgent,
    UnknownRun,
    UnknownCron,
    UnknownZone,
    UnknownNotice,
    UnknownChoice,
    UnknownProvider,
    UnknownKind,
    UnknownItem,
    UnknownBlueprint,
    NeedsTools,
    NameTaken,
    // What was sent.
    Usage,
    BadName,
    BadRequest,
    BadFile,
    BadSchedule,
    BadVerdict,
    BadContext,
    EmptyText,
    TooLarge,
    InvalidPlan,
    // Where things stand.
    PlanNotActive,
    PlanNotDraft,
    PlanPaused,
    TwoPlanners,
    WrongStatus,
    AlreadyDispatched,
    AlreadyReported,
    NotReady,
    AtCapacity,
    BudgetSpent,
    LowDisk,
    QueueFull,
    GateRed,
    CanonicalBusy,
    NeedsGo,
    BlueprintDisabled,
    BlueprintRunning,
    NoLane,
    NoTask,
    WorkerBusy,
    WorkerNotLive,
    NeedsConfirmation,
    TeamBusy,
    StillClosing,
    UndoExpired,
    LandingFailed,
    LandingWaits,
    // The machine.
    NoRepository,
    NoCommit,
    DetachedHead,
    NoGitIdentity,
    GitFailed,
    MissingProgram,
    NoTerminal,
    TabNotRunning,
    DaemonUnavailable,
    VersionMismatch,
    StoreFailed,
    Io,
    Internal,
}

impl Code {
    pub fn because(self, message: impl Into<String>, hint: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into(), hint: hint.into() }
    }
}
