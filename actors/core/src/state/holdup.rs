//! Why a task waits through no fault of its Worker.

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

/// Whose fault a failure is. Only the work's costs a turn or a retry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Work,
    Destination,
    Environment,
    Host,
}

/// A failure whose cause is not the work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blame {
    pub cause: Cause,
    /// A line that names the fault, and then the evidence.
    pub reason: String,
    /// The destination's tip at the time. A commit on top of it may be the mend.
    pub tip: Option<String>,
    /// The destination is not red. It has lost commits that the lane still holds.
    #[serde(default)]
    pub is_rewrite: bool,
}

/// The step that failed is tried again until it ends in another way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holdup {
    pub blame: Blame,
    pub tries: u32,
    /// `None` while it is being tried.
    pub retry_at: Option<Moment>,
}

/// The dispatch that the host makes for a task whose lane could not be set up at first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Redispatch {
    Due,
    Made,
}

/// The task's latest collision with work that reached its destination first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    /// The destination's tip that its Worker was asked to merge.
    pub base: String,
    /// Other lanes that change one of these wait for this task to land.
    pub files: Vec<String>,
    /// From the Team's counter, at its first conflict. The lower number lands first.
    pub place: u64,
    /// When the others stop waiting.
    pub until: Moment,
}

/// The destination's tip when the Team was made, or when its work last passed the suite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub commit: String,
    /// From the Team's counter, at the plan's approval or that landing. A task that was written later
    /// may be meant to mend what came after the commit.
    pub number: u64,
}
