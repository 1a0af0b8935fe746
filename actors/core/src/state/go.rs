//! The owner's word on something that cannot be taken back, such as publishing or tagging.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Author;
use crate::ids::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GoState {
    Asked,
    Given,
    Denied,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Go {
    pub number: u64,
    pub what: String,
    /// The host asks for a task that has a `go`.
    pub asker: Author,
    pub task: Option<TaskId>,
    pub state: GoState,
    /// Of the question, and then of the answer.
    pub at: Timestamp,
}
