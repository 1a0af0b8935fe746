//! What a holder writes in its journal.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

/// One line of the journal. Every provider reports in these same terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Process {
        pid: u32,
    },
    Ready,
    /// The agent has begun a new conversation, and remembers nothing of the earlier one.
    SessionChanged {
        session: String,
    },
    ModelChanged {
        model: String,
    },
    Compacted,
    /// The owner has pressed Enter at an agent's terminal.
    Typed,
    TurnStarted,
    Taken {
        delivery: String,
    },
    Waiting {
        what: String,
    },
    /// The agent waits for permission, which `HolderRequest::Permit` can give.
    Asks {
        question: String,
        what: String,
    },
    /// Usage since the last such fact. Cost is in millionths of a US dollar.
    Used {
        tokens: Option<Tokens>,
        cost: Option<u64>,
    },
    /// When the usage limit resets that is about to end the turn.
    ResetsAt(SystemTime),
    /// The agent may not have kept the last turn in its conversation.
    Dropped,
    /// For the log: something that the program sent and that was not understood. It holds no text of a message.
    Oddity(String),
    Working,
    Background,
    TurnEnded {
        end: TurnEnd,
        reply: String,
    },
    Unknown {
        why: String,
    },
    /// A command began in a utility shell. `run` is `None` if a person typed it.
    CommandStarted {
        run: Option<u64>,
        command: String,
        at: SystemTime,
    },
    CommandEnded {
        run: Option<u64>,
        end: CommandEnd,
        elapsed: Duration,
        output: String,
        /// A test runner has said that it ran no test, and none has said that it ran one.
        #[serde(default)]
        selected_no_test: bool,
    },
    /// The shell has changed its folder.
    Folder {
        path: PathBuf,
    },
    /// A request that the agent made while the daemon was down. The holder stores it without reading it.
    Spooled {
        id: String,
        body: serde_json::Value,
    },
    /// The last fact. It is written once no process of the launch is left.
    Ended {
        end: End,
        output: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Includes tokens written to a cache, but not those read from one.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Tokens {
    pub(crate) fn since(self, before: Self) -> Self {
        Self {
            input: self.input.saturating_sub(before.input),
            cached: self.cached.saturating_sub(before.cached),
            output: self.output.saturating_sub(before.output),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnd {
    Completed,
    Failed,
    Limited,
    /// The provider is overloaded, has a fault of its own, or cannot be reached.
    Unavailable,
    /// The provider refuses the account: its login has expired, or its balance is empty.
    Denied,
    Interrupted,
}

impl TurnEnd {
    /// Whether the provider did not serve the turn.
    pub(crate) fn is_provider_trouble(self) -> bool {
        matches!(self, Self::Limited | Self::Unavailable | Self::Denied)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// `how` completes the sentence "It ...".
    Died { how: String },
    /// The holder was asked to stop.
    Stopped,
    /// The holder got a signal to end, as it does at a shutdown.
    Signalled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandEnd {
    Exited {
        code: i32,
    },
    /// Recorded only once all of the command's processes are gone.
    TimedOut {
        bound: Duration,
    },
    Lost {
        why: String,
    },
}

/// Converts dollars to the unit of cost in [`Fact::Used`].
pub(crate) fn millionths(dollars: f64) -> u64 {
    (dollars * 1e6).round() as u64
}
