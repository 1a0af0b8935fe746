//! Bringing a change of the plan to a task's Worker, with no more turns than it needs.

use crate::{
    ids::{TabId, TaskId},
    rules::{messages, step::Step, tabs, tasks},
    state::{Acknowledgement, Author, MessageKind, Phase},
};

/// Returns the Worker if it gets a turn for this. One that has handed in hears of it only if it is set to work again,
/// and one that has not had its brief finds it there.
pub(super) fn tell_worker(step: &mut Step, id: &TaskId, text: String) -> Option<TabId> {
    let task = &step.team.tasks[id];
    let (attempt, tab) = (task.attempt.as_ref()?, step.team.worker_of(task)?);
    if tab.runs_a_command() || (attempt.acknowledgement != Acknowledgement::Given && tab.delivery.is_none()) {
        return None;
    }
    let (worker, can_go_on) = (tab.id, tab.live().is_some() && step.team.provider_of(tab).tools);
    match attempt.phase {
        Phase::Preparing | Phase::Working(_) if task.holdup.is_none() && !step.team.waits_on_a_question(task) => {}
        Phase::Checking(_) if task.holdup.is_none() && can_go_on => tasks::put_off_checks(step, id),
        _ => {
            tabs::tell_later(step, worker, text);
            return None;
        }
    }
    messages::queue(step, Author::Host, worker, MessageKind::Plan, Some(id.clone()), text);
    Some(worker)
}
