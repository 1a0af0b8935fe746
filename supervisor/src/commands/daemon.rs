//! `nightcrew daemon`: starts, stops, restarts and installs the daemon.

use std::{env, path::PathBuf};

use clap::Subcommand;
use nightcrew_core::api::{DaemonRequest, view::DaemonView};
use nightcrew_workers::process::{anchors, crash_recovery};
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
    /// Replace the daemon with this binary, while the agents go on working
    Restart,
    /// Say whether the daemon runs, without starting it
    Status,
    /// Write a service that starts the daemon at login, so that work resumes after a reboot
    Install {
        /// By default, this system's
        #[arg(long, ignore_case = true)]
        manager: Option<Manager>,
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
}

impl DaemonCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let client = &context.client;
        let view: Option<DaemonView> = match self {
            Self::Start => Some(client.call(DaemonRequest::DaemonStatus)?),
            Self::Status => client.call_if_running(DaemonRequest::DaemonStatus)?,
            Self::Stop { all } => stop(client, all).map(|()| None)?,
            Self::Restart => Some(restart(client)?),
            Self::Install { manager } => return install(context, manager),
        };
        let report = DaemonReport {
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
                "The daemon {}.\nState:  {}\nConfig: {}\nLog:    {}",
                pid.map_or("is not running".into(), |pid| format!("runs as process {pid}")),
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
    let failed = || io_failure("The daemon cannot be stopped");
    // This comes first, so that no holder restarts a crashed daemon. A daemon that is still starting is asked to stop
    // again and again, until it listens.
    crash_recovery::mark_daemon_stopped(&client.home).map_err(failed())?;
    daemon::stop(&client.home, || client.call_if_running::<DaemonView>(DaemonRequest::DaemonStop { all }).map(drop))?;
    // A daemon that had crashed could not end its own.
    anchors::end_git_commands(&client.home);
    if all {
        daemon::end_tabs(&client.home).map_err(io_failure("Not every tab could be ended"))?;
    }
    Ok(())
}

fn restart(client: &Client) -> Result<DaemonView> {
    let was_managed = crash_recovery::is_managed(&client.home);
    stop(client, false)?;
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

fn install(context: &CommandContext, manager: Option<Manager>) -> Result<()> {
    context.client.require_owner()?;
    let home = context.client.home.create().map_err(io_failure("The state folder cannot be made"))?;
    let binary = env::current_exe().map_err(io_failure("This binary's path cannot be read"))?;
    let (file, start) = Service::of(&home, manager).install(&binary, &home)?;
    let commands = [vec!["nightcrew daemon stop".to_owned()], start].concat();
    context.output.show(&json!({"file": file, "commands": commands}), |_| {
        format!(
            "Wrote {}. To switch it on, while the agents go on working:\n{}",
            file.display(),
            indented(&commands.join("\n"), 2)
        )
    });
    Ok(())
}
