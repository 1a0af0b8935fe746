//! What the host says about a revert, and the brief of a Worker that has to make one by hand.

use super::commit_subject;
use crate::{
    ids::TaskId,
    input::Merge,
    prompts::red_checks,
    state::{Check, Revert, Seat, Task, TaskSpec, Team},
    text::{clipped, listed},
};

/// The revert's reason, as the end of a sentence.
fn because(revert: &Revert) -> String {
    revert.reason.as_ref().map(|reason| format!(": {}", clipped(reason, 1000))).unwrap_or_default()
}

pub(crate) fn revert_asked(revert: &Revert) -> String {
    format!("{} wants {} reverted{}", revert.by, revert.of, because(revert))
}

/// The task that reverts `task`. It has no test of its own: its wave runs the tests that have to stay green.
pub(crate) fn revert_task(task: &Task, revert: &Revert) -> TaskSpec {
    let Revert { of, commit, .. } = revert;
    let brief = format!(
        "The changes of task {of} have to be taken back{}\n\nThey landed as {commit}. A plain revert conflicts with \
         later work, or breaks a test. Run git revert --mainline 1 {commit}, resolve the conflicts, and make the later \
         work do without {of}. If it cannot, remove none of it, and report blocked.",
        because(revert)
    );
    TaskSpec {
        title: format!("Revert \"{}\"", commit_subject(&task.spec.title)),
        brief,
        criteria: vec![format!("The changes of task {of} are gone"), "All later work is kept, and still works".into()],
        role: "builder".into(),
        guidance: "Change no more than the revert needs.".into(),
        personality: "careful".into(),
        ..TaskSpec::default()
    }
}

/// Why the host's own revert has not landed, and the ways on from there.
pub(crate) fn revert_stopped(team: &Team, task: &Task, merge: Option<&Merge>, checks: &[Check]) -> String {
    let (id, destination) = (&task.spec.id, &team.config.place.destination);
    let Some(Revert { of, commit, .. }) = task.reverts() else { return String::new() };
    let fault = match merge {
        Some(Merge::Conflicts(files)) => format!("the revert conflicts with later changes in {}", listed(files)),
        Some(Merge::Gone) => {
            return format!(
                "{destination} is unchanged: {commit:.10} is gone, or is not a commit that landed just {of}. Revert its \
                 work with git, and run `nightcrew task cancel {id}`."
            );
        }
        _ => format!("the revert fails a test:\n{}", red_checks(checks)),
    };
    let through_the_seat = match team.seat() {
        Seat::Agent => ", which the owner asks the Orchestrator for with `nightcrew send orchestrator TEXT`",
        _ => "",
    };
    format!(
        "{destination} is unchanged, since {fault}{}\nRevert the later work first, and then run `nightcrew task revert {of}` \
         again. Or have a Worker resolve it: `nightcrew task dispatch {id}`{through_the_seat}. \
         Or keep {of}: `nightcrew task cancel {id}`.",
        dependents(team, of).map(|names| format!("\nThese tasks need {of}: {names}.")).unwrap_or_default()
    )
}

/// What a revert that has landed did to its task.
pub(crate) fn reverted(revert: &Task) -> String {
    let how = match revert.landing() {
        Some((commit, _)) => format!("as {commit:.10}"),
        None => "without a commit, since its changes were gone".into(),
    };
    format!("reverted {how}{}", revert.reverts().map(because).unwrap_or_default())
}

pub(crate) fn reverted_with_dependents(team: &Team, revert: &Task) -> String {
    let names = revert.reverts().and_then(|revert| dependents(team, &revert.of));
    reverted(revert) + &names.map(|names| format!("; these tasks needed it: {names}")).unwrap_or_default()
}

fn dependents(team: &Team, id: &TaskId) -> Option<String> {
    let name = |task: &&Task| match task.is_merged() {
        true => format!("{} (landed)", task.spec.id),
        false => format!("{} ({})", task.spec.id, task.status.kind()),
    };
    let tasks = team.dependents_of(id);
    (!tasks.is_empty()).then(|| listed(tasks.iter().map(name)))
}

/// For the Orchestrator, about the unfinished tasks that needed a reverted one.
pub(crate) fn needs_a_reverted_task(id: &TaskId, reverted: &str, open: &[TaskId]) -> String {
    format!(
        "The owner has taken task {id} back. It is {reverted}\n\nDo not bring its work back unasked. Decide about {}: \
         `nightcrew task edit ID --needs` for one that can do without it, or else `nightcrew task cancel ID`.",
        listed(open)
    )
}
