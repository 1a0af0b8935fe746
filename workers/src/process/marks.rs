//! Stands in for a subreaper where the system has none. An orphan there goes to the first process, and leaves the tree of
//! its holder or job runner. It is still known by its session, or by a variable that it has inherited.
//!
//! One that starts a session of its own and also drops its variables is out of reach.

use nix::unistd::{Pid, getpid, getsid};

use crate::platform::{self, Process};

/// The owner's pid follows, so that a process below several owners has the mark of each.
const PREFIX: &str = "NIGHTCREW_BELOW_";

/// The variable for the programs that this process starts and owns.
pub(super) fn own_mark() -> Option<(String, String)> {
    let own = platform::process(getpid().as_raw()).filter(|_| !platform::has_subreapers())?;
    Some((format!("{PREFIX}{}", own.pid), own.started))
}

/// The living processes that `pid` stems from, by its session and its marks.
pub(super) fn forebears(pid: i32) -> Vec<Process> {
    if platform::has_subreapers() {
        return Vec::new();
    }
    let marked = |entry: &String| {
        let (owner, started) = entry.strip_prefix(PREFIX)?.split_once('=')?;
        platform::process(owner.parse().ok()?).filter(|owner| owner.started == started)
    };
    let leader = getsid(Some(Pid::from_raw(pid))).ok().and_then(|leader| platform::process(leader.as_raw()));
    platform::environment(pid).iter().filter_map(marked).chain(leader).filter(|owner| owner.pid != pid).collect()
}
