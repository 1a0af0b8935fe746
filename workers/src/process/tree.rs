//! Ending all that runs below this process, and nothing else.

use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    sys::{
        signal::{Signal, kill},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::{Pid, getpid},
};

use crate::platform;

/// Between the polite signals and the kill.
const GRACE: Duration = Duration::from_secs(2);
/// A process that is stuck in the kernel, or that another user owns, cannot be killed at all.
const GIVE_UP: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Code(i32),
    Signal(Signal),
}

/// Collects the children that have exited, and says whether any are left.
pub(crate) fn reap(mut exited: impl FnMut(i32, Exit)) -> bool {
    loop {
        match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
            Ok(WaitStatus::Exited(pid, code)) => exited(pid.as_raw(), Exit::Code(code)),
            Ok(WaitStatus::Signaled(pid, signal, _)) => exited(pid.as_raw(), Exit::Signal(signal)),
            Ok(WaitStatus::StillAlive) => return true,
            Ok(_) | Err(Errno::EINTR) => {}
            Err(_) => return false,
        }
    }
}

/// `meanwhile` runs between looks, for a caller whose children cannot exit until their output is read.
pub(crate) fn end_descendants(mut meanwhile: impl FnMut()) {
    if !reap(|_, _| {}) {
        return;
    }
    let began = Instant::now();
    signal_all(descendants(), &[Signal::SIGTERM, Signal::SIGHUP, Signal::SIGCONT]);
    while reap(|_, _| {}) && began.elapsed() < GIVE_UP {
        meanwhile();
        if began.elapsed() >= GRACE {
            signal_all(platform::own_children(), &[Signal::SIGKILL]);
            signal_all(descendants(), &[Signal::SIGKILL]);
        }
        thread::sleep(Duration::from_millis(3));
    }
}

fn signal_all(pids: Vec<i32>, signals: &[Signal]) {
    for pid in pids {
        for signal in signals {
            // It may have exited since it was listed.
            let _ = kill(Pid::from_raw(pid), *signal);
        }
    }
}

fn descendants() -> Vec<i32> {
    let mut children: BTreeMap<i32, Vec<i32>> = BTreeMap::new();
    for process in platform::all_processes() {
        children.entry(process.parent).or_default().push(process.pid);
    }
    let mut found = children.remove(&getpid().as_raw()).unwrap_or_default();
    let mut next = 0;
    while let Some(pid) = found.get(next) {
        found.extend(children.remove(pid).unwrap_or_default());
        next += 1;
    }
    found
}
