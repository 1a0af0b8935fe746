//! Something that the owner should see.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{NoticeId, TabId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub id: NoticeId,
    pub at: Timestamp,
    pub subject: Subject,
    pub text: String,
    /// The choice that the host would make.
    pub proposed: Option<Choice>,
    /// `None` once the notify command has taken it, or where there is no such command.
    pub push: Option<PendingPush>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingPush {
    pub failures: u32,
    pub next_try: nightcrew_schedules::Moment,
}

/// A subject has at most one open notice, which closes by itself when its cause is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The tab needs a person at its terminal.
    Attention(TabId),
    /// The manager's retry budget is spent.
    Parked(TabId),
    Task(TaskId),
    /// The rules cannot move the task on.
    Stuck(TaskId),
    /// The Blueprint's last run has failed.
    Blueprint(String),
    Go(u64),
    /// It has been unreachable for long, with members on it.
    Peer(String),
    /// The tab's standing goal is blocked.
    Goal(TabId),
    /// A pair's plan is undelivered, since its challenger lacks full access.
    Access,
    /// Git could not merge a wave, through no fault of its lanes.
    Stage,
    /// The tab is usable, but something of its past is lost.
    Warning(TabId),
    Blocker(u64),
    /// The tab's agent asks whether it may do something.
    Permission(TabId),
    /// The provider's usage limit holds its agents back for long.
    Limit(String),
    RunningLow(super::Measure),
    /// Some turns are missing from what counts against this budget.
    Unmetered(super::Measure),
    /// A budget is spent.
    Budget,
    /// The heartbeat stands in for a Curator whose round failed.
    Fallback,
    Disk,
    Landing,
    Canonical,
    #[serde(rename = "lull")]
    Standstill,
    Plan,
    /// Tasks wait because of this cause.
    Holdup(super::Cause),
    /// The config files no longer give the Team's settings.
    Config,
    /// A manager proposes a `setup`.
    Setup,
    /// The nightcrew binary is gone from where it was installed.
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Choice {
    Retry,
    Restart,
    Pause,
    Dismiss,
    Wait,
    Decide,
    Allow,
    Deny,
    Extend,
    Cancel,
    Go,
    Take,
    Bounce,
}

impl Subject {
    /// A notice that is the only sign of a Team that stands still cannot be dismissed.
    pub fn choices(&self) -> &'static [Choice] {
        match self {
            Self::Parked(_) | Self::Access | Self::Canonical | Self::Landing | Self::Stage | Self::Disk => {
                &[Choice::Retry]
            }
            Self::Stuck(_) => &[Choice::Retry, Choice::Cancel],
            Self::Holdup(super::Cause::Host) | Self::Program => &[Choice::Retry],
            Self::Holdup(_) => &[Choice::Retry, Choice::Bounce],
            Self::Config => &[Choice::Take, Choice::Dismiss],
            Self::Setup => &[Choice::Take, Choice::Deny],
            Self::Go(_) => &[Choice::Go, Choice::Deny],
            Self::Blocker(_) => &[Choice::Wait, Choice::Pause, Choice::Decide],
            Self::Fallback | Self::Limit(_) | Self::Blueprint(_) | Self::Goal(_) => &[Choice::Retry, Choice::Dismiss],
            Self::Permission(_) => &[Choice::Allow, Choice::Deny],
            Self::Budget => &[Choice::Extend],
            Self::Standstill => &[Choice::Retry, Choice::Pause],
            Self::Attention(_) => &[Choice::Restart, Choice::Dismiss],
            Self::Warning(_)
            | Self::Peer(_)
            | Self::Task(_)
            | Self::Plan
            | Self::RunningLow(_)
            | Self::Unmetered(_) => &[Choice::Dismiss],
        }
    }

    /// Whether the Team goes on as it would, whatever the owner does about it.
    pub fn only_informs(&self) -> bool {
        matches!(
            self,
            Self::Config
                | Self::Program
                | Self::Fallback
                | Self::Warning(_)
                | Self::Blueprint(_)
                | Self::Limit(_)
                | Self::RunningLow(_)
                | Self::Unmetered(_)
        )
    }
}
