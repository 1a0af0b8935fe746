//! Why a task waits through no fault of its Worker: failures with outside causes, and merge conflicts.

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

/// What caused a failure. Only `Work` costs the Worker a turn or a retry.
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
    /// The destination's tip when the failure occurred. A later commit may be the fix.
    pub tip: Option<String>,
    /// Git itself, a hook or a signer failed, and not a test or `setup`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_git: bool,
}

/// A task's wait after a failure that is not its Worker's fault. The failed step is retried until the cause is gone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holdup {
    pub blame: Blame,
    pub tries: u32,
    /// When the next retry is due. `None` while a retry is under way.
    pub retry_at: Option<Moment>,
}

/// The state of the host's automatic dispatch of a task, after its lane's setup failed and then succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Redispatch {
    Due,
    Made,
}

/// The task's latest conflict with work that landed first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    /// The destination's tip that its Worker was asked to merge.
    pub base: String,
    /// The conflicting files. Other lanes that change one of them wait for this task to land.
    pub files: Vec<String>,
    /// The task's priority: the Team's counter at its first conflict. The lower number lands first.
    pub place: u64,
    /// When the reservation of `files` expires.
    pub until: Moment,
}

/// The last destination commit taken to be good: its tip when the Team was made, or when a landing passed the suite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub commit: String,
    /// The Team's counter at the plan's approval or at that landing. A task added later may be meant to fix commits
    /// that came after `commit`.
    pub number: u64,
}
