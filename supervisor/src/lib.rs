//! The `nightcrew` binary: the command line, the dashboard, the MCP server, the config files and the daemon's start-up.
//!
//! This library is internal and unpublished, and exists for the binary and its tests. The public interface is the
//! commands and their JSON.
//!
//! Imports point one way. `commands` is on top and opens `dashboard`, `mcp` and `daemon`, which serves `web`.
//! Those use `wire`, `files` and `presentation`, which do not import one another.

mod commands;
mod daemon;
mod dashboard;
mod error;
mod files;
mod locations;
mod mcp;
mod output;
mod presentation;
mod release;
mod web;
mod wire;

use std::process::ExitCode;

use clap::Parser;
use nightcrew_core::api::Code;

pub use commands::Cli;

pub fn main() -> ExitCode {
    nightcrew_workers::platform::use_built_in_lookups();
    if let Some(code) = commands::run_if_signing_program() {
        return code;
    }
    // Tried first, because a holder that built the whole command tree would keep that memory for life.
    // The name of each internal command begins with two underscores.
    if std::env::args_os().nth(1).is_some_and(|word| word.as_encoded_bytes().starts_with(b"__"))
        && let Ok(internal) = commands::Internal::try_parse()
    {
        return internal.run();
    }
    let error = match Cli::try_parse() {
        Ok(cli) => return cli.run(),
        Err(error) => error,
    };
    // The groups are worked out only when the help is wanted.
    let error = match error.kind() {
        clap::error::ErrorKind::DisplayHelp => commands::help::with_groups(<Cli as clap::CommandFactory>::command())
            .try_get_matches()
            .err()
            .unwrap_or(error),
        _ => error,
    };
    if error.use_stderr() && std::env::args_os().any(|word| word == "--json") {
        output::Printer { json: true }
            .refuse(&Code::Usage.because(error.to_string().trim_end(), "See `nightcrew --help`."));
    }
    error.exit()
}
