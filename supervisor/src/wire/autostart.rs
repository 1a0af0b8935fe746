//! Starts the daemon's process, for a client that finds none listening.

use std::{
    env,
    io::{BufRead, BufReader},
    process::Stdio,
    thread,
};

use nightcrew_core::api::Code;
use nightcrew_workers::{
    home::Home,
    process::{Lifetime, Policy, ProcessSpec, crash_recovery},
};

use crate::error::{Result, io_failure};

/// Sets the level of the daemon's log. It is the only variable that the daemon inherits.
pub const LOG_LEVEL_VARIABLE: &str = "NIGHTCREW_LOG";

/// Returns true once the new daemon listens, and false if another daemon has the lock.
/// The daemon gives that answer as one line of JSON on its stdout.
pub fn spawn_daemon(home: &Home) -> Result<bool> {
    let failed = || io_failure("The daemon cannot be started");
    let mut child = ProcessSpec::new(env::current_exe().map_err(failed())?, Policy::Host(Lifetime::Detached))
        .arg(crash_recovery::SUBCOMMAND)
        .arg(home.path())
        .folder("/")
        .envs(env::var_os(LOG_LEVEL_VARIABLE).map(|level| (LOG_LEVEL_VARIABLE, level)))
        .stdout(Stdio::piped())
        .start_blocking()
        .map_err(failed())?;
    let mut said = String::new();
    BufReader::new(child.stdout.take().expect("it is piped")).read_line(&mut said).map_err(failed())?;
    thread::spawn(move || child.wait());
    serde_json::from_str::<Result<bool>>(&said).unwrap_or_else(|_| {
        Err(Code::DaemonUnavailable
            .because("The daemon ended while it started.", format!("See {}.", home.log().display())))
    })
}
