//! What a client asks of a holder, and how requests and answers are written: one JSON line each.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::terminal::Size;

pub const VERSION: u32 = 1;

/// A request as it is sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestLine {
    pub version: u32,
    pub ask: HolderRequest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HolderRequest {
    /// Subscribes to the journal: after the answer, the holder sends a newline whenever the journal has grown.
    Follow,
    /// Gives the agent a message. Repeating it with the same id does nothing.
    Deliver {
        id: String,
        text: String,
        /// The agent should take it as a turn of its user. A holder that does not know this field ignores it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        as_user: bool,
    },
    /// Ends the turn in progress, if there is one.
    Interrupt,
    /// Answers a request for permission. Does nothing unless the agent is still waiting at this question.
    Permit {
        question: String,
        allows: bool,
    },
    /// An event from one of the agent's hooks, or from a `command` provider's program. The hook prints the answer's
    /// text.
    Hook(serde_json::Value),
    Read {
        lines: usize,
    },
    /// Stores an agent's request while the daemon is down. The answer comes once it is on disk.
    Spool {
        id: String,
        body: serde_json::Value,
    },
    Shell(ShellOrder),
    /// Refused, with the reason, unless the agent has full access and asks for no approval.
    CheckAccess,
    /// Asks for a number that changes whenever the agent makes progress.
    Pulse,
    /// Asks for the end of the screen, shortened and with secrets redacted.
    LastOutput,
    /// After the answer, the holder streams the bytes that draw the tab. With `typing`, the tab takes the viewer's size
    /// and keys. With `fits`, it takes only the size, and only while no one is typing.
    View {
        size: Size,
        footer: String,
        typing: bool,
        #[serde(default)]
        fits: bool,
    },
    /// A viewer's keystrokes. There is no answer.
    Keys(Vec<u8>),
    /// A viewer's new size. There is no answer.
    Resize(Size),
    Stop,
}

/// The whole wanted state of a utility shell. The order with the highest revision wins, so resending one is safe.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShellOrder {
    pub revision: u64,
    pub bound: Option<Duration>,
    /// The command to run, with a number that grows from run to run.
    pub run: Option<(u64, String)>,
    /// The command is a server, so `bound`, the time limit, does not apply to it.
    pub is_server: bool,
    /// The folder to run in. By default it is the one in which the last command ended.
    pub folder: Option<PathBuf>,
}

pub type Answer = Result<String, String>;

impl HolderRequest {
    /// Whether a viewer may send this: a request that only looks at the tab or, if `types` is set, one that types in
    /// it.
    pub fn is_allowed_for_a_viewer(&self, types: bool) -> bool {
        match self {
            Self::Read { .. } | Self::Resize(_) => true,
            Self::View { typing, fits, .. } => types || !(*typing || *fits),
            Self::Keys(_) => types,
            _ => false,
        }
    }
    pub(crate) fn encoded(self) -> std::io::Result<Vec<u8>> {
        json_line(&RequestLine { version: VERSION, ask: self })
    }
}

pub(crate) fn json_line(value: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

pub(crate) fn decoded(line: &str) -> std::io::Result<String> {
    if line.is_empty() {
        return Err(std::io::ErrorKind::UnexpectedEof.into());
    }
    serde_json::from_str::<Answer>(line)?
        .map_err(|reason| std::io::Error::new(std::io::ErrorKind::PermissionDenied, reason))
}
