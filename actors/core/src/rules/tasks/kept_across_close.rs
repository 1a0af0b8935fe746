//! What a Team's close and restore do to its tasks.

use super::{
    KEY,
    begin_and_end_attempt::end_attempt,
    command_tasks::CUT_SHORT,
    transitions::{Transition, block_by_host, transition},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    rules::step::Step,
    state::{Cleanup, Status, TaskOrigin},
};

/// Ends the task's attempt. A result in review keeps its evidence, and can be judged after a restore.
pub fn release_for_close(step: &mut Step, id: &TaskId) {
    super::builders::release_builder(step, id);
    let task = &step.team.tasks[id];
    if task.status == Status::InProgress && task.spec.run.is_some() && task.spec.go.is_some() {
        block_by_host(step, id, CUT_SHORT.into());
    } else if task.status == Status::InProgress {
        let claim = task.open_claim().map(|claim| format!(", and its report was never checked: {}", claim.summary));
        let detail = format!("its Worker was killed by a forced close{}", claim.unwrap_or_default());
        transition(step, id, Transition::to(Status::Pending, EventKind::TaskReleased, detail));
    }
    end_attempt(step, id);
}

/// What is left of a lane when its Team is restored.
#[derive(Clone, Copy, Debug)]
pub struct LaneOnDisk {
    pub has_folder: bool,
    pub has_branch: bool,
}

pub enum RestoredLane {
    AsItWas,
    /// The folder is gone, but the branch remains. Holds a warning for the owner.
    BranchOnly(String),
    /// The folder and the branch are gone, and the task has no lane any more. The text names the lane.
    Lost(String),
}

pub fn restore_lane(step: &mut Step, id: &TaskId, traces: Option<LaneOnDisk>) -> RestoredLane {
    let LaneOnDisk { has_folder, has_branch } = traces.unwrap_or(LaneOnDisk { has_folder: true, has_branch: true });
    let task = &mut step.team.tasks_mut(KEY)[id];
    let (is_final, Some(lane)) = (task.is_final(), task.lane.as_mut()) else { return RestoredLane::AsItWas };
    let had_folder = lane.cleanup != Some(Cleanup::BranchOnly);
    // A run's branch is not a lane until the run's acceptance starts.
    if task.status == Status::Pending
        && !had_folder
        && matches!(task.origin, TaskOrigin::Run { is_acceptance: true, .. })
    {
        task.lane = None;
        return RestoredLane::AsItWas;
    }
    lane.cleanup = lane.cleanup.take().filter(|_| is_final);
    if has_folder || (has_branch && !had_folder) {
        return RestoredLane::AsItWas;
    }
    let gone = format!("The lane of {id}, {}, was deleted, moved or broken", lane.path.display());
    if has_branch {
        lane.cleanup = is_final.then_some(Cleanup::BranchOnly);
        return RestoredLane::BranchOnly(format!("{gone}. Its commits are still on the branch {}.", lane.branch));
    }
    task.lane = None;
    step.task_event(id, EventKind::LaneRemoved, "lane deleted by hand");
    RestoredLane::Lost(gone)
}
