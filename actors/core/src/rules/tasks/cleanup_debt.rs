//! Removing a lane. One that may hold work is kept, and listed as cleanup debt.

use super::{
    KEY,
    lane_actions::start_in_lane,
    transitions::{Transition, add_note, transition},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::{HostFailure, PeerFailure, Removal},
    prompts,
    rules::{
        messages, notices,
        step::{Signal, Step},
    },
    state::{Author, Cleanup, Effect, Landing, LaneAction, MessageKind, Status, Subject, Task},
};

/// A lane with a copy on a peer is fetched back from there first.
pub(super) fn removal_action(step: &Step, id: &TaskId) -> LaneAction {
    let task = &step.team.tasks[id];
    if task.lane.as_ref().is_some_and(|lane| lane.peer.is_some()) {
        LaneAction::Recall { then_remove: true }
    } else {
        task.lane_removal(&step.team)
    }
}

pub fn remove_lane(step: &mut Step, id: &TaskId) {
    if step.team.awaits_its_warm_lane(&step.team.tasks[id]) {
        super::lane_paths::move_to_own_path(step, id);
    }
    if !step.team.has_effect(|effect| effect.is_for_lane(id)) {
        start_in_lane(step, id, removal_action(step, id));
    }
}

/// `lane clean`: tries again to remove every lane that was kept.
pub fn clean_lanes(step: &mut Step, checkout: bool) {
    if checkout && step.team.is_at_rest() {
        step.start_effect(Effect::RemoveCanonical);
    }
    let is_kept = |task: &Task| task.lane.as_ref().is_some_and(|lane| lane.cleanup.is_some());
    step.team.tasks.current().keys_where(is_kept).iter().for_each(|id| remove_lane(step, id));
}

pub(super) fn removal_ended(step: &mut Step, id: &TaskId, removal: Removal) {
    match removal {
        Removal::Removed => forget_lane(step, id),
        Removal::BranchKept => keep_lane(step, id, Cleanup::BranchOnly),
        Removal::Retained { reason, bytes } => keep_lane(step, id, Cleanup::Debt { reason, bytes }),
        Removal::Failed(HostFailure(reason)) => keep_lane(step, id, Cleanup::Debt { reason, bytes: 0 }),
    }
}

/// Drops a removed lane. If its task was completed without review, the removal proves that there was nothing to land.
fn forget_lane(step: &mut Step, id: &TaskId) {
    step.team.tasks_mut(KEY)[id].lane = None;
    step.task_event(id, EventKind::LaneRemoved, "lane removed");
    if let Status::Done { landing: Landing::Unreviewed { note }, overridden } = step.team.tasks[id].status.clone()
        && (!step.team.plan.state.has_ended() || !step.team.tasks[id].is_planned())
    {
        let status = Status::Done { landing: Landing::Nothing { note }, overridden };
        transition(step, id, Transition::to(status, EventKind::TaskCompleted, "its lane held nothing to land"));
        step.signal(Signal::NothingToLand(id.clone()));
    }
}

fn keep_lane(step: &mut Step, id: &TaskId, cleanup: Cleanup) {
    let text = match &cleanup {
        Cleanup::BranchOnly => "worktree removed; its unmerged branch is kept".to_owned(),
        Cleanup::Debt { reason, .. } => format!("lane kept: {reason}"),
    };
    let is_news =
        step.team.tasks_mut(KEY)[id].lane.as_mut().is_some_and(|lane| lane.cleanup.replace(cleanup).is_none());
    step.task_event(id, EventKind::LaneRetained, &text);
    if is_news && matches!(step.team.tasks[id].status, Status::Done { landing: Landing::Unreviewed { .. }, .. }) {
        let text = format!(
            "Task {id} was completed without its Worker's work, which has not landed; {text}\n\n{}",
            prompts::board(&step.team)
        );
        messages::tell_seat(step, Author::Host, MessageKind::Landing, Some(id.clone()), text);
    }
}

/// Handles the result of fetching a lane from its peer. What could not be fetched stays there, and the owner is told.
pub(super) fn recalled(step: &mut Step, id: &TaskId, then_remove: bool, result: Result<(), PeerFailure>) {
    // A lane whose pod was lost meanwhile has no peer any more, and that loss has been told.
    let peer = step.team.tasks_mut(KEY)[id].lane.as_mut().and_then(|lane| lane.peer.take());
    // No one has worked in a lane that never became ready, and its pod is deleted anyway.
    let was_ready = step.team.tasks[id].lane.as_ref().is_some_and(|lane| lane.base.is_some());
    let peer = peer.filter(|peer| was_ready || crate::state::pool_and_pod(peer).is_none());
    if let (Err(PeerFailure(why)), Some(peer)) = (result, peer) {
        let text = match crate::state::pool_and_pod(&peer) {
            Some((_, pod)) => format!("the pod {pod} is given up with any work that had not come home: {why}"),
            None => format!(
                "the copy of its lane stays on {peer}, under guests in the state folder there, with any work since its last turn: {why}"
            ),
        };
        add_note(step, id, EventKind::LaneRetained, &text);
        notices::raise(step, Subject::Task(id.clone()), format!("Task {id}: {text}"));
    }
    if then_remove {
        start_in_lane(step, id, step.team.tasks[id].lane_removal(&step.team));
    }
}
