//! `nightcrew shell`: runs commands and dev servers in utility shells.

use std::{env, process::ExitCode};

use clap::Subcommand;
use nightcrew_core::{
    api::{
        Code, NewShell, Request, ShellRequest,
        view::{RunView, TabView},
    },
    state::RunOutcome,
};
use nightcrew_schedules::Wait;
use nightcrew_workers::providers::shell::Dialect;

use super::context::CommandContext;
use crate::{
    error::{Result, io_failure},
    files::text,
    presentation,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ShellCommand {
    /// Open a shell of your own, in the current folder
    Open {
        name: String,
        /// bash, zsh or fish; by default $SHELL if it is one of those, or else bash
        #[arg(long, value_name = "PROGRAM")]
        shell: Option<String>,
        /// The bound of each command; by default there is none
        #[arg(long, value_name = "DUR", allow_hyphen_values = true)]
        timeout: Option<Bound>,
    },
    /// Queue a command; its result comes as a message
    Run {
        name: String,
        command: String,
        /// Wait for the result, and exit with 1 unless the command succeeded
        #[arg(long)]
        wait: bool,
    },
    /// Change the bound, also for the command that is running
    Timeout {
        name: String,
        /// A duration, or none
        #[arg(value_name = "DUR", allow_hyphen_values = true)]
        bound: Bound,
    },
    /// Run a dev server, with no bound, opening the shell if need be; you are told when it is ready and when it stops
    Serve {
        name: String,
        command: String,
        /// An http:// URL that answers, or a command that exits with 0, once the server is ready
        #[arg(long, value_name = "URL-OR-COMMAND")]
        health: String,
    },
    /// Run the shell's last command again, or restart its server
    Rerun { name: String },
    /// Close a shell, and end all that it runs
    Close { name: String },
}

pub type Bound = super::budget::OrNone<Wait>;

/// The full path of the shell that was asked for, or of the usual one.
pub fn program(asked: Option<String>) -> Result<String> {
    let is_known = |program: &String| Dialect::of(program).is_some();
    let name = asked.or_else(|| env::var("SHELL").ok().filter(is_known)).unwrap_or_else(|| "bash".into());
    let found =
        which::which(&name).ok().and_then(|path| std::path::absolute(path).ok()).map(|path| path.display().to_string());
    found.filter(is_known).ok_or_else(|| {
        Code::MissingProgram.because(
            format!("{name} is not a bash, zsh or fish that can be run."),
            "Name one: `nightcrew shell open NAME --shell bash`.",
        )
    })
}

fn open_request(name: String, shell: Option<String>, bound: Option<Wait>) -> Result<Request> {
    let folder = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
    Ok(ShellRequest::ShellOpen(NewShell { name, program: program(shell)?, bound, folder }).into())
}

impl ShellCommand {
    pub fn run(self, context: &CommandContext) -> Result<ExitCode> {
        let bounded = |tab: &TabView| match tab.timeout {
            Some(bound) => format!("Each command in {} has {bound}.", tab.name),
            None => format!("Commands in {} have no bound.", tab.name),
        };
        match self {
            Self::Open { name, shell, timeout } => {
                let request = open_request(name, shell, timeout.and_then(|bound| bound.0))?;
                context.show(request, |tab: &TabView| format!("Shell {} is open. {}", tab.name, bounded(tab)))?;
            }
            Self::Run { name, command, wait: true } => return run_and_wait(context, name, text(command)?),
            Self::Run { name, command, wait } => context.show(
                ShellRequest::ShellRun { name, command: text(command)?, health: None, wait },
                presentation::shell::queued,
            )?,
            Self::Serve { name, command, health } => {
                let serve = ShellRequest::ShellRun {
                    name: name.clone(),
                    command: text(command)?,
                    health: Some(health),
                    wait: false,
                };
                match context.show(serve.clone(), presentation::shell::queued) {
                    Err(refusal) if matches!(refusal.code, Code::UnknownTab | Code::TabClosed) => {
                        context.client.call::<TabView>(open_request(name, None, None)?)?;
                        context.show(serve, presentation::shell::queued)?;
                    }
                    shown => shown?,
                }
            }
            Self::Timeout { name, bound } => {
                context.show(ShellRequest::ShellTimeout { name, bound: bound.0 }, bounded)?
            }
            Self::Rerun { name } => context.show(ShellRequest::ShellRerun { name }, presentation::shell::queued)?,
            Self::Close { name } => context
                .show(ShellRequest::ShellClose { name }, |tab: &TabView| format!("Shell {} is closed.", tab.name))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn run_and_wait(context: &CommandContext, name: String, command: String) -> Result<ExitCode> {
    let first = ShellRequest::ShellRun { name, command, health: None, wait: true };
    let run = context.client.follow_up(
        first,
        |run: &RunView| ShellRequest::ShellResult { run: run.run }.into(),
        |run| run.result.is_some(),
    )?;
    context.output.show(&run, |run| {
        run.result
            .iter()
            .map(|result| format!("{}\nThe command {}.", result.output, nightcrew_core::run_outcome(result)))
            .collect()
    });
    Ok(if run.result.is_some_and(|result| result.outcome == RunOutcome::Succeeded) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
