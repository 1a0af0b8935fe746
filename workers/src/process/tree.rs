//! Ending every descendant of a subreaper, and nothing else.

use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

use nix::{
    errno::Errno,
    sys::{
        signal::{Signal, kill, killpg},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::{Pid, getpid},
};

use super::marks;
use crate::platform;

/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// When to stop trying. A process that is stuck in the kernel, or that another user owns, cannot be killed.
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

/// Ends all below this process. `meanwhile` is called while it waits, for a caller whose children cannot exit until
/// their output is read.
pub(crate) fn end_descendants(meanwhile: impl FnMut()) {
    let is_any_left = || reap(|_, _| {}) || (!platform::has_subreapers() && !descendants(getpid()).is_empty());
    end_below(getpid(), is_any_left, meanwhile);
    marks::change_own_sessions(Vec::clear);
}

/// Ends all below a subreaper, and then that process. It is for an anchor, and for a frozen holder or job runner.
pub(crate) fn end_anchored(anchor: Pid) {
    // Otherwise it would exit with its command, and let go of the orphans that it has adopted.
    let _ = kill(anchor, Signal::SIGSTOP);
    // A stopped anchor reaps nothing. So a process that keeps forking and exiting, which a scan misses, shows as a
    // list of children that grows.
    let mut known_children = Vec::new();
    let is_any_left = || {
        let is_any_alive = !descendants(anchor).is_empty();
        std::mem::replace(&mut known_children, platform::children_of(anchor.as_raw())) != known_children || is_any_alive
    };
    end_below(anchor, is_any_left, || {});
    // Where the system has no subreapers, the process group is the only way to reach orphans.
    let _ = killpg(anchor, Signal::SIGKILL);
    let _ = kill(anchor, Signal::SIGKILL);
}

fn end_below(root: Pid, mut is_any_left: impl FnMut() -> bool, mut meanwhile: impl FnMut()) {
    if !is_any_left() {
        return;
    }
    let began = Instant::now();
    signal_all(descendants(root), &[Signal::SIGTERM, Signal::SIGHUP, Signal::SIGCONT]);
    while is_any_left() && began.elapsed() < GIVE_UP {
        meanwhile();
        if began.elapsed() >= GRACE {
            signal_all(platform::children_of(root.as_raw()), &[Signal::SIGKILL]);
            signal_all(descendants(root), &[Signal::SIGKILL]);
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

pub(crate) fn is_below_this_process(pid: i32) -> bool {
    let parent = |pid: &i32| platform::process(*pid).map(|process| process.parent);
    std::iter::successors(parent(&pid), parent).any(|above| above == getpid().as_raw())
        || (!platform::has_subreapers() && descendants(getpid()).contains(&pid))
}

pub(crate) fn descendants(root: Pid) -> Vec<i32> {
    let mut children: BTreeMap<i32, Vec<i32>> = BTreeMap::new();
    for process in platform::all_processes() {
        let above = marks::forebears(process.pid).into_iter().map(|own| own.pid).chain([process.parent]);
        above.for_each(|parent| children.entry(parent).or_default().push(process.pid));
    }
    let mut seen = std::collections::BTreeSet::from([root.as_raw()]);
    let mut found = children.remove(&root.as_raw()).unwrap_or_default();
    found.retain(|child| seen.insert(*child));
    let mut next = 0;
    while let Some(pid) = found.get(next) {
        // Without subreapers a process can stem from several.
        found.extend(children.remove(pid).unwrap_or_default().into_iter().filter(|child| seen.insert(*child)));
        next += 1;
    }
    found
}
