//! Which gates a task has, and what the facts of its lane mean for the built-in ones.

use super::validation::{COMMITTED_GATE, FILES_GATE, TEST_GATE};
use crate::{
    effect::LaneFacts,
    prompts::{counted, listed},
    state::{Check, Settings, TaskSpec},
};

/// The commands to run in the lane, each with its gate's name: the test plan, then the owner's gates.
pub(super) fn commands(spec: &TaskSpec, settings: &Settings) -> Vec<(String, String)> {
    let named = settings.gates.iter().filter(|(name, _)| spec.gates.iter().any(|gate| gate.eq_ignore_ascii_case(name)));
    let named = named.map(|(name, command)| (name.clone(), command.clone()));
    [(TEST_GATE.to_owned(), spec.test.clone())].into_iter().chain(named).collect()
}

pub(super) fn of_lane(spec: &TaskSpec, lane: &LaneFacts) -> Vec<Check> {
    let mut checks = vec![committed(spec, lane)];
    checks.extend(spec.files.iter().map(|file| {
        let ok = !lane.missing.contains(file);
        check(FILES_GATE, file, ok, if ok { "exists" } else { "is not in the commit" }.to_owned())
    }));
    if !lane.strays.is_empty() {
        // The owner may commit there at any time. It is only suspect when the lane is empty too.
        let note = format!("commits made directly on the destination since this lane began: {}", listed(&lane.strays));
        checks.push(check("canonical", "the work was done in the lane", lane.ahead > 0 || !spec.commits, note));
    }
    checks
}

fn committed(spec: &TaskSpec, lane: &LaneFacts) -> Check {
    let (ok, note) = if !lane.dirty.is_empty() {
        (false, format!("not committed: {}", listed(&lane.dirty)))
    } else if !lane.leaked.is_empty() {
        (false, format!("files from .worktreeinclude must stay out of every commit: {}", listed(&lane.leaked)))
    } else if !lane.unshared.is_empty() {
        (false, format!("these submodules point at commits that exist only in the lane: {}", listed(&lane.unshared)))
    } else if !lane.changes_files && spec.commits {
        (false, "the lane has no commit of its own that changes a file".to_owned())
    } else {
        (true, format!("{}, at {:.10}", counted(lane.ahead as usize, "commit"), lane.head))
    };
    check(COMMITTED_GATE, "the work is committed in the lane", ok, note)
}

/// Git could not say, and unknown never passes.
pub(super) fn unreadable(error: String) -> Check {
    check(COMMITTED_GATE, "the lane can be read", false, error)
}

fn check(gate: &str, item: &str, ok: bool, note: String) -> Check {
    Check { gate: gate.to_owned(), item: item.to_owned(), ok, note }
}
