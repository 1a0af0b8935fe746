//! A Worker that dies or gives no result. Failures are counted on the task, against `retries.restart`.

use super::{
    KEY,
    begin_and_end_attempt::set_phase,
    lane_actions::start_in_lane,
    transitions::{Transition, add_note, transition},
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    prompts,
    refusal::{Code, Refusal},
    rules::{messages, step::Step, tabs},
    state::{Author, LaneAction, MessageKind, Phase, Status},
};

/// A Worker that never got ready has done nothing, so the host restarts it. Otherwise the Orchestrator decides.
pub fn worker_died(step: &mut Step, id: TabId, was_ready: bool, account: String) {
    tabs::park(step, id);
    if let Some(parent) = step.team.tabs[&id].taskless.as_ref().map(|taskless| taskless.parent.clone()) {
        messages::tell_author(
            step,
            &parent,
            Author::Host,
            MessageKind::WorkerLost,
            None,
            format!("{account}\nIt had no task, and is closed."),
        );
        return tabs::close(step, id);
    }
    let Some(task) = step.team.task_held_by(&step.team.tabs[&id]).filter(|task| task.is_being_worked()) else {
        return;
    };
    let task = task.spec.id.clone();
    if count_failure(step, &task) {
        let reason = format!("its Workers failed {} times in a row. {account}", step.team.tasks[&task].failures);
        give_up(step, &task, id, Status::Blocked { reason: reason.clone() }, &reason);
    } else if was_ready {
        add_note(step, &task, EventKind::WorkerLost, &account);
        start_in_lane(step, &task, LaneAction::Inspect { death: account });
    } else {
        delay_launch(step, &task, id);
    }
}

/// Returns whether the task's budget is spent now.
pub(super) fn count_failure(step: &mut Step, task: &TaskId) -> bool {
    step.team.tasks_mut(KEY)[task].failures += 1;
    is_spent(step, task)
}

fn is_spent(step: &Step, task: &TaskId) -> bool {
    step.team.tasks[task].failures > step.team.config.settings.retries.restart
}

/// Sets the task aside as blocked or failed. Its attempt stays open, so that a respawn has the conversation.
pub(super) fn give_up(step: &mut Step, task: &TaskId, worker: TabId, status: Status, account: &str) {
    let (event, kind) = match status {
        Status::Failed { .. } => (EventKind::TaskFailed, MessageKind::TaskFailed),
        _ => (EventKind::TaskBlocked, MessageKind::TaskBlocked),
    };
    let text = prompts::gave_up(task, status.kind(), account, is_spent(step, task));
    let team = &step.team.config.name;
    let detail = format!("{}: {account}\nTo try again: `nightcrew task respawn {task} --team {team}`", status.kind());
    set_phase(step, task, Phase::Handed { session: step.team.tabs[&worker].session.clone(), launch: None });
    transition(step, task, Transition::to(status, event, detail).with_notice());
    messages::tell_seat(step, Author::Host, kind, Some(task.clone()), text);
}

/// The owner's request renews the task's budget. An agent's is refused once the budget is spent.
pub fn grant_retry(step: &mut Step, id: &TaskId, by: &Author) -> Result<(), Refusal> {
    if *by == Author::Owner {
        step.team.tasks_mut(KEY)[id].failures = 0;
    }
    if !is_spent(step, id) {
        return Ok(());
    }
    Err(Code::BudgetSpent.because(
        format!("The Workers of {id} failed {} times in a row.", step.team.tasks[id].failures),
        format!("Only the owner renews the budget, with `nightcrew task respawn {id}`. Go on with other tasks."),
    ))
}

pub fn renew_budgets(step: &mut Step, id: &TaskId) {
    let task = &mut step.team.tasks_mut(KEY)[id];
    (task.failures, task.bounces, task.free_bounces) = (0, 0, 0);
}

/// Delays the Worker's next launch, for longer with each failure of its task.
pub(super) fn delay_launch(step: &mut Step, task: &TaskId, worker: TabId) {
    tabs::back_off(step, worker, step.team.tasks[task].failures);
}
