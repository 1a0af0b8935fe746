//! A fresh reviewer's reading of a green result.

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Check, Phase, Task, Team};

pub const REVIEW_GATE: &str = "second_review";
/// The item of the check that is red if the reviewer gave no answer.
pub const REVIEW_FAILED: &str = "the second review has failed";

/// A green result that waits for its reviewer. Its attempt stays in `Phase::Checking` meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingReview {
    pub commit: String,
    pub diff: String,
    /// The reviewer's tab was opened for this result.
    pub has_reviewer: bool,
    /// When `timeouts.review` began to count. `None` while the reviewer may not be given its turn.
    pub since: Option<Moment>,

    pub failures: u32,
}

/// The newest review that came to an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecondReview {
    /// See [`Task::review_subject`].
    pub subject: String,
    /// Each as `file:line: text`. There are none if the reviewer approves.
    pub findings: Vec<String>,
}

impl Task {
    pub fn pending_review(&self) -> Option<&PendingReview> {
        self.attempt.as_ref().filter(|attempt| matches!(attempt.phase, Phase::Checking(_)))?.review.as_deref()
    }

    /// Identifies the commit and the task's text, so that the same work is not reviewed twice.
    pub fn review_subject(&self, commit: &str) -> String {
        let digest = Sha256::digest(serde_json::json!(self.spec).to_string());
        digest.iter().take(8).fold(format!("{commit} "), |text, byte| format!("{text}{byte:02x}"))
    }

    pub fn failed_review(&self) -> Option<&Check> {
        self.checks.iter().find(|check| check.item == REVIEW_FAILED && !check.ok)
    }
}

impl Team {
    /// A command task has no Worker whose work could be doubted, and the host checks a map by itself.
    pub fn wants_second_review(&self, task: &Task) -> bool {
        self.config.settings.second_review && task.spec.run.is_none() && task.origin != super::TaskOrigin::Map
    }

    /// The task whose result the reviewer has.
    pub fn under_review(&self) -> Option<&Task> {
        self.tasks.current().values().find(|task| task.pending_review().is_some_and(|review| review.has_reviewer))
    }
}
