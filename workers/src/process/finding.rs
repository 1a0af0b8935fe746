//! Finds a state folder's daemon, holders and job runners by their command lines.
//!
//! This works when such a process is frozen, and when its socket or lock has been deleted.

use std::{
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{
    home::{Home, LaunchFolder},
    platform::{self, Process},
};

/// The hidden subcommands that run each kind of process.
pub const DAEMON: &str = "__daemon";
pub const HOLDER: &str = "__holder";
pub const JOB_RUNNER: &str = "__job";
pub const SANDBOX_WRAPPER: &str = "__confine";

/// How long a daemon may take to find that another has the lock, and to exit.
const LONGEST_FAILED_START: Duration = Duration::from_secs(10);

/// There can be more than one for a moment, until all but one have found the lock taken.
pub fn daemons(home: &Home) -> Vec<i32> {
    working_for(home, DAEMON)
}

/// The daemon that has the lock, which is the one that outlasts the others. Its pid need not be the lowest, since pids
/// wrap around.
pub fn lasting_daemon(home: &Home) -> Option<i32> {
    let (mut found, began) = (daemons(home), Instant::now());
    while found.len() > 1 && began.elapsed() < LONGEST_FAILED_START {
        thread::sleep(Duration::from_millis(10));
        found.retain(|pid| arguments_after(DAEMON, *pid).is_some());
    }
    found.first().copied()
}

pub(crate) fn holder_of(launch: &LaunchFolder) -> Option<i32> {
    let home = Home::at(launch.0.parent()?.parent()?.to_owned());
    let mut holders = holders(&home).into_iter();
    holders.find(|(_, own)| own.0.file_name() == launch.0.file_name()).map(|(process, _)| process.pid)
}

pub fn holders(home: &Home) -> Vec<(Process, LaunchFolder)> {
    let with_launch = |pid: i32| launch_held_by(home, pid).and_then(|launch| Some((platform::process(pid)?, launch)));
    // A child has its parent's command line until it has started its own program.
    let is_no_child = |(process, _): &(Process, _)| launch_held_by(home, process.parent).is_none();
    platform::all_pids().into_iter().filter_map(with_launch).filter(is_no_child).collect()
}

/// `None` unless the process is a holder of this state folder.
pub(super) fn launch_held_by(home: &Home, pid: i32) -> Option<LaunchFolder> {
    let launch = PathBuf::from(arguments_after(HOLDER, pid)?.first()?);
    (resolved(launch.parent()?.parent()?) == resolved(home.path())).then_some(LaunchFolder(launch))
}

pub(super) fn is_a_sandbox_wrapper(pid: i32) -> bool {
    arguments_after(SANDBOX_WRAPPER, pid).is_some()
}

/// Lets suspended job runners go on. One whose daemon is gone then ends its command.
pub fn resume_job_runners(home: &Home) {
    working_for(home, JOB_RUNNER).into_iter().for_each(|pid| _ = kill(Pid::from_raw(pid), Signal::SIGCONT));
}

/// The processes that run `subcommand` with this state folder as their first argument that is no flag.
fn working_for(home: &Home, subcommand: &str) -> Vec<i32> {
    let home = resolved(home.path());
    let folder_of = |pid: i32| arguments_after(subcommand, pid)?.into_iter().find(|word| !word.starts_with("--"));
    let all = platform::all_pids().into_iter();
    all.filter(|pid| folder_of(*pid).is_some_and(|folder| resolved(Path::new(&folder)) == home)).collect()
}

fn arguments_after(subcommand: &str, pid: i32) -> Option<Vec<String>> {
    let mut words = platform::command_line(pid).into_iter();
    (words.nth(1)? == subcommand).then(|| words.collect())
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
