//! Whether logging out would end the daemon.

use nightcrew_workers::{home::Home, process::crash_recovery};

use super::diagnosis::{Diagnosis, Severity};
use crate::daemon::service;

pub(super) fn examine(home: &Home) -> Option<Diagnosis> {
    let note = |detail: &str, fix: &str| Some(Diagnosis::new(Severity::Note, "logging out", detail, fix));
    if cfg!(target_os = "macos") {
        return note(
            "it ends the daemon and its agents, and a closed lid puts them to sleep",
            "Lock the screen, and leave the lid open.",
        );
    }
    let says = |arguments: &[&str], words: &str| {
        service::run("loginctl", arguments).is_ok_and(|printed| printed.lines().any(|line| line == words))
    };
    if crash_recovery::is_managed(home) {
        says(&["show-user", &nix::unistd::getuid().to_string()], "Linger=no").then_some(())?;
        return note("it ends the daemon's service and its agents", "Run: loginctl enable-linger");
    }
    says(&["show-session"], "KillUserProcesses=yes").then_some(())?;
    note("this machine then ends all your processes, the daemon and its agents too", "Run `nightcrew daemon install`.")
}
