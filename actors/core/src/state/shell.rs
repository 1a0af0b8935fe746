//! The state of a utility shell: its queue of commands, the current one, and their results.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};

use super::Author;
use crate::ids::{MessageId, Nonce, RunId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shell {
    /// Who opened the shell: the owner or an agent.
    pub opener: Author,
    pub program: String,
    /// The timeout for each command.
    pub bound: Option<Wait>,
    pub queue: VecDeque<Run>,
    /// The run that the holder has been given. It is never given to a second launch.
    pub current: Option<CurrentRun>,
    /// A command that was typed at the terminal, and has not ended.
    pub typed: Option<StartedCommand>,
    /// The launch that has been sent the current `bound` and command. Any other launch still needs them.
    #[serde(rename = "told")]
    pub synced_launch: Option<Nonce>,
    /// The command queued most recently, for `shell rerun`.
    pub last: Option<Run>,
    /// How the last command ended, unless it succeeded.
    pub failure: Option<String>,
    /// Results that a waiting caller has not read yet. Each has the id of its message, which reading it withdraws.
    pub awaited: BTreeMap<RunId, (RunResult, Option<MessageId>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub command: String,
    pub caller: Author,
    /// A health check, as a URL or a command. If set, the command is a dev server.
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
    /// The start time as the holder recorded it.
    pub at: Timestamp,
    /// When the Team learned of the start, on the Team's clock.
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
    /// The timeout that the command exceeded.
    pub deadline: Option<Wait>,
    /// The end of the command's output, or why the command was lost.
    pub output: String,
    /// The command ran a test runner that selected no test. Most runners then exit with 0.
    #[serde(default)]
    pub selected_no_test: bool,
}

impl Shell {
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.current.iter().map(|current| &current.run).chain(&self.queue)
    }

    pub fn is_serving(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.run.health.is_some())
    }

    /// Whether the shell still has a result to report to someone for whom `caller` is true.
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
