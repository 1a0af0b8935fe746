//! Taking a landed task back.
//!
//! A revert is a task beside the plan. It begins as accepted, and the host makes its commit in the stage, so it needs no
//! lane and no agent. If that conflicts or is red, the task is blocked. A Worker can then be started on it, and from
//! there on it is reviewed and landed like any other.

use super::{
    KEY,
    queue::{may_join_a_wave, queue_waves},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::Merge,
    prompts,
    rules::{
        messages,
        step::Step,
        tasks::{self, Transition},
    },
    state::{Author, Check, Landing, MessageKind, Revert, Status, TaskOrigin, TaskSpec},
};

/// Begins the id of each revert. The dot keeps these ids apart from a plan's.
const PREFIX: &str = "revert.";

/// Has the host revert a task that has landed. If its last try was stopped, that task is used again.
pub fn start_revert(step: &mut Step, of: &TaskId, by: Author, reason: Option<String>) {
    let earlier = step.team.revert_of(&step.team.tasks[of]);
    let reason = reason.or_else(|| earlier?.reverts()?.reason.clone());
    let id = earlier.map_or_else(|| free_id(step, of), |task| task.spec.id.clone());
    let Some(revert) = add_revert(step, &id, of, by, reason) else { return };
    let detail = prompts::revert_asked(&revert);
    let status = Status::Done { landing: Landing::Accepted { commit: revert.commit }, overridden: None };
    tasks::transition(step, &id, Transition::to(status, EventKind::PlanEdited, detail));
}

fn free_id(step: &Step, of: &TaskId) -> TaskId {
    let later = (2..).map(|number| format!("{PREFIX}{of}.{number}"));
    let mut ids = [format!("{PREFIX}{of}")].into_iter().chain(later);
    TaskId(ids.find(|id| step.team.find_task(id).is_none()).expect("the numbers do not end"))
}

/// Writes the task `id`, in place of any that has this id. Does nothing unless `of` has landed.
fn add_revert(step: &mut Step, id: &TaskId, of: &TaskId, by: Author, reason: Option<String>) -> Option<Revert> {
    let task = step.team.tasks.get(of)?;
    let (commit, number) = task.landing()?;
    let revert = Revert { of: of.clone(), commit: commit.to_owned(), number, by, reason };
    let spec = TaskSpec { id: id.clone(), ..prompts::revert_task(task, &revert) };
    tasks::create(step, spec, TaskOrigin::Revert(revert.clone()));
    *step.team.reverted_by_mut(KEY, of) = Some(id.clone());
    Some(revert)
}

/// A task that a backup of the store lacks has landed. If its id is that of a revert, the task is written again, so
/// that what it took back does not count as present.
pub fn record_found_revert(step: &mut Step, id: &TaskId) {
    let Some(rest) = id.0.strip_prefix(PREFIX) else { return };
    let without_number = rest.rsplit_once('.').map(|(of, _)| of);
    let mut names = [rest].into_iter().chain(without_number).map(|name| TaskId(name.to_owned()));
    if let Some(of) = names.find(|of| step.team.tasks.get(of).is_some()) {
        add_revert(step, id, &of, Author::Host, None);
    }
}

/// Queues the reverts and merges that the host makes, whoever has the seat. A close takes them out of the queue.
pub fn queue_reverts(step: &mut Step) {
    let mut due = step.team.tasks.current().keys_where(|task| task.is_made_by_host() && !task.is_held_up());
    due.retain(|id| may_join_a_wave(step, id));
    queue_waves(step, due);
}

/// The host's revert conflicts or is red. Resolving that can take other tasks' work away, so no Worker starts unasked.
pub(super) fn stop_revert(step: &mut Step, id: &TaskId, merge: Option<&Merge>, checks: &[Check]) {
    let reason = prompts::revert_stopped(&step.team, &step.team.tasks[id], merge, checks);
    let detail = format!("blocked: {reason}");
    tasks::transition(
        step,
        id,
        Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail).with_notice(),
    );
}

/// If the task that has just landed is a revert, notes that on the task that it took back. The Orchestrator is told
/// only if it has something to do about it and has not asked for it.
pub fn announce_revert(step: &mut Step, id: &TaskId) {
    let Some(Revert { of, by, .. }) = step.team.tasks[id].reverts().cloned() else { return };
    // The tasks of a Blueprint's run are deleted when its next run starts.
    if step.team.tasks.get(&of).is_none() {
        return;
    }
    let text = prompts::reverted_with_dependents(&step.team, &step.team.tasks[id]);
    tasks::add_note(step, &of, EventKind::TaskReverted, &text);
    let open = step.team.dependents_of(&of).into_iter().filter(|task| !task.is_final());
    let open: Vec<TaskId> = open.map(|task| task.spec.id.clone()).collect();
    if by == Author::Owner && !open.is_empty() {
        let text = prompts::needs_a_reverted_task(&of, &text, &open);
        messages::tell_seat(step, Author::Host, MessageKind::Plan, None, text);
    }
}
