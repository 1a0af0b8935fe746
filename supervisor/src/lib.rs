//! The `nightcrew` binary: the command line, the wire, the config files and the daemon's start-up.
//!
//! This library exists for the binary and its tests. The public interface is the commands and their JSON.

mod commands;
mod daemon;
mod files;
mod output;
mod places;
mod wire;

use std::process::ExitCode;

use clap::Parser;
pub use commands::Cli;
use nightcrew_core::api::Refusal;

type Result<T> = std::result::Result<T, Refusal>;

pub fn main() -> ExitCode {
    Cli::parse().run()
}
