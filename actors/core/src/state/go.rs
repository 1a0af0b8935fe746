//! A GO: the owner's approval of something that cannot be undone, such as publishing or tagging.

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
    /// Who asked. For a task with a `go` field, that is the host.
    pub asker: Author,
    pub task: Option<TaskId>,
    pub state: GoState,
    /// When the GO was asked for or, once answered, when it was answered.
    pub at: Timestamp,
}
