//! A message on its way to a tab.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{MessageId, TabId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub at: Timestamp,
    pub from: Author,
    /// The recipient. It is an id and not a name, because a name can pass to another tab.
    pub to: TabId,
    pub kind: MessageKind,
    pub task: Option<TaskId>,
    pub text: String,
    /// What a message of the host's is about, where its kind and its task do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occasion: Option<Occasion>,
}

/// Why a message was written. While it is queued, it is dropped if that no longer holds, and else brought up to date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    /// That tab shows no sign of life.
    Stall(TabId),
    Standstill,
    /// These tasks wait for the Orchestrator.
    Neglect(Vec<TaskId>),
    /// A draft waits for the Orchestrator's approval.
    Draft,
    /// Someone else has changed or resumed the approved plan.
    PlanChange,
    /// The specification has changed. The recipient knows it as `before`.
    SpecChange {
        by: Author,
        before: String,
    },
    /// The landings of these tasks have ended.
    Landings(Vec<TaskId>),
    /// The message's task has this status.
    TaskIs(super::TaskStatus),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Owner,
    Host,
    Tab(String),
    Cron(String),
}

impl fmt::Display for Author {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Owner => "owner",
            Self::Host => "host",
            Self::Tab(name) => name,
            Self::Cron(name) => return write!(out, "cron:{name}"),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MessageKind {
    Message,
    Goal,
    Plan,
    Brief,
    Correction,
    Bounce,
    Report,
    Answer,
    Checklist,
    Go,
    Review,
    Round,
    Suggestion,
    Blueprint,
    Account,
    PullRequest,
    Landing,
    #[serde(rename = "release_gate")]
    #[strum(serialize = "release_gate")]
    Release,
    HeldUp,
    Settings,
    TaskBlocked,
    TaskFailed,
    WorkerLost,
    Unconfirmed,
    Stalled,
    Runaway,
    Undelivered,
    Reminder,
    Digest,
    Heartbeat,
    Decision,
    Resume,
    Restored,
    Cron,
    CommandFinished,
    CommandTimedOut,
    CommandLost,
    ShellFailed,
    ServerReady,
    ServerNotReady,
    ServerStopped,
}
