//! Merging a commit from the forge into the Team's branch.
//!
//! Like a revert, this is a task beside the plan that begins as accepted, and that the host makes and tests in the stage.
//! If that conflicts or is red, a Worker makes the merge.

use crate::{
    api::EventKind,
    ids::TaskId,
    input::Merge,
    prompts,
    rules::{
        step::Step,
        tasks::{self, Transition},
    },
    state::{Author, Check, Landing, Status, TaskOrigin, TaskSpec},
    text::listed,
};

/// `what` names the commit for a person.
pub fn start_merge(step: &mut Step, commit: &str, what: &str) {
    // The dot keeps these ids apart from a plan's.
    let id = (1..).map(|number| format!("merge.{number}")).find(|id| step.team.find_task(id).is_none());
    let id = TaskId(id.expect("the numbers do not end"));
    tasks::create(
        step,
        TaskSpec { id: id.clone(), ..prompts::merge_task(commit, what) },
        TaskOrigin::Merge(commit.to_owned()),
    );
    let status = Status::Done { landing: Landing::Accepted { commit: commit.to_owned() }, overridden: None };
    tasks::transition(
        step,
        &id,
        Transition::to(status, EventKind::PullRequestNews, format!("merging {what}, at {commit:.10}")),
    );
}

/// A pending task beside the plan gets its Worker from the host. Under the rules, the owner is asked first.
pub(super) fn leave_to_a_worker(step: &mut Step, id: &TaskId, merge: Option<&Merge>, checks: &[Check]) {
    let fault = match merge {
        Some(Merge::Conflicts(files)) => format!("conflicts in {}", listed(files)),
        Some(Merge::Gone) => "lacks its commit, which git has pruned".into(),
        _ => format!("fails a test:\n{}", prompts::red_checks(checks)),
    };
    let reason = format!("the host's own merge {fault}");
    let _ = tasks::keep_note(step, id, &Author::Host, Some(reason.clone()));
    let change = match step.team.is_run_by_rules(&step.team.tasks[id]) {
        true => {
            let reason = format!("{}: {reason}\nA retry starts a Worker on it.", step.team.tasks[id].spec.title);
            Transition::to(
                Status::Blocked { reason: reason.clone() },
                EventKind::TaskBlocked,
                format!("blocked: {reason}"),
            )
        }
        false => Transition::to(Status::Pending, EventKind::TaskReleased, "a Worker has to make the merge"),
    };
    tasks::transition(step, id, change);
}
