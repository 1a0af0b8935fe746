//! How a task's work enters the destination's history, and how it is taken out again.

use serde::{Deserialize, Serialize};

use super::{Author, Landing, Status, Task, TaskOrigin, Team, team::in_order};
use crate::ids::TaskId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeStyle {
    #[default]
    Merge,
    Squash,
}

impl MergeStyle {
    /// The default of the setting `merge_subject`.
    pub fn default_subject(self) -> &'static str {
        match self {
            Self::Merge => "Merge task {task} into {branch}: {title}",
            Self::Squash => "{title}",
        }
    }
}

/// What the stage does with a candidate's commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LandingMethod {
    #[default]
    Merge,
    Squash,
    /// Commits the reverse of its changes, provided that its message has the line `trailer`. A task whose lane was
    /// merged by hand has no commit of its own, and is recorded with someone else's.
    Revert {
        trailer: String,
    },
    /// Merges a commit from the forge, by a fast-forward if that is possible.
    Incoming,
    /// Commits the files of a lane that has merged `incoming`, as one merge of that commit.
    Resolution {
        incoming: String,
    },
}

/// A landing as one ordinary commit. Git's ancestry does not tie that commit to its lane, so this record does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Squash {
    /// The commit whose changes were taken.
    pub source: String,
    /// The commit that has them.
    pub landing: String,
    /// The destination had all of the changes already. No commit was made, and `landing` is its tip of that time.
    pub is_empty: bool,
}

/// What a task of the origin [`TaskOrigin::Revert`] takes back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revert {
    pub of: TaskId,
    /// The commit that landed that task, and the Team's counter at that landing.
    pub commit: String,
    pub number: u64,
    pub by: Author,
    pub reason: Option<String>,
}

impl Task {
    pub fn reverts(&self) -> Option<&Revert> {
        if let TaskOrigin::Revert(revert) = &self.origin { Some(revert) } else { None }
    }

    /// The commit that a task of the origin [`TaskOrigin::Merge`] brings in.
    pub fn merges(&self) -> Option<&String> {
        if let TaskOrigin::Merge(commit) = &self.origin { Some(commit) } else { None }
    }

    /// Whether this is a revert or a merge that the host makes by itself in the stage. That holds until a Worker is started on it.
    pub fn is_made_by_host(&self) -> bool {
        (self.reverts().is_some() || self.merges().is_some()) && self.attempts == 0
    }

    /// The commit that landed the task, and the Team's counter at that landing.
    pub fn landing(&self) -> Option<(&str, u64)> {
        match &self.status {
            Status::Done { landing: Landing::Landed { merge, number }, .. } => Some((merge, *number)),
            _ => None,
        }
    }

    /// `squash` is written when a wave is staged, so it counts only once that wave has landed.
    pub fn landed_squash(&self) -> Option<&Squash> {
        self.squash.as_ref().filter(|_| self.has_delivered())
    }

    /// Whether a wave has brought the task's changes to the destination, or has found them there.
    pub fn is_on_the_destination(&self) -> bool {
        self.is_merged() || self.landed_squash().is_some_and(|squash| squash.is_empty)
    }
}

impl Team {
    /// The task that has reverted this one, or is about to.
    pub fn revert_of(&self, task: &Task) -> Option<&Task> {
        let revert = self.tasks.current().get(task.reverted_by.as_ref()?)?;
        Some(revert).filter(|revert| !revert.is_final() || revert.is_on_the_destination())
    }

    pub fn is_reverted(&self, task: &Task) -> bool {
        self.revert_of(task).is_some_and(Task::is_final)
    }

    /// The tasks that need this one, except those that are cancelled or reverted themselves.
    pub fn dependents_of(&self, id: &TaskId) -> Vec<&Task> {
        let needs_it = |task: &&Task| task.spec.needs.iter().any(|need| need.0.eq_ignore_ascii_case(&id.0));
        let counts = |task: &&Task| task.status != Status::Cancelled && !self.is_reverted(task);
        in_order(self.tasks.values().filter(needs_it).filter(counts))
    }

    /// The squashes through which the task's lane has reached the destination, the last one first. A task of a
    /// Blueprint's run has two: into the run's branch, and from there with the whole run.
    pub fn squashes_of(&self, task: &Task) -> Vec<Squash> {
        let run = task.onto().and(task.run_number()).map(|number| self.tasks_of_run(number)).unwrap_or_default();
        let acceptance = run.into_iter().filter(|other| other.is_acceptance());
        acceptance.chain([task]).filter_map(Task::landed_squash).cloned().collect()
    }
}
