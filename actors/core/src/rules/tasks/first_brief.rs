//! Sending a Worker its brief, once its lane is ready.

use super::{KEY, holdups::baseline_for};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::Prepared,
    prompts,
    rules::{messages, step::Step},
    state::{Acknowledgement, Author, InPlace, MessageKind, Phase},
};

/// The lane is ready. Sends the brief, unless the Worker has it already.
pub(super) fn send_brief(
    step: &mut Step,
    id: &TaskId,
    was_set_up: bool,
    Prepared { base, skills, files, canonical }: Prepared,
) {
    let baseline = baseline_for(step, id, &base);
    let is_in_pods = super::in_pods::is_in_pods(step, &step.team.tasks[id]);
    let task = &mut step.team.tasks_mut(KEY)[id];
    let Some(attempt) = &mut task.attempt else { return };
    task.holdup.take_if(|_| is_in_pods);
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
