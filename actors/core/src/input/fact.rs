//! Facts: what a provider reports about the agent or shell in a tab.

use serde::{Deserialize, Serialize};

use crate::{
    ids::{DeliveryId, RunId, SessionId},
    state::{Claim, RunResult, TurnEnd, Used},
};

/// One observation about a launch, in a form that is the same for every provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Process {
        pid: u32,
    },
    Ready,
    SessionChanged {
        session: SessionId,
    },
    ModelChanged {
        model: String,
    },
    Compacted,
    /// The owner has pressed Enter at the terminal.
    Typed,
    TurnStarted,
    Taken {
        delivery: DeliveryId,
    },
    /// A person has to answer something at the terminal.
    Waiting {
        what: String,
    },
    /// The agent waits for permission, which a notice can give.
    Asks {
        question: String,
        what: String,
    },
    Used(Used),
    /// When the usage limit that is about to end this turn resets.
    ResetsAt(jiff::Timestamp),
    /// The conversation may lack its last turn.
    Dropped,
    /// The turn continues, after a dialog or an unknown state.
    Working,
    /// The agent stopped talking, but jobs of its own still run.
    Background,
    TurnEnded {
        end: TurnEnd,
        reply: String,
    },
    Unknown {
        why: String,
    },
    /// A command has started in a shell. `run` is `None` if it was typed at the terminal.
    CommandStarted {
        run: Option<RunId>,
        command: String,
        at: jiff::Timestamp,
    },
    CommandEnded {
        run: Option<RunId>,
        result: RunResult,
    },
    Folder {
        path: std::path::PathBuf,
    },
    /// A report that the agent left with its holder, because the daemon was away.
    Spooled {
        claim: Claim,
    },
    /// A line of the journal could not be read, and was copied to `kept`.
    Torn {
        kept: String,
    },
    Ended {
        end: LaunchEnd,
        output: Output,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LaunchEnd {
    /// The agent exited or crashed by itself. `how` completes the sentence "It ...".
    Died { how: String },
    /// The launch was ended from outside, by a stop or a reboot. This does not count as a failure.
    Halted,
}

/// The end of what a launch printed, already cut and redacted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Output {
    Text(String),
    Empty,
    Unreadable(String),
}
