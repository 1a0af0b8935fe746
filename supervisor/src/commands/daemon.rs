//! `nightcrew daemon`: starts, stops, restarts and installs the daemon.

use std::{env, path::PathBuf};

use clap::Subcommand;
use nightcrew_core::api::{DaemonRequest, view::DaemonView};
use nightcrew_workers::process::{anchors, crash_recovery, finding};
use serde::Serialize;
use serde_json::json;

use super::context::CommandContext;
use crate::{
    daemon::{
        self,
        service::{Manager, Service},
    },
    error::{Result, io_failure},
    output::print_stderr,
    presentation::text::indented,
    wire::client::Client,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum DaemonCommand {
    /// Start the daemon, as any command that needs it does
    Start,
    /// Stop the daemon and leave the agents running; only your next command starts it again
    Stop {
        /// End the agents too; they are resumed when the daemon starts again
        #[arg(long)]
        all: bool,
    },
    /// Replace the daemon with this binary, by force if it is frozen, while the agents go on working
    Restart,
    /// Say whether the daemon runs, without starting it
    Status,
    /// Install and switch on a service that starts the daemon at login, so that work resumes after a reboot
    Install {
        /// By default, this system's
        #[arg(long, ignore_case = true)]
        manager: Option<Manager>,
        /// Only write its file, and print the commands that switch it on
        #[arg(long)]
        write_only: bool,
    },
}

#[derive(Serialize)]
struct DaemonReport {
    running: bool,
    pid: Option<u32>,
    version: Option<String>,
    state: PathBuf,
    config: PathBuf,
    log: PathBuf,
    /// Why no daemon can run, if the last one found its store damaged.
    damage: Option<String>,
}

impl DaemonCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let client = &context.client;
        let view: Option<DaemonView> = match self {
            Self::Start => Some(client.call(DaemonRequest::DaemonStatus)?),
            Self::Status => client.call_if_running(DaemonRequest::DaemonStatus)?,
            Self::Stop { all } => stop(client, all).map(|()| None)?,
            Self::Restart => Some(restart(client)?),
            Self::Install { manager, write_only } => return install(context, manager, write_only),
        };
        let report = DaemonReport {
            damage: client.store_damage().filter(|_| view.is_none()).map(|why| format!("{} {}", why.message, why.hint)),
            running: view.is_some(),
            pid: view.as_ref().map(|view| view.pid),
            version: view.map(|view| view.version),
            state: client.home.path().to_owned(),
            config: context.locations.config.clone(),
            log: client.home.log(),
        };
        context.output.show(&report, |report| match (&self, report.pid) {
            (Self::Stop { all: false }, _) => "The daemon is stopped. Its agents keep running.".into(),
            (Self::Stop { all: true }, _) => "The daemon and its agents are stopped.".into(),
            (_, pid) => format!(
                "The daemon {}.{}\nState:  {}\nConfig: {}\nLog:    {}",
                pid.map_or("is not running".into(), |pid| format!("runs as process {pid}")),
                report.damage.as_ref().map(|damage| format!(" {damage}")).unwrap_or_default(),
                report.state.display(),
                report.config.display(),
                report.log.display()
            ),
        });
        Ok(())
    }
}

/// Returns once the daemon is gone, and with `all`, its tabs too.
pub fn stop(client: &Client, all: bool) -> Result<()> {
    client.require_owner()?;
    for pid in daemon::stopping::stop(client, all)? {
        print_stderr(&format!("The daemon, process {pid}, did not answer, and was ended by a signal."));
    }
    // A daemon that had crashed could not end its own.
    anchors::end_git_commands(&client.home);
    finding::resume_job_runners(&client.home);
    if all {
        daemon::end_tabs(&client.home).map_err(io_failure("Not every tab could be ended"))?;
    }
    Ok(())
}

pub fn restart(client: &Client) -> Result<DaemonView> {
    let was_managed = crash_recovery::is_managed(&client.home);
    stop(client, false)?;
    start_again(client, was_managed)
}

/// Starts the daemon as it was started before: through its service manager, or else directly.
pub fn start_again(client: &Client, was_managed: bool) -> Result<DaemonView> {
    if was_managed {
        match client.home.create().and_then(|home| Service::of(&home, None).start()) {
            Ok(()) => return client.call_without_starting(DaemonRequest::DaemonStatus),
            Err(error) => print_stderr(&format!(
                "The service manager did not start the daemon, so it is started directly: {error}"
            )),
        }
    }
    client.call(DaemonRequest::DaemonStatus)
}

fn install(context: &CommandContext, manager: Option<Manager>, write_only: bool) -> Result<()> {
    context.client.require_owner()?;
    let home = context.client.home.create().map_err(io_failure("The state folder cannot be made"))?;
    let binary = env::current_exe().map_err(io_failure("This binary's path cannot be read"))?;
    let service = Service::of(&home, manager);
    let (file, start) = service.install(&binary, &home)?;
    let commands = [vec!["nightcrew daemon stop".to_owned()], start].concat();
    let problem = if write_only { None } else { service.enable(&file).err().map(|error| error.to_string()) };
    let is_on = !write_only && problem.is_none();
    if is_on {
        stop(&context.client, false)?;
        if let Err(error) = service.start() {
            context.client.call::<DaemonView>(DaemonRequest::DaemonStatus)?;
            return Err(io_failure("The service does not start, so the daemon runs without it")(error));
        }
        context.client.call_without_starting::<DaemonView>(DaemonRequest::DaemonStatus)?;
        if let Err(error) = service.outlast_logout() {
            print_stderr(&format!(
                "warning: the service ends when you log out, until you run: sudo loginctl enable-linger $USER ({error})"
            ));
        }
    }
    context.output.show(&json!({"file": file, "commands": commands, "enabled": is_on, "problem": problem}), |_| {
        let why = problem.as_ref().map(|why| format!(" It could not be switched on: {why}\n")).unwrap_or(" ".into());
        match is_on {
            true => format!("Wrote {}. The daemon runs as that service now, and starts at login.", file.display()),
            false => format!(
                "Wrote {}.{why}To switch it on, while the agents go on working:\n{}",
                file.display(),
                indented(&commands.join("\n"), 2)
            ),
        }
    });
    Ok(())
}
