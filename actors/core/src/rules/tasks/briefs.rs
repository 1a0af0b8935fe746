//! Sending a Worker its brief, and waiting for its provider to confirm it.

use super::KEY;
use super::holdups::baseline_for;
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    input::Prepared,
    prompts,
    rules::{messages, step::Step},
    state::{Acknowledgement, Author, InPlace, Message, MessageKind, Phase, Status},
};

/// The lane is ready. Sends the brief, unless the Worker has it already.
pub(super) fn send_brief(
    step: &mut Step,
    id: &TaskId,
    was_set_up: bool,
    Prepared { base, skills, files, canonical }: Prepared,
) {
    let baseline = baseline_for(step, id, &base);
    let task = &mut step.team.tasks_mut(KEY)[id];
    let Some(attempt) = &mut task.attempt else { return };
    let text = match (&mut task.lane, &mut task.in_place) {
        (Some(lane), _) => {
            lane.base = lane.base.take().filter(|_| !was_set_up).or(Some(base));
            lane.baseline = lane.baseline.take().filter(|_| !was_set_up).or(Some(baseline));
            format!("lane ready at {}", lane.path.display())
        }
        (None, Some(InPlace { base: own })) => format!("canonical is ready at {:.10}", own.get_or_insert(base)),
        (None, None) => return,
    };
    (attempt.phase, attempt.skills, attempt.files) = (Phase::Working(attempt.carried.take()), skills, files);
    if attempt.acknowledgement != Acknowledgement::Given {
        attempt.watch.canonical = canonical;
    }
    let worker = attempt.worker;
    let has_brief = attempt.acknowledgement == Acknowledgement::Given
        || step
            .team
            .queued_for(worker)
            .any(|message| message.kind == MessageKind::Brief && message.task.as_ref() == Some(id));
    step.task_event(id, EventKind::LaneReady, text);
    if has_brief {
        return;
    }
    let brief = prompts::brief(&step.team, &step.team.tasks[id]);
    messages::queue(step, Author::Host, worker, MessageKind::Brief, Some(id.clone()), brief);
}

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
