//! What a task's lane and attempt need when their Worker's pod comes, goes or is lost.

use super::{
    KEY, begin_and_end_attempt::set_phase, boundaries::request_boundary_check, command_tasks::block_rerun_after_go,
    lane_actions::start_in_lane,
};
use crate::{
    ids::TaskId,
    prompts,
    rules::{messages, peers, step::Step},
    state::{Acknowledgement, Author, Effect, LaneAction, MessageKind, Phase, Status, Tab, Task, pool_and_pod},
};

/// The attempt's Worker, if it runs in the pods of a pool that still exists.
fn worker_in_pods<'a>(step: &'a Step, task: &Task) -> Option<&'a Tab> {
    let worker = &step.team.tabs[&task.attempt.as_ref()?.worker];
    worker.pod().is_some_and(|pod| step.team.knows_peer(&pod.pool)).then_some(worker)
}

pub(super) fn is_in_pods(step: &Step, task: &Task) -> bool {
    worker_in_pods(step, task).is_some()
}

/// The seat that has a copy of the lane, although the task's Worker no longer uses that pod.
pub(super) fn seat_to_leave<'a>(step: &Step, task: &'a Task) -> Option<&'a str> {
    let seat = task.lane.as_ref()?.peer.as_deref().filter(|peer| pool_and_pod(peer).is_some())?;
    (!worker_in_pods(step, task).is_some_and(|worker| worker.is_on(seat) && !worker.lacks_its_pod())).then_some(seat)
}

pub(super) fn waits_for_a_pod(step: &Step, task: &Task) -> bool {
    let is_placed = || task.lane.as_ref().is_some_and(|lane| lane.peer == peers::peer_of_attempt(step, &task.spec.id));
    worker_in_pods(step, task).is_some_and(|worker| match task.phase() {
        _ if worker.lacks_its_pod() => true,
        Some(Phase::Preparing) => task.awaits_a_retry(),
        _ => !is_placed(),
    })
}

/// Has the lane copied to the pod that its Worker has now. A lane that is being prepared goes there anyway.
pub fn send_lane_to_pod(step: &mut Step, id: &TaskId) {
    let (task, seat) = (&step.team.tasks[id], peers::peer_of_attempt(step, id));
    let is_elsewhere = seat.is_some() && task.lane.as_ref().is_some_and(|lane| lane.peer.is_none());
    if is_elsewhere && task.phase() != Some(&Phase::Preparing) && !step.team.has_effect(|effect| effect.is_for_lane(id))
    {
        step.team.tasks_mut(KEY)[id].lane.iter_mut().for_each(|lane| lane.peer.clone_from(&seat));
        request_boundary_check(step, id);
    }
}

pub fn fetch_work_so_far(step: &mut Step, id: &TaskId) {
    if !step.team.has_effect(|effect| effect.is_for_lane(id)) {
        start_in_lane(step, id, LaneAction::Fetch);
    }
}

/// The lanes here are all that is left of the copies in that pod. What was being done with them begins again.
pub fn forget_copies_in(step: &mut Step, seat: &str) {
    step.abandon_effects(|effect| match effect {
        // The core still needs the ends of these two, which come as soon as the seat is given up.
        Effect::Lane { action: LaneAction::Recall { .. } | LaneAction::Inspect { .. }, .. } => false,
        Effect::Lane { peer, .. } => peer.as_deref() == Some(seat),
        _ => false,
    });
    let is_there = |task: &Task| task.lane.as_ref().is_some_and(|lane| lane.peer.as_deref() == Some(seat));
    for id in step.team.tasks.current().keys_where(is_there) {
        step.team.tasks_mut(KEY)[&id].lane.iter_mut().for_each(|lane| lane.peer = None);
    }
}

/// The Worker ran in a pod that is lost. A report is void if its work had not come home.
pub fn go_on_from_home(step: &mut Step, id: &TaskId, why: &str) {
    let task = &step.team.tasks[id];
    let Some(attempt) = task.attempt.as_ref().filter(|_| task.status == Status::InProgress) else { return };
    let has_lost_work = match attempt.phase {
        Phase::Working(_) => attempt.acknowledgement == Acknowledgement::Given,
        Phase::Checking(_) => attempt.watch.is_due,
        Phase::Preparing | Phase::Handed { .. } => false,
    };
    let (worker, is_a_command) = (attempt.worker, task.spec.run.is_some());
    if !has_lost_work || block_rerun_after_go(step, worker) {
        return;
    }
    if is_a_command {
        set_phase(step, id, Phase::Preparing);
        let task = &mut step.team.tasks_mut(KEY)[id];
        task.checks.clear();
        task.attempt.iter_mut().for_each(|attempt| attempt.acknowledgement = Acknowledgement::Awaited { since: None });
        return;
    }
    set_phase(step, id, Phase::Working(None));
    let text = prompts::pod_was_lost(id, why);
    if !step.team.queued_for(worker).any(|message| message.text == text) {
        messages::queue(step, Author::Host, worker, MessageKind::Resume, Some(id.clone()), text);
    }
}
