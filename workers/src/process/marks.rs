//! Stands in for a subreaper where the system has none. An orphan there goes to the first process, and leaves the tree of
//! its holder or job runner. It is still known by its session, or by a variable that it has inherited.
//!
//! One that starts a session of its own and also drops its variables is out of reach.

use std::sync::Mutex;

use nix::unistd::{Pid, getpid, getsid};

use crate::platform::{self, Process};

/// The owner's pid follows, so that a process below several owners has the mark of each.
const PREFIX: &str = "NIGHTCREW_BELOW_";

/// A mark's value is its owner's start time. An anchor is a shell, which does not know that, and sets this.
const OF_AN_ANCHOR: &str = "anchor";

/// The sessions that this process has started since it last ended all below it. They outlive their leaders.
static OWN_SESSIONS: Mutex<Vec<i32>> = Mutex::new(Vec::new());

pub(super) fn change_own_sessions(change: impl FnOnce(&mut Vec<i32>)) {
    if !platform::has_subreapers()
        && let Ok(mut sessions) = OWN_SESSIONS.lock()
    {
        change(&mut sessions);
    }
}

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
        platform::process(owner.parse().ok()?).filter(|owner| match started {
            OF_AN_ANCHOR => platform::command_line(owner.pid).get(2).is_some_and(|script| script.contains(PREFIX)),
            _ => owner.started == started,
        })
    };
    let session = getsid(Some(Pid::from_raw(pid))).map_or(0, Pid::as_raw);
    let is_own = || OWN_SESSIONS.lock().is_ok_and(|sessions| sessions.contains(&session));
    let leader = platform::process(session).or_else(|| platform::process(getpid().as_raw()).filter(|_| is_own()));
    platform::environment(pid).iter().filter_map(marked).chain(leader).filter(|owner| owner.pid != pid).collect()
}
