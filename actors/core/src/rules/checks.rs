//! Which gates a task has, and what the facts of its lane mean for the built-in ones.

use super::validation::{CANONICAL_GATE, COMMITTED_GATE, FILES_GATE, TEST_GATE};
use crate::{
    effect::LaneFacts,
    prompts::{counted, listed},
    state::{Check, GoState, Settings, Task, TaskSpec, Team},
};

/// The commands to run in the lane, each with its gate's name: the test plan, then the owner's gates.
pub(super) fn commands(spec: &TaskSpec, settings: &Settings) -> Vec<(String, String)> {
    let named = settings.gates.iter().filter(|(name, _)| spec.gates.iter().any(|gate| gate.eq_ignore_ascii_case(name)));
    let named = named.map(|(name, command)| (name.clone(), command.clone()));
    let test = (!spec.test.trim().is_empty()).then(|| (TEST_GATE.to_owned(), spec.test.clone()));
    test.into_iter().chain(named).collect()
}

pub(super) fn of_lane(team: &Team, task: &Task, lane: &LaneFacts) -> Vec<Check> {
    let (spec, mut checks) = (&task.spec, vec![committed(task, lane)]);
    checks.extend(spec.files.iter().map(|file| {
        let ok = !lane.missing.contains(file);
        check(FILES_GATE, file, ok, if ok { "exists" } else { "is not in the commit" }.to_owned())
    }));
    checks.extend(strays(task, lane));
    if !lane.published.is_empty() && !task.is_acceptance() {
        let go = team.gos_for(task).find(|go| go.state == GoState::Given);
        let word = go.map_or("the task has no GO".into(), |go| format!("its GO was for: {}", go.what));
        checks.push(check(
            "go",
            "tagging and pushing need a GO",
            go.is_some(),
            format!("it made {}, and {word}", listed(&lane.published)),
        ));
    }
    checks
}

/// The owner may write in canonical at any time. That is only red when the lane is empty too.
fn strays(task: &Task, lane: &LaneFacts) -> Option<Check> {
    let before = &task.attempt.as_ref().filter(|_| task.in_place.is_none())?.watch.canonical;
    let written: Vec<&String> =
        lane.canonical.iter().filter(|(path, now)| before.get(*path) != Some(now)).map(|(path, _)| path).collect();
    let notes = [
        (!lane.strays.is_empty()).then(|| {
            format!("commits made directly on the destination since this lane began: {}", listed(&lane.strays))
        }),
        (!written.is_empty()).then(|| {
            format!("changed in canonical since this attempt began, by you or by an agent: {}", listed(&written))
        }),
    ];
    let note = Some(notes.into_iter().flatten().collect::<Vec<_>>().join("\n")).filter(|note| !note.is_empty())?;
    Some(check(CANONICAL_GATE, "the work was done in the lane", lane.ahead > 0 || !task.must_commit(), note))
}

fn committed(task: &Task, lane: &LaneFacts) -> Check {
    let (ok, note) = if !lane.dirty.is_empty() {
        (false, format!("not committed: {}", listed(&lane.dirty)))
    } else if !lane.leaked.is_empty() {
        (false, format!("files from .worktreeinclude must stay out of every commit: {}", listed(&lane.leaked)))
    } else if !lane.unshared.is_empty() {
        (false, format!("these submodules point at commits that exist only in the lane: {}", listed(&lane.unshared)))
    } else if !lane.changes_files && task.must_commit() {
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

pub(super) fn check(gate: &str, item: &str, ok: bool, note: String) -> Check {
    Check { gate: gate.to_owned(), item: item.to_owned(), ok, note }
}
