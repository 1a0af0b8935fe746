//! What a holder is told when it starts.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{environment::Environment, home::Home, sandbox::Policy};

/// Describes one launch. The holder reads it on stdin.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchSpec {
    pub home: Home,
    /// The launch's id, which names its folder.
    pub nonce: String,
    /// Identifies the launch's processes to the daemon.
    pub token: String,
    pub folder: PathBuf,
    pub environment: Environment,
    pub agent: Agent,
    #[serde(default)]
    pub sandbox: Option<LaunchSandbox>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchSandbox {
    pub policy: Policy,
    /// The owner's own environment, for what is done outside on the sandbox's behalf.
    pub owners: Environment,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agent {
    pub kind: Kind,
    pub command: Vec<String>,
    pub session: String,
    /// Whether the tab has had a turn, so that there may be a conversation to resume.
    pub has_past: bool,
    pub model: Option<String>,
    pub role_text: String,
    pub access: Access,
    /// The tab accepts no keys, and no messages but the daemon's.
    pub is_sealed: bool,
    /// An agent without tools can only reply with text.
    pub has_tools: bool,
    pub has_mcp: bool,
    /// Its requests for permission go to the owner. Otherwise `access` decides them.
    pub asks: bool,
}

/// What the agent may do without asking. Every level lets it run shell commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    OwnFolder,
    Full,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Claude,
    Codex,
    Acp,
    Command,
    /// A utility shell, with no agent in it.
    Shell,
}
