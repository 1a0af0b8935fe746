//! What a provider can report about its program.

use serde::{Deserialize, Serialize};

use crate::{
    ids::{DeliveryId, RunId, SessionId},
    state::{Claim, RunResult, TurnEnd, Used},
};

/// What any provider can say about its agent.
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
    /// Of the usage limit at which the turn is about to end.
    ResetsAt(jiff::Timestamp),
    /// The conversation may lack its last turn.
    Dropped,
    /// The turn goes on, after a dialog or a time of doubt.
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
    /// In a shell. There is no `run` for a command that was typed.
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
    /// The agent's own end. `how` completes the sentence "It ...".
    Died { how: String },
    /// It was ended from outside, by a stop or a reboot, through no fault of its own.
    Halted,
}

/// The end of what a launch printed, already cut and redacted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Output {
    Text(String),
    Empty,
    Unreadable(String),
}
