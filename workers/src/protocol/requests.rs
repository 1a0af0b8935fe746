//! What a client asks of a holder, and how requests and answers are written: one JSON line each.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::terminal::Size;

pub const VERSION: u32 = 1;

/// A request as it is sent.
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

pub type Answer = Result<String, String>;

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
    pub(crate) fn encoded(self) -> std::io::Result<Vec<u8>> {
        json_line(&Line { version: VERSION, ask: self })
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
