//! A task's statuses, and whether a task that is done has landed. Each status carries the data that belongs to it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    InProgress,
    InReview { hold: Option<String> },
    Done { landing: Landing, overridden: Option<String> },
    Blocked { reason: String },
    Failed { reason: String },
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    /// The task ended with no commit to merge.
    Nothing { note: String },
    /// The Orchestrator completed a task that had a lane. It becomes `Nothing` if the lane proves empty.
    Unreviewed { note: String },
    /// This commit was reviewed, and only it may land.
    Accepted { commit: String },
    /// `number` is the Team's counter at the landing. A lane with a lower number does not contain this merge.
    Landed { merge: String, number: u64 },
}

/// A [`Status`] without its data, as JSON and people see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    InProgress,
    InReview,
    Done,
    Blocked,
    Failed,
    Cancelled,
}

impl Status {
    pub fn kind(&self) -> TaskStatus {
        match self {
            Self::Pending => TaskStatus::Pending,
            Self::InProgress => TaskStatus::InProgress,
            Self::InReview { .. } => TaskStatus::InReview,
            Self::Done { .. } => TaskStatus::Done,
            Self::Blocked { .. } => TaskStatus::Blocked,
            Self::Failed { .. } => TaskStatus::Failed,
            Self::Cancelled => TaskStatus::Cancelled,
        }
    }
}
