//! When a task's Worker hears of a change to the plan, so that it takes no more turns than it needs.

use crate::{
    ids::{TabId, TaskId},
    rules::{step::Step, tasks},
    state::{Acknowledgement, Phase},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    /// In a turn of its own, as soon as the agent is free.
    Now,
    WithNextTurn,
}

/// Returns the Worker that has to be told, and stops its gates if it is to go on. One that has handed in hears of the
/// change only if it is set to work again, and one that has not had its brief finds it there.
pub(super) fn reach_worker(step: &mut Step, id: &TaskId, is_worth_a_turn: bool) -> Option<(TabId, When)> {
    let task = &step.team.tasks[id];
    let (attempt, tab) = (task.attempt.as_ref()?, step.team.worker_of(task)?);
    if tab.runs_a_command() || (attempt.acknowledgement != Acknowledgement::Given && tab.delivery.is_none()) {
        return None;
    }
    let (worker, can_go_on) = (tab.id, tab.live().is_some() && step.team.provider_of(tab).tools);
    let is_due = is_worth_a_turn && !task.is_held_up();
    match attempt.phase {
        Phase::Preparing | Phase::Working(_) if is_due && !step.team.waits_on_a_question(task) => {}
        Phase::Checking(_) if is_due && can_go_on => tasks::put_off_checks(step, id),
        _ => return Some((worker, When::WithNextTurn)),
    }
    Some((worker, When::Now))
}
