//! What is said to a holder, as JSON lines, and what it writes down.
//!
//! Holders outlive upgrades, so a newer daemon meets older holders. Additions keep the version. Anything else
//! raises it, and the daemon must then go on speaking the old one.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

pub use crate::terminal::Size;
use crate::{Environment, home::Home, providers::Agent};

pub const VERSION: u32 = 1;
/// A shutdown signals every process, in no order. One that dies first is given this long to prove part of it.
pub const SHUTDOWN_SPREAD: Duration = Duration::from_millis(300);

/// All that a holder needs to start.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub home: Home,
    pub nonce: String,
    pub token: String,
    pub folder: PathBuf,
    pub environment: Environment,
    pub agent: Agent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub version: u32,
    pub ask: Ask,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// After the answer, a newline comes whenever the journal has grown.
    Follow,
    /// Asking again with the same id does nothing.
    Deliver {
        id: String,
        text: String,
    },
    /// Ends the turn in progress, if there is one.
    Interrupt,
    /// Does nothing unless the agent still waits at this question.
    Permit {
        question: String,
        allows: bool,
    },
    /// From one of the agent's hooks, or from a `command` provider's program. The answer's text is what the hook prints.
    Hook(serde_json::Value),
    Read {
        lines: usize,
    },
    /// From the agent, while the daemon is away. It is on the disk before it is answered.
    Spool {
        id: String,
        body: serde_json::Value,
    },
    Shell(ShellOrder),
    /// Refused, with the reason, unless the agent has full access and asks for no approval.
    CheckAccess,
    /// A number that changes whenever the agent gets anywhere.
    Pulse,
    /// The end of the screen, cut and without the launch's secrets.
    LastOutput,
    /// After the answer come the bytes that draw the tab. With `typing`, the tab takes the viewer's size and keys.
    /// With `fits` it takes the size alone, while no one types.
    View {
        size: Size,
        footer: String,
        typing: bool,
        #[serde(default)]
        fits: bool,
    },
    /// From a viewer. Not answered.
    Keys(Vec<u8>),
    /// From a viewer. Not answered.
    Resize(Size),
    Stop,
}

/// All that is wanted of a shell now. The highest revision counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShellOrder {
    pub revision: u64,
    pub bound: Option<Duration>,
    /// A number that grows from run to run, and the command.
    pub run: Option<(u64, String)>,
    /// The run has no bound.
    pub is_server: bool,
    /// Where the run begins, if not where the last one ended.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandEnd {
    Exited {
        code: i32,
    },
    /// Told once the whole tree is gone.
    TimedOut {
        bound: Duration,
    },
    Lost {
        why: String,
    },
}

pub type Answer = Result<String, String>;

/// One line of the journal: the same few facts for every provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Process {
        pid: u32,
    },
    Ready,
    /// The conversation is a new one, which knows nothing of what went before.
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
    /// The agent waits for permission, which `Ask::Permit` can give.
    Asks {
        question: String,
        what: String,
    },
    /// Since the last such fact. Cost is in millionths of a US dollar.
    Used {
        tokens: Option<Tokens>,
        cost: Option<u64>,
    },
    /// Of the usage limit at which the turn is about to end.
    ResetsAt(SystemTime),
    /// The conversation may lack its last turn.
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
    /// In a shell. There is no `run` for a command that was typed.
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
    },
    /// The shell has changed its folder.
    Folder {
        path: PathBuf,
    },
    /// What the agent left for the daemon. The holder does not read it.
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
    /// With what was written to a cache, and without what was read from one.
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
    Interrupted,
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

impl Ask {
    /// Whether it only looks at the tab, or with `types` also takes its keyboard.
    pub fn is_a_viewers(&self, types: bool) -> bool {
        match self {
            Self::Read { .. } | Self::Resize(_) => true,
            Self::View { typing, fits, .. } => types || !(*typing || *fits),
            Self::Keys(_) => types,
            _ => false,
        }
    }
    pub(super) fn encoded(self) -> std::io::Result<Vec<u8>> {
        json_line(&Line { version: VERSION, ask: self })
    }
}

pub(super) fn json_line(value: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

pub(super) fn decoded(line: &str) -> std::io::Result<String> {
    if line.is_empty() {
        return Err(std::io::ErrorKind::UnexpectedEof.into());
    }
    serde_json::from_str::<Answer>(line)?
        .map_err(|reason| std::io::Error::new(std::io::ErrorKind::PermissionDenied, reason))
}
