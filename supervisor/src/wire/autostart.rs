//! Starts the daemon's process, for a client that finds none listening.

use std::{
    env,
    io::{BufRead, BufReader},
    os::fd::AsFd,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use nightcrew_core::api::Code;
use nightcrew_workers::{
    home::Home,
    process::{Lifetime, Policy, ProcessSpec, crash_recovery, signals::wait_for},
};
use nix::poll::PollFlags;

use super::exchange::frozen;
use crate::error::{Result, io_failure};

/// Sets the level of the daemon's log. It is the only variable that the daemon inherits.
pub const LOG_LEVEL_VARIABLE: &str = "NIGHTCREW_LOG";

/// Starting may include verifying the whole store.
const LONGEST_START: Duration = Duration::from_secs(60);

/// Returns true once the new daemon listens, and false if another daemon has the lock.
/// The daemon gives that answer as one line of JSON on its stdout.
pub fn spawn_daemon(home: &Home) -> Result<bool> {
    let failed = || io_failure("The daemon cannot be started");
    let mut child = ProcessSpec::new(
        nightcrew_workers::platform::this_program().map_err(failed())?,
        Policy::Host(Lifetime::Detached),
    )
    .arg(crash_recovery::SUBCOMMAND)
    .arg(home.path())
    .folder("/")
    .envs(env::var_os(LOG_LEVEL_VARIABLE).map(|level| (LOG_LEVEL_VARIABLE, level)))
    .stdout(Stdio::piped())
    .start_blocking()
    .map_err(failed())?;
    let (output, pid, mut said) = (child.stdout.take().expect("it is piped"), child.id(), String::new());
    thread::spawn(move || child.wait());
    let began = Instant::now();
    while wait_for(&[(output.as_fd(), PollFlags::POLLIN)], Some(LONGEST_START / 10)).map_err(failed())? == [false] {
        if began.elapsed() >= LONGEST_START {
            return Err(frozen(pid.try_into().ok()));
        }
    }
    BufReader::new(output).read_line(&mut said).map_err(failed())?;
    serde_json::from_str::<Result<bool>>(&said).unwrap_or_else(|_| {
        Err(Code::DaemonUnavailable
            .because("The daemon ended while it started.", format!("See {}.", home.log().display())))
    })
}
