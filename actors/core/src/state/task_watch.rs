//! What oversight keeps about each task that is under way.

use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};

/// Working time in milliseconds, and tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amount {
    pub time: u64,
    pub tokens: u64,
}

/// What a task has used so far. Reports and bounces do not reset it, since they can be a part of the loop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    /// Milliseconds for which its Worker has been in a turn, up to `working_since`.
    pub worked: u64,
    pub working_since: Option<Moment>,
    /// The task's tokens when this count began.
    pub tokens_before: u64,
    pub was_reviewed: bool,
    /// Set once the task has been reported as a runaway: what it may reach before it is reported again.
    pub next_alert: Option<Amount>,
}

impl Effort {
    pub fn used(&self, task: &super::Task, now: Moment) -> Amount {
        Amount {
            time: self.worked + self.working_since.map_or(0, |since| Wait::between(since, now).as_millis()),
            tokens: task.tokens().saturating_sub(self.tokens_before),
        }
    }
}

/// A task whose next step is the Orchestrator's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Neglect {
    /// When `stage` began.
    pub since: Moment,
    pub stage: NeglectStage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NeglectStage {
    Waiting,
    Reminded,
    /// The owner's open notice names the task.
    Noticed,
    Dismissed,
}

/// What was read from a running task's lane and terminal for the latest digest. `None` is what could not be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub commits: Option<u32>,
    pub output: Option<String>,
}
