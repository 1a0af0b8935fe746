//! Utility shells, and the commands and dev servers that run in them.
//!
//! Owns: the `shell` part of each tab.
//!
//! - Each command ends in exactly one result, and its caller is told once. The exception is a ready server whose shell
//!   is closed.
//! - A command that a holder was given is never given to another launch, since it may have run.
//! - The holder keeps a command's deadline, so that it holds while the daemon is away. The Team keeps the timeout
//!   setting, the queue and who is to be told.

mod commands;
mod requests;
mod servers;

pub use self::{
    commands::{command_ended, command_started, lose_commands, shell_died, start_commands},
    requests::handle,
    requests::{CRON_SHELL_PREFIX, create, queue_run},
    servers::health_checked,
};

super::step::write_key!(Shells);
