//! What a utility shell has besides being a tab.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};

use super::Author;
use crate::ids::{MessageId, Nonce, RunId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shell {
    /// Its owner: the Team's owner, or an agent's tab.
    pub opener: Author,
    pub program: String,
    pub bound: Option<Wait>,
    pub queue: VecDeque<Run>,
    /// The run that the holder has been given. It is never given to a second launch.
    pub current: Option<CurrentRun>,
    /// A command that was typed at the terminal, and has not ended.
    pub typed: Option<StartedCommand>,
    /// The launch that knows the present bound and run.
    pub told: Option<Nonce>,
    pub last: Option<Run>,
    /// How the last command ended, unless it succeeded.
    pub failure: Option<String>,
    /// Results for callers that wait, each with the message that is not needed once it is read.
    pub awaited: BTreeMap<RunId, (RunResult, Option<MessageId>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub command: String,
    pub caller: Author,
    /// Makes the run a dev server: a URL or a command.
    pub health: Option<String>,
    pub is_awaited: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CurrentRun {
    pub run: Run,
    pub started: Option<StartedCommand>,
    pub health: Health,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StartedCommand {
    pub command: String,
    /// By the holder's mark.
    pub at: Timestamp,
    pub seen: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Unproven { tries: u32, next_try: Moment, is_overdue: bool },
    Passed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunOutcome {
    Succeeded,
    Failed,
    TimedOut,
    Lost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    pub outcome: RunOutcome,
    pub exit_code: Option<i32>,
    pub elapsed_ms: u64,
    /// The bound that it ran into.
    pub deadline: Option<Wait>,
    /// The end of what it printed, or why it was lost.
    pub output: String,
}

impl Shell {
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.current.iter().map(|current| &current.run).chain(&self.queue)
    }

    pub fn is_serving(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.run.health.is_some())
    }

    /// Whether a message about one of its runs is still to come, for an agent that may be waiting for it.
    pub fn owes(&self, caller: impl Fn(&Author) -> bool) -> bool {
        match &self.current {
            // What is queued behind a server does not run until that ends, which it may never do.
            Some(current) if self.is_serving() => {
                caller(&current.run.caller) && matches!(current.health, Health::Unproven { is_overdue: false, .. })
            }
            _ => self.runs().any(|run| caller(&run.caller)),
        }
    }
}
