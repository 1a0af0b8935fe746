//! Stops the daemon from another process, by force if it does not answer.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use nightcrew_core::api::Code;
use nightcrew_workers::{
    home::Home,
    process::{crash_recovery, finding, locks::DaemonLock},
};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{
    error::{Result, io_failure},
    wire::client::Client,
};

/// How long a daemon may take to agree to stop. One that is still starting is asked again and again, until it listens.
const TO_AGREE: Duration = Duration::from_secs(10);
/// How long it may take after that, to end its git commands and its tabs.
const TO_EXIT: Duration = Duration::from_secs(60);
/// How long it gets after each signal.
const AFTER_A_SIGNAL: Duration = Duration::from_secs(5);

/// Returns once no daemon has the state folder, with the pids of those that had to be signalled.
pub fn stop(client: &Client, all: bool) -> Result<Vec<i32>> {
    let (home, mut has_agreed) = (&client.home, false);
    let ask = || client.ask_to_stop(all).map(|agrees| has_agreed |= agrees).map(|()| has_agreed);
    let mut forced = Vec::new();
    if !(is_gone_within(home, TO_AGREE, ask)? || (has_agreed && is_gone_within(home, TO_EXIT, || Ok(false))?)) {
        forced = finding::daemons(home);
        // SIGTERM comes first, since a service manager would restart a daemon that is killed.
        if !(ends_with(home, &[Signal::SIGTERM, Signal::SIGCONT])? || ends_with(home, &[Signal::SIGKILL])?) {
            let reason = match finding::daemons(home).first() {
                Some(pid) => format!("The daemon, process {pid}, cannot be ended, not even with SIGKILL."),
                None => format!("A process that is no daemon has locked {}.", home.path().display()),
            };
            return Err(Code::DaemonUnavailable.because(reason, "Run the command again once that process is gone."));
        }
    }
    // With the lock free, a socket that is still there belongs to no daemon.
    if home.socket().exists()
        && let Ok(Some(_lock)) = DaemonLock::take(home)
    {
        let _ = fs::remove_file(home.socket());
    }
    Ok(forced)
}

fn ends_with(home: &Home, signals: &[Signal]) -> Result<bool> {
    for pid in finding::daemons(home) {
        signals.iter().for_each(|signal| _ = kill(Pid::from_raw(pid), *signal));
    }
    is_gone_within(home, AFTER_A_SIGNAL, || Ok(false))
}

/// Calls `meanwhile` while the daemon is there, and stops waiting early if that returns true.
fn is_gone_within(home: &Home, limit: Duration, mut meanwhile: impl FnMut() -> Result<bool>) -> Result<bool> {
    let began = Instant::now();
    loop {
        // The watch file goes first, so that no holder restarts the daemon. A running daemon may put it back.
        let (is_there, is_wanted) = (DaemonLock::is_taken(home), crash_recovery::is_wanted(home));
        crash_recovery::mark_daemon_stopped(home).map_err(io_failure("The daemon cannot be stopped"))?;
        if !is_there && !is_wanted {
            return Ok(true);
        }
        if began.elapsed() >= limit || (is_there && meanwhile()?) {
            return Ok(false);
        }
        thread::sleep(Duration::from_millis(10));
    }
}
