//! The hidden subcommands that run this binary as the daemon, the sentinel, a holder, a job runner, a sandbox's wrapper,
//! a pod's first process or a hook.

use std::{ffi::OsString, io::Write, path::PathBuf, process::ExitCode};

use clap::Parser;
use nightcrew_core::api::Query;
use nightcrew_workers::{
    holder,
    home::{Home, LaunchFolder},
    process::{crash_recovery, job},
    protocol,
    providers::claude::hook,
    sandbox::{signer, wrapper},
};

use super::context::token;
use crate::{
    daemon::{self, StartedBy, service::MANAGED},
    locations::Locations,
    wire::client::Client,
};

#[derive(Parser)]
pub enum Internal {
    #[command(name = crash_recovery::SUBCOMMAND, hide = true)]
    Daemon {
        home: PathBuf,
        #[arg(long = crash_recovery::REVIVED)]
        revived: bool,
        #[arg(long = MANAGED)]
        managed: bool,
    },
    #[command(name = crash_recovery::SENTINEL, hide = true)]
    Sentinel { home: PathBuf },
    /// The launch is an argument only so that `ps` shows it.
    #[command(name = protocol::SUBCOMMAND, hide = true)]
    Holder { launch: String },
    #[command(name = job::SUBCOMMAND, hide = true)]
    Job { home: PathBuf, command: String },
    #[command(name = wrapper::SUBCOMMAND, hide = true)]
    Confine { command: Vec<OsString> },
    /// Writes the man pages, for the packages.
    #[command(name = "__manual", hide = true)]
    Manual { folder: PathBuf },
    /// `patience` is in seconds.
    #[command(name = nightcrew_workers::pod::SUBCOMMAND, hide = true)]
    Pod { patience: u64 },
    #[command(name = hook::SUBCOMMAND, hide = true)]
    Hook { launch: PathBuf },
}

impl Internal {
    pub fn run(self) -> ExitCode {
        let result = match self {
            Self::Daemon { home, revived, managed } => {
                let started_by = if revived {
                    StartedBy::Revival
                } else if managed {
                    StartedBy::Service
                } else {
                    StartedBy::Owner
                };
                Ok(u8::from(daemon::run(&Home::at(home), started_by, super::run::team_for_the_page).is_err()))
            }
            Self::Sentinel { home } => crash_recovery::run_sentinel(&Home::at(home)).map(|()| 0),
            Self::Pod { patience } => {
                Locations::find().map_err(|refusal| std::io::Error::other(refusal.message)).and_then(|locations| {
                    nightcrew_workers::pod::run(&locations.home, std::time::Duration::from_secs(patience))
                })
            }
            Self::Manual { folder } => {
                clap_mangen::generate_to(<super::Cli as clap::CommandFactory>::command(), folder).map(|()| 0)
            }
            Self::Holder { .. } => holder::hold().map(|()| 0),
            Self::Job { home, command } => {
                job::run_job_runner(&Home::at(home), &command).map(|code| u8::try_from(code).unwrap_or(1))
            }
            Self::Confine { command } => Ok(u8::try_from(wrapper::run(&command)).unwrap_or(1)),
            Self::Hook { launch } => hook::relay(&LaunchFolder(launch), where_work_stands)
                .and_then(|text| write!(std::io::stdout(), "{text}"))
                .map(|()| 0),
        };
        // The error goes to stdout, which is what the process that started this one reads.
        ExitCode::from(result.unwrap_or_else(|error| {
            let _ = writeln!(std::io::stdout(), "{error}");
            1
        }))
    }
}

/// Git gives its signing program no subcommand, so that one is told by the name under which this binary runs.
pub fn run_if_signing_program() -> Option<ExitCode> {
    let link = PathBuf::from(std::env::args_os().next()?);
    link.ends_with(signer::PROGRAM).then(|| {
        let signed = signer::run_as_signing_program(&link, &std::env::args().skip(1).collect::<Vec<_>>());
        let code = signed.inspect_err(|error| crate::output::print_stderr(&format!("nightcrew cannot sign: {error}")));
        ExitCode::from(code.map_or(1, |code| u8::try_from(code).unwrap_or(1)))
    })
}

/// What an agent is told after its context has been compacted or cleared.
fn where_work_stands() -> String {
    let ask = |locations: Locations| {
        Client { home: locations.home, team: None, token: token(), folder: None }.call_if_running(Query::Standing)
    };
    let told = Locations::find().and_then(ask).ok().flatten();
    told.unwrap_or_else(|| "Your context was cut. Find out where your work stands with `nightcrew status`.".to_owned())
}
