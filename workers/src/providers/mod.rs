//! Providers. Each has a driver, which turns what one kind of agent program does into facts in the journal.
//!
//! A driver runs inside the holder, so it keeps delivering and observing while the daemon is down. Its evidence comes
//! from hooks, from a pipe, from the program's exit and, on a timer, from the program's files. The screen is not
//! evidence: it may only make the driver check again, hold input back, or report that a person is needed.

mod acp;
#[cfg(test)]
mod any_frames;
mod api_error;
pub mod claude;
pub mod codex;
pub mod command;
pub(crate) mod driver;
pub mod launcher;
mod limit_reset;
pub mod linked_worktree;
mod mcp;
pub mod opencode_permission;
mod reply;
mod rpc;
pub mod sandbox_needs;
pub mod shell;
mod transcript;

use self::driver::Driver;
pub use crate::protocol::{Access, Agent, Kind};

pub(crate) fn driver_for(agent: &Agent) -> Box<dyn Driver> {
    match agent.kind {
        Kind::Claude => Box::<claude::Claude>::default(),
        Kind::Shell => Box::<shell::Shell>::default(),
        Kind::Codex => Box::<codex::Codex>::default(),
        Kind::Acp => Box::new(acp::Acp::new(agent)),
        Kind::Command => Box::new(command::CommandDriver::new(agent)),
    }
}
