//! Utility shells, and the commands and dev servers that run in them.
//!
//! Owns: the `shell` part of each tab.
//!
//! - Each command ends in exactly one result, and its caller is told once. The exception is a ready server whose shell
//!   is closed.
//! - A command that a holder was given is never given to another launch, since it may have run.
//! - The holder keeps a command's deadline, so that it holds while the daemon is away. The Team keeps the timeout
//!   setting, the queue and who is to be told.

mod command_results;
mod opening;
mod requests;
mod server_health;

pub use self::{
    command_results::{command_ended, command_started, lose_commands, shell_died, start_commands},
    opening::{CRON_SHELL_PREFIX, create},
    requests::{handle, queue_run},
    server_health::health_checked,
};

super::step::write_key!(Shells);
