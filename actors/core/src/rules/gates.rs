//! Which gates a task has, and how the built-in ones judge the facts of its lane. Owns no rows.
//!
//! `tasks/gate_results.rs` acts on the results.

use crate::{
    input::LaneFacts,
    paths::Paths,
    prompts,
    refusal::{Code, Refusal},
    state::{Author, Check, GoState, Settings, Task, TaskSpec, Team, touched_paths},
    text::{counted, listed},
};

pub const TEST_GATE: &str = "test";
const COMMITTED_GATE: &str = "committed";
pub const FILES_GATE: &str = "files";
pub const BOUNDARY_GATE: &str = "boundary";
const GO_GATE: &str = "go";
const GO_ITEM: &str = "tagging and pushing need a GO";
const CANNOT_BE_UNDONE: &str = ". A push cannot be taken back. If it was the owner's or did no harm, the owner can override this check, or under the rules answer retry.";
pub const RUN_GATE: &str = "run";
pub const CANONICAL_GATE: &str = "canonical";
/// The item of the `committed` check that is red if the lane conflicts with the destination.
pub const MERGES_CLEANLY: &str = "the lane merges into the destination";
/// Names the owner's `check` among a task's checks. An owner's gate may have this name too.
pub const SUITE_GATE: &str = "check";
/// The gates that every task has. A task may also name them.
pub const BUILT_IN_GATES: [&str; 4] = [TEST_GATE, COMMITTED_GATE, FILES_GATE, BOUNDARY_GATE];

pub fn is_built_in_gate(name: &str) -> bool {
    BUILT_IN_GATES.contains(&name) || [RUN_GATE, CANONICAL_GATE].contains(&name)
}

/// The commands to run in the lane, each with its gate's name: the test plan, then the owner's gates.
pub fn commands(spec: &TaskSpec, settings: &Settings) -> Vec<(String, String)> {
    let named = settings.gates.iter().filter(|(name, _)| spec.gates.iter().any(|gate| gate.eq_ignore_ascii_case(name)));
    let named = named.map(|(name, command)| (name.clone(), command.clone()));
    let test = (!spec.test.trim().is_empty()).then(|| (TEST_GATE.to_owned(), spec.test.clone()));
    test.into_iter().chain(named).collect()
}

/// The owner's `check` as a gate, for work that does not land in a wave: a pair's, or a task's in canonical.
pub fn suite_gate(settings: &Settings) -> Option<(String, String)> {
    settings.check.clone().map(|command| (SUITE_GATE.to_owned(), command))
}

/// The result of the owner's `check` among a task's checks.
pub fn suite_result<'a>(task: &'a Task, settings: &Settings) -> Option<&'a Check> {
    task.checks.iter().find(|check| check.gate == SUITE_GATE && Some(&check.item) == settings.check.as_ref())
}

/// Only the owner overrides the owner's `check`.
pub fn require_suite_unless_owner(task: &Task, settings: &Settings, by: &Author, hint: &str) -> Result<(), Refusal> {
    let Some(red) = suite_result(task, settings).filter(|check| !check.ok && *by != Author::Owner) else {
        return Ok(());
    };
    let reason = format!(
        "The owner's check is red, and no agent can override that:\n{}",
        prompts::red_checks(std::slice::from_ref(red))
    );
    Err(Code::GateRed.because(reason, hint))
}

pub fn built_in_checks(team: &Team, task: &Task, lane: &LaneFacts) -> Vec<Check> {
    if let Some(fork) = &lane.fork {
        let note = prompts::rebase_first(task.onto().unwrap_or(&team.config.place.destination), fork);
        return vec![Check::new(COMMITTED_GATE, "the lane has only its own commits", false, note)];
    }
    let (spec, mut checks) = (&task.spec, vec![committed_check(task, lane)]);
    checks.extend(unintended_changes(task, lane));
    checks.extend(conflict_check(team, task, lane));
    checks.extend(spec.files.iter().map(|file| {
        let ok = !lane.missing.contains(file);
        Check::new(FILES_GATE, file, ok, if ok { "exists" } else { "is not in the commit" }.to_owned())
    }));
    checks.extend(work_outside_the_lane(task, lane));
    checks.extend(go_check(team, task, lane));
    checks
}

fn go_check(team: &Team, task: &Task, lane: &LaneFacts) -> Option<Check> {
    // A merge from the forge brings the base's tags with it.
    let deeds: Vec<&String> =
        lane.pushed.iter().chain(lane.published.iter().filter(|_| task.merges().is_none())).collect();
    let go = team.gos_for(task).find(|go| go.state == GoState::Given);
    let word = go.map_or("the task has no GO".into(), |go| format!("its GO was for: {}", go.what));
    let advice = match go {
        Some(_) => "",
        None if lane.pushed.is_empty() => ". Delete a tag with git tag -d NAME.",
        None => CANNOT_BE_UNDONE,
    };
    let note = format!("it made {}, and {word}{advice}", listed(&deeds));
    let check = match task.pardoned_push.as_ref() == Some(&note) {
        true => Check::finding(GO_GATE, GO_ITEM, false, note),
        false => Check::new(GO_GATE, GO_ITEM, go.is_some(), note),
    };
    (!deeds.is_empty() && !task.is_acceptance()).then_some(check)
}

/// The check for what a pair has pushed or tagged during its plan.
pub fn go_check_of_pair(team: &Team, deeds: &[String]) -> Option<Check> {
    let has_go = team.gos.values().any(|go| go.state == GoState::Given);
    let note = format!("the challenger or the owner made {}", listed(deeds));
    (!deeds.is_empty()).then(|| Check::new(GO_GATE, GO_ITEM, has_go, note))
}

/// No further turn of the Worker's can mend this check.
pub fn push_without_go(task: &Task) -> Option<&Check> {
    task.checks.iter().find(|check| check.gate == GO_GATE && !check.ok && check.note.ends_with(CANNOT_BE_UNDONE))
}

/// A run's acceptance has no Worker that could resolve a conflict and no review, so its landing finds out.
fn conflict_check(team: &Team, task: &Task, lane: &LaneFacts) -> Option<Check> {
    let files = &lane.collision.as_ref().filter(|_| !task.is_acceptance())?.files;
    let destination = task.onto().unwrap_or(&team.config.place.destination);
    let note = format!("conflicts in {}: run git merge {destination}, and resolve them.", listed(files));
    Some(Check::new(COMMITTED_GATE, MERGES_CLEANLY, false, note))
}

/// A red check for each kind of change that a Worker makes by a slip with git.
fn unintended_changes(task: &Task, lane: &LaneFacts) -> impl Iterator<Item = Check> {
    let allowed = Paths::new(&task.spec.undoes);
    let unasked = |files: &[String]| files.iter().filter(|file| !allowed.holds(file)).cloned().collect::<Vec<_>>();
    let mut undone = unasked(&lane.undone);
    undone.retain(|file| !lane.dropped.contains(file));
    let kinds = [
        (
            "no conflict marker is committed",
            lane.conflicted.clone(),
            "Resolve each conflict, and remove its markers. A file that is meant to show some needs the attribute conflict-marker-size=32 in .gitattributes.",
        ),
        (
            "no commit has what was taken off the destination",
            unasked(&lane.dropped),
            "The destination was rewritten to be rid of this content, and commits of the lane still have it. A further commit that deletes it is not enough: rewrite the lane's commits without it.",
        ),
        (
            "the lane keeps what the destination has gained",
            undone,
            "Other work has changed these since the lane began, and the lane takes that back. Keep both (a submodule follows with git submodule update). If undoing it is the task, the Orchestrator has to name the paths in the task's `undoes`.",
        ),
        (
            "nothing from another's stash is committed",
            lane.stashed.clone(),
            "git stash gave you an entry that is not yours. Take its changes out of every commit of the lane, and leave the stash alone.",
        ),
    ];
    let red = kinds.into_iter().filter(|(_, files, _)| !files.is_empty());
    red.map(|(item, files, advice)| Check::new(COMMITTED_GATE, item, false, format!("{}: {advice}", listed(&files))))
}

/// Flags changes in canonical. The owner may make those at any time, so they are red only if the lane is empty too.
fn work_outside_the_lane(task: &Task, lane: &LaneFacts) -> Option<Check> {
    let before = &task.attempt.as_ref().filter(|_| task.in_place.is_none())?.watch.canonical;
    let written = touched_paths(before, &lane.canonical);
    let notes = [
        (!lane.strays.is_empty()).then(|| {
            format!("commits made directly on the destination since this lane began: {}", listed(&lane.strays))
        }),
        (!written.is_empty()).then(|| {
            format!("changed in canonical since this attempt began, by you or by an agent: {}", listed(&written))
        }),
    ];
    let note = Some(notes.into_iter().flatten().collect::<Vec<_>>().join("\n")).filter(|note| !note.is_empty())?;
    Some(Check::new(CANONICAL_GATE, "the work was done in the lane", lane.ahead > 0 || !task.must_commit(), note))
}

fn committed_check(task: &Task, lane: &LaneFacts) -> Check {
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
    Check::new(COMMITTED_GATE, "the work is committed in the lane", ok, note)
}

/// The red check for a lane that git could not read. What cannot be checked never passes.
pub fn unreadable_lane(error: String) -> Check {
    Check::new(COMMITTED_GATE, "the lane can be read", false, error)
}
