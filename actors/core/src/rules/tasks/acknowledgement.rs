//! A Worker's acknowledgement: its provider's evidence that it took the turn with the brief.
//!
//! A report counts as one too. If neither comes within `timeouts.acknowledge`, the Orchestrator is told.

use super::KEY;
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    prompts,
    rules::{messages, step::Step},
    state::{Acknowledgement, Author, Message, MessageKind, Status},
};

/// Starts the wait for confirmation, if a brief is among the messages that have gone to a provider.
pub fn await_confirmation(step: &mut Step, sent: &[Message]) {
    if let Some(task) =
        sent.iter().find(|message| message.kind == MessageKind::Brief).and_then(|brief| brief.task.as_ref())
    {
        acknowledge(step, task, Acknowledgement::Awaited { since: Some(step.awake) });
    }
}

/// Time without a link to the Worker's peer does not count against `timeouts.acknowledge`.
pub fn restart_confirmation_wait(step: &mut Step, worker: TabId) {
    let Some(task) = step.team.task_held_by(&step.team.tabs[&worker]) else { return };
    if task
        .attempt
        .as_ref()
        .is_some_and(|attempt| matches!(attempt.acknowledgement, Acknowledgement::Awaited { since: Some(_) }))
    {
        acknowledge(step, &task.spec.id.clone(), Acknowledgement::Awaited { since: Some(step.awake) });
    }
}

pub fn acknowledge(step: &mut Step, id: &TaskId, state: Acknowledgement) {
    let Some(attempt) = &mut step.team.tasks_mut(KEY)[id].attempt else { return };
    if attempt.acknowledgement != Acknowledgement::Given {
        attempt.acknowledgement = state;
        if state == Acknowledgement::Given {
            step.task_event(id, EventKind::TaskAcknowledged, "the Worker has its brief");
        }
    }
}

/// Tells the Orchestrator of a brief that was not confirmed in time. The task stays with its Worker.
pub fn flag_unconfirmed_briefs(step: &mut Step) {
    let limit = step.team.config.settings.timeouts.acknowledge;
    for id in step.team.tasks.current().keys_where(|task| task.status == Status::InProgress) {
        let Some(attempt) = &step.team.tasks[&id].attempt else { continue };
        let (Acknowledgement::Awaited { since: Some(since) }, worker) = (attempt.acknowledgement, attempt.worker)
        else {
            continue;
        };
        if step.team.tabs[&worker].live().is_some()
            && !step.team.is_cut_off(&step.team.tabs[&worker])
            && step.due_or_schedule(limit.after(since))
        {
            acknowledge(step, &id, Acknowledgement::Overdue);
            step.task_event(&id, EventKind::TaskUnconfirmed, format!("the brief is unconfirmed after {limit}"));
            let text = prompts::unconfirmed(&id, &step.team.tabs[&worker].name, limit);
            messages::tell_seat(step, Author::Host, MessageKind::Unconfirmed, Some(id), text);
        }
    }
}
