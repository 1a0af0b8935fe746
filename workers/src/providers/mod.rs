//! Providers. Each turns one kind of agent program into the facts of the journal.
//!
//! A driver runs inside the holder, so it goes on delivering and observing while the daemon is away. It can learn
//! from hooks, from a pipe, from the program's exit and, on a timer, from the program's files. The screen may only
//! prompt it to look, hold input back, or say that a person is needed.

mod acp;
pub mod claude;
mod codex;
pub mod command;
mod reply;
mod resets;
mod rpc;
pub mod shell;

use std::{io, os::fd::BorrowedFd, time::Instant};

use serde::{Deserialize, Serialize};

use crate::{
    holder::{protocol::ShellOrder, tab::Tab},
    process::tree::Exit,
};

/// The name under which agents are given the MCP server, and the subcommand that runs it.
const MCP_NAME: &str = "nightcrew";
const MCP_SUBCOMMAND: &str = "mcp";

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
    /// It takes no keys, and no message but the daemon's.
    pub is_sealed: bool,
    /// Without tools it may do nothing but answer.
    pub has_tools: bool,
    pub has_mcp: bool,
    /// Its requests for permission go to the owner. Otherwise `access` decides them.
    pub asks: bool,
}

/// What the agent may do without asking. All three include its shell.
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
    /// No agent, but a utility shell.
    Shell,
}

impl Agent {
    pub(crate) fn driver(&self) -> Box<dyn Driver> {
        match self.kind {
            Kind::Claude => Box::<claude::Claude>::default(),
            Kind::Shell => Box::<shell::Shell>::default(),
            Kind::Codex => Box::<codex::Codex>::default(),
            Kind::Acp => Box::new(acp::Acp::new(self)),
            Kind::Command => Box::new(command::Command::new(self)),
        }
    }
}

/// The variables that the MCP server needs, for programs that give theirs only a few.
fn mcp_variables(tab: &Tab) -> impl Iterator<Item = (&String, &String)> {
    tab.spec
        .environment
        .iter()
        .filter(|(name, _)| name.starts_with("NIGHTCREW_") || ["PATH", "SHELL", "TZ"].contains(&name.as_str()))
}

fn millionths(dollars: f64) -> u64 {
    (dollars * 1e6).round() as u64
}

/// False for what a terminal sends by itself, about the mouse or the focus.
fn is_typing(keys: &[u8]) -> bool {
    !keys.is_empty() && ![&b"\x1b[<"[..], b"\x1b[I", b"\x1b[O"].iter().any(|start| keys.starts_with(start))
}

/// No method may block, other than to end the tab's processes.
pub(crate) trait Driver {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()>;

    /// Gets `text`, which holds `id`, to the agent exactly once, and tells `Taken` on the agent's own evidence.
    fn deliver(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()>;

    /// The program that the driver started has exited.
    fn exited(&mut self, tab: &mut Tab, exit: Exit);

    /// What [`Tab::spawn_face`] started has exited.
    fn face_exited(&mut self, _tab: &mut Tab) {}

    /// Ends the turn in progress, as soon as that loses no message.
    fn interrupt(&mut self, _tab: &mut Tab) {}

    fn permit(&mut self, _tab: &mut Tab, _question: &str, _allows: bool) {}

    /// A number that changes whenever the agent gets anywhere.
    fn pulse(&self, tab: &Tab) -> u64 {
        tab.screen.fed()
    }

    /// For an agent that was started with full access: what shows that it does not have it now.
    fn lack_of_access(&self, _tab: &Tab) -> Option<String> {
        None
    }

    /// Returns what the hook prints.
    fn hook(&mut self, _tab: &mut Tab, _event: serde_json::Value) -> String {
        String::new()
    }

    /// The program wrote to its terminal.
    fn printed(&mut self, _tab: &mut Tab) {}

    fn order(&mut self, _tab: &mut Tab, _order: ShellOrder) {}

    /// The owner pressed keys.
    fn typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        tab.type_in(keys);
    }

    /// Each with whether something waits to be written to it.
    fn pipes(&self) -> Vec<(BorrowedFd<'_>, bool)> {
        Vec::new()
    }

    /// One of them is ready.
    fn tend_pipes(&mut self, _tab: &mut Tab) {}

    fn wake_at(&self) -> Option<Instant> {
        None
    }

    fn wake(&mut self, _tab: &mut Tab) {}

    /// The last chance to tell a fact. Every process of the launch is gone.
    fn finish(&mut self, _tab: &mut Tab) {}
}
