//! Settling a task without a reviewed result: complete, block and cancel.

use crate::{
    api::EventKind,
    ids::TaskId,
    limits::require_text,
    refusal::Refusal,
    rules::{
        landing,
        preconditions::{require_free_to_move, wrong_status},
        step::{Answer, Step},
        tasks,
        tasks::Transition,
    },
    state::{Author, Landing, Status, Wanted},
};

pub(super) fn complete(step: &mut Step, id: TaskId, note: String) -> Result<Answer, Refusal> {
    require_text("result note", &note, "`nightcrew task complete ID --note TEXT`")?;
    let task = &step.team.tasks[&id];
    if !matches!(task.status, Status::Pending | Status::InProgress | Status::Blocked { .. } | Status::Failed { .. }) {
        return Err(wrong_status(
            task,
            "completed",
            &format!("A result in review takes `nightcrew task accept {id}`."),
        ));
    }
    require_free_to_move(step, task)?;
    let detail = format!("completed by the Orchestrator: {note}");
    let landing = if task.lane.is_some() { Landing::Unreviewed { note } } else { Landing::Nothing { note } };
    let status = Status::Done { landing, overridden: None };
    tasks::transition(step, &id, Transition::to(status, EventKind::TaskCompleted, detail));
    tasks::finish_attempt(step, &id, Wanted::Closed);
    Ok(Answer::Task(id))
}

pub(super) fn block(step: &mut Step, id: TaskId, reason: String) -> Result<Answer, Refusal> {
    require_text("reason", &reason, "`nightcrew task block ID --reason TEXT`")?;
    let task = &step.team.tasks[&id];
    if matches!(task.status, Status::Done { .. } | Status::Cancelled | Status::InReview { .. }) {
        return Err(wrong_status(
            task,
            "blocked",
            &format!("A result in review takes `nightcrew task hold {id} --reason TEXT`."),
        ));
    }
    let detail = format!("blocked: {reason}");
    tasks::transition(step, &id, Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail));
    tasks::finish_attempt(step, &id, Wanted::Closed);
    Ok(Answer::Task(id))
}

pub fn cancel(step: &mut Step, id: TaskId, by: &Author) -> Result<Answer, Refusal> {
    let task = &step.team.tasks[&id];
    if task.is_final() {
        return Err(wrong_status(task, "cancelled", "See `nightcrew plan show`."));
    }
    if landing::defer_cancel(step, &id, by) {
        return Ok(Answer::Task(id));
    }
    landing::leave_queue(step, &id)?;
    tasks::transition(
        step,
        &id,
        Transition::to(Status::Cancelled, EventKind::TaskCancelled, format!("cancelled by {by}")),
    );
    tasks::finish_attempt(step, &id, Wanted::Closed);
    Ok(Answer::Task(id))
}

/// Cancels the tasks whose cancel had to wait for their wave's fast-forward, unless that has landed them.
pub fn finish_cancels(step: &mut Step) {
    for (id, by) in landing::take_deferred_cancels(step) {
        if step.team.tasks.current().get(&id).is_some_and(|task| !task.is_final()) {
            cancel(step, id, &by).expect("the task is not final, and its wave is not moving the destination");
        }
    }
}
