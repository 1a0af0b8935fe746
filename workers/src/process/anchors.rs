//! An **anchor** is a shell that runs one git command as its subreaper, so that all that the command's hooks start stays
//! below it and can be ended with it.
//!
//! An anchor does not watch its daemon, so that a crash does not cut a checkout short. It is marked with the daemon's
//! state folder instead, by which a stop or the next daemon finds it.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::{Pid, getpid},
};

use super::tree;
use crate::{home::Home, platform};

/// The anchor exits with its command. If a signal has killed that, its helpers must not go on writing without it.
///
/// When the daemon dies while git is frozen, the kernel sends SIGHUP to the anchor's group, and no one reads what the
/// anchor says about that. The anchor then stops, and so keeps its tree together for the next daemon. It stops
/// again if it is woken, since the kernel sends SIGCONT as well.
pub(super) const SCRIPT: &str = r#"shift; unset NIGHTCREW_ANCHOR; export "NIGHTCREW_BELOW_$$=anchor"
trap 'while :; do kill -STOP $$; done' HUP PIPE; "$@"; code=$?
[ $code -lt 130 ] || { trap '' TERM; kill -TERM -$$; }; exit $code"#;
const ANCHOR: &str = "NIGHTCREW_ANCHOR";
const BELOW_ANCHOR: &str = "NIGHTCREW_BELOW_ANCHOR";

/// How long a command that has to end may still wait for a hook, a filter or a signer.
pub(crate) const GRACE_FOR_A_HOOK: Duration = Duration::from_secs(2);
/// How long it may go on otherwise, since it may be writing the owner's files.
pub(crate) const GRACE_FOR_GIT: Duration = Duration::from_secs(10);

/// Set in the daemon only. A command's own git, as in `init`, is not the daemon's to end.
static HOME: OnceLock<PathBuf> = OnceLock::new();

pub(super) fn marks() -> impl Iterator<Item = (&'static str, &'static PathBuf)> {
    HOME.get().into_iter().flat_map(|home| [(ANCHOR, home), (BELOW_ANCHOR, home)])
}

/// The anchor's first argument repeats its mark, since macOS hides the variables of its own shell.
pub(super) fn mark_as_an_argument() -> String {
    HOME.get().map(|home| format!("{ANCHOR}={}", home.display())).unwrap_or_default()
}

/// Ends what an earlier daemon has left running.
pub(super) fn end_those_left_behind(home: &Home) {
    end_anchors(home, GRACE_FOR_A_HOOK);
}

/// Marks this process's anchors from now on.
pub(super) fn mark_with(home: &Home) {
    HOME.get_or_init(|| home.path().to_owned());
}

/// Lets the daemon's git commands finish if they do so soon, and ends the others.
pub fn end_git_commands(home: &Home) {
    end_anchors(home, GRACE_FOR_GIT);
}

fn end_anchors(home: &Home, grace_for_git: Duration) {
    let began = Instant::now();
    loop {
        let anchors = marked(ANCHOR, home);
        // The last round ends whatever is left, however long the rounds before it took.
        let is_last = anchors.is_empty() || began.elapsed() > 2 * grace_for_git;
        for anchor in anchors {
            let runs_a_hook = tree::descendants(anchor).into_iter().any(|pid| git_verb(pid).is_none());
            if began.elapsed() >= if runs_a_hook { GRACE_FOR_A_HOOK } else { grace_for_git } {
                tree::end_anchored(anchor);
            }
        }
        if is_last {
            return;
        }
        thread::sleep(Duration::from_millis(20));
    }
}

/// Kills what hooks have left running in the background.
pub fn end_hook_leftovers(home: &Home) {
    marked(BELOW_ANCHOR, home).into_iter().for_each(|pid| _ = kill(pid, Signal::SIGKILL));
}

fn marked(variable: &str, home: &Home) -> Vec<Pid> {
    let entry = format!("{variable}={}", home.path().display());
    let all = platform::all_pids().into_iter().map(Pid::from_raw);
    let is_marked = |pid: i32| {
        platform::has_variable(pid, &entry)
            || (!platform::has_subreapers() && platform::command_line(pid).get(4) == Some(&entry))
    };
    all.filter(|pid| *pid != getpid() && is_marked(pid.as_raw())).collect()
}

/// The subcommand that a git process runs. `None` for any other program.
pub(crate) fn git_verb(pid: i32) -> Option<String> {
    let words = platform::command_line(pid);
    // A sandbox's wrapper stands for the command that it runs.
    let own_words = if words.get(1).is_some_and(|word| word == super::finding::SANDBOX_WRAPPER) { 3 } else { 0 };
    let mut words = words.into_iter().skip(own_words);
    Path::new(&words.next()?).file_name().filter(|name| *name == "git")?;
    while let Some(word) = words.next() {
        match word.as_str() {
            "-C" | "-c" | "--git-dir" | "--work-tree" => drop(words.next()),
            option if option.starts_with('-') => {}
            _ => return Some(word),
        }
    }
    Some(String::new())
}
