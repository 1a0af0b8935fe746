//! Starts the daemon's process, for a client that finds none listening.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    thread,
};

use nightcrew_core::api::Code;
use nightcrew_workers::{home::Home, process::revival};

use crate::error::{Result, io_failure};

/// Sets the level of the daemon's log. It is the only variable that the daemon inherits.
pub const LOG_LEVEL_VARIABLE: &str = "NIGHTCREW_LOG";

/// Returns true once the new daemon listens, and false if another daemon has the lock.
/// The daemon gives that answer as one line of JSON on its stdout.
pub fn spawn_daemon(home: &Home) -> Result<bool> {
    let failed = || io_failure("The daemon cannot be started");
    let mut command = Command::new(env::current_exe().map_err(failed())?);
    command.arg(revival::SUBCOMMAND).arg(home.path()).current_dir("/").env_clear();
    command.envs(env::var_os(LOG_LEVEL_VARIABLE).map(|level| (LOG_LEVEL_VARIABLE, level)));
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(failed())?;
    let mut said = String::new();
    BufReader::new(child.stdout.take().expect("it is piped")).read_line(&mut said).map_err(failed())?;
    thread::spawn(move || child.wait());
    serde_json::from_str::<Result<bool>>(&said).unwrap_or_else(|_| {
        Err(Code::DaemonUnavailable
            .because("The daemon ended while it started.", format!("See {}.", home.log().display())))
    })
}
