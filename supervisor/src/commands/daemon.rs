//! `nightcrew daemon`.

use std::path::PathBuf;

use clap::Subcommand;
use nightcrew_core::api::{Request, view::DaemonView};
use serde::Serialize;

use super::Session;
use crate::{Result, daemon, output::io_failure, wire::client::Client};

#[derive(Subcommand)]
pub enum Daemon {
    /// Start the daemon, as any command that needs it does
    Start,
    /// Stop the daemon and leave the agents running
    Stop {
        /// End the agents too; they are resumed when the daemon starts again
        #[arg(long)]
        all: bool,
    },
    /// Say whether the daemon runs, without starting it
    Status,
}

#[derive(Serialize)]
struct Report {
    running: bool,
    pid: Option<u32>,
    version: Option<String>,
    state: PathBuf,
    config: PathBuf,
    log: PathBuf,
}

impl Daemon {
    pub fn run(self, session: &Session) -> Result<()> {
        let client = &session.client;
        let view: Option<DaemonView> = match self {
            Self::Start => Some(client.call(Request::DaemonStatus)?),
            Self::Status => client.call_if_running(Request::DaemonStatus)?,
            Self::Stop { all } => stop(client, all).map(|()| None)?,
        };
        let report = Report {
            running: view.is_some(),
            pid: view.as_ref().map(|view| view.pid),
            version: view.map(|view| view.version),
            state: client.home.path().to_owned(),
            config: session.places.config.clone(),
            log: client.home.log(),
        };
        session.output.show(&report, |report| match (&self, report.pid) {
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
    if client.call_if_running::<DaemonView>(Request::DaemonStop { all })?.is_some() {
        daemon::wait_until_stopped(&client.home).map_err(io_failure("The daemon's lock cannot be read"))?;
    }
    if all {
        daemon::end_tabs(&client.home).map_err(io_failure("Not every tab could be ended"))?;
    }
    Ok(())
}
