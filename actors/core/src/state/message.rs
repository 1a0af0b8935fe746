//! A message on its way to a tab.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    api::view::words,
    ids::{MessageId, TabId, TaskId},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub at: Timestamp,
    pub from: Author,
    /// An id and not a name, so that nothing meant for one tab can reach another.
    pub to: TabId,
    pub kind: MessageKind,
    pub task: Option<TaskId>,
    pub text: String,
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

words!(MessageKind {
    Message = "message",
    Goal = "goal",
    Plan = "plan",
    Brief = "brief",
    Correction = "correction",
    Bounce = "bounce",
    Report = "report",
    Answer = "answer",
Checklist = "checklist",
Go = "go",
Review = "review",
Round = "round",
Suggestion = "suggestion",
Blueprint = "blueprint",
    Landing = "landing",
    Release = "release_gate",
    HeldUp = "held_up",
Settings = "settings",
TaskBlocked = "task_blocked",
    TaskFailed = "task_failed",
    WorkerLost = "worker_lost",
    Unconfirmed = "unconfirmed",
    Stalled = "stalled",
    Undelivered = "undelivered",
    Reminder = "reminder",
    Digest = "digest",
    Heartbeat = "heartbeat",
    Decision = "decision",
    Resume = "resume",
    Restored = "restored",
    Cron = "cron",
    CommandFinished = "command_finished",
    CommandTimedOut = "command_timed_out",
    CommandLost = "command_lost",
    ShellFailed = "shell_failed",
    ServerReady = "server_ready",
    ServerNotReady = "server_not_ready",
    ServerStopped = "server_stopped",
});
