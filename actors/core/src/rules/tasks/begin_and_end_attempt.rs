//! Beginning and ending an attempt: one Worker's time on a task.

use super::{
    KEY,
    lane_actions::give_run_branches_a_lane,
    transitions::{Transition, former_obstacle, transition},
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    rules::{step::Step, tabs},
    state::{Acknowledgement, Attempt, Author, Effect, Lane, LaneAction, Phase, Record, Status, Task, Wanted},
};

pub(super) fn begin_attempt(step: &mut Step, id: &TaskId, worker: TabId) {
    let (path, branch) = (super::dispatch::folder_of(step, id), step.team.config.lane_branch(id));
    let accepted_run = Some(&step.team.tasks[id]).filter(|task| task.is_acceptance()).and_then(Task::run_number);
    give_run_branches_a_lane(step, |run| Some(run) == accepted_run);
    let number = step.next_number();
    tabs::assign(step, worker, id, step.team.tasks[id].attempts + 1);
    let task = &mut step.team.tasks_mut(KEY)[id];
    task.attempts += 1;

    match &mut task.in_place {
        Some(in_place) => in_place.base = None,
        None => drop(task.lane.get_or_insert(Lane::new(path, branch, number))),
    }
    task.attempt = Some(Attempt {
        number: task.attempts,
        worker,
        started_at: step.now,
        phase: Phase::Preparing,
        acknowledgement: Acknowledgement::Awaited { since: None },
        skills: Vec::new(),
        files: Vec::new(),
        edits: Vec::new(),
        carried: None,
        report_retries: 0,
        gate_retries: 0,
        watch: Default::default(),
        review: None,
    });
    let task = &step.team.tasks[id];
    let place = if task.in_place.is_some() { " in canonical" } else { "" };
    let detail = format!("dispatched to {}{place}{}", step.team.tabs[&worker].name, former_obstacle(task));
    transition(step, id, Transition::to(Status::InProgress, EventKind::TaskDispatched, detail));
}

/// A pair's challenger starts a task itself. There is no attempt row, since it has neither a Worker nor a lane.
pub fn begin_in_pair(step: &mut Step, id: &TaskId) {
    step.team.tasks_mut(KEY)[id].attempts = 1;
    transition(step, id, Transition::to(Status::InProgress, EventKind::TaskDispatched, "started by the challenger"));
}

/// Puts the attempt back to work, with its budgets for corrections renewed.
pub(super) fn resume_work(step: &mut Step, id: &TaskId) {
    if let Some(attempt) = &mut step.team.tasks_mut(KEY)[id].attempt {
        attempt.phase = Phase::Working(None);
        (attempt.report_retries, attempt.gate_retries) = (0, 0);
    }
}

pub(super) fn set_phase(step: &mut Step, id: &TaskId, phase: Phase) {
    if let Some(attempt) = &mut step.team.tasks_mut(KEY)[id].attempt {
        (attempt.phase, attempt.review) = (phase, None);
    }
}

/// Ends the open attempt, if there is one. `wanted` says what becomes of its Worker.
pub fn finish_attempt(step: &mut Step, id: &TaskId, wanted: Wanted) {
    let former = step.team.former_worker(id).map(|tab| tab.id);
    if let Some(worker) = end_attempt(step, id).or(former) {
        tabs::dismiss(step, worker, wanted);
    }
}

/// Ends the attempt and returns its Worker, whose tab is left as it is.
pub(super) fn end_attempt(step: &mut Step, id: &TaskId) -> Option<TabId> {
    let attempt = step.team.tasks_mut(KEY)[id].attempt.take()?;
    step.abandon_effects(|effect| {
        effect.is_for_lane(id)
            && !matches!(effect, Effect::Lane { action: LaneAction::Remove { .. } | LaneAction::Recall { .. }, .. })
    });
    let worker = attempt.worker;
    step.record(Record::Attempt { task: id.clone(), attempt, ended_at: step.now });
    Some(worker)
}

/// The Worker's tab is being closed on request. A task in progress becomes pending or blocked, and keeps its lane.
pub fn take_from_worker(step: &mut Step, worker: TabId, by: &Author) {
    let Some(task) = step.team.task_held_by(&step.team.tabs[&worker]) else { return };
    let (id, detail) = (task.spec.id.clone(), format!("its Worker was closed by {by}"));
    if task.status == Status::InProgress {
        // The host starts these tasks itself, and would start a pending one again at once.
        let change = match step.team.is_run_by_rules(task) || !task.is_planned() {
            true => Transition::to(Status::Blocked { reason: detail.clone() }, EventKind::TaskBlocked, detail),
            false => Transition::to(Status::Pending, EventKind::TaskReleased, detail),
        };
        transition(step, &id, change);
    }
    finish_attempt(step, &id, Wanted::Closed);
}
