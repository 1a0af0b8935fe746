//! Giving a task to another Worker, which has to be live and free.

use super::{
    begin_and_end_attempt::finish_attempt, dispatch::require_startable, lost_workers::grant_retry,
    respawn::move_into_lane, toolless_replies::require_editable_files,
};
use crate::{
    ids::TaskId,
    refusal::{Code, Refusal},
    rules::{
        preconditions::{require_approved, wrong_status},
        step::{Answer, Step},
        tabs,
    },
    state::{Activity, Author, Role, Status, Wanted},
};

/// Gives the task to a Worker that is free. It counts as unconfirmed until that Worker has taken the brief.
pub fn reassign(step: &mut Step, id: TaskId, by: &Author, name: &str) -> Result<Answer, Refusal> {
    let tab = step.team.open_agent_named(name)?;
    let task = &step.team.tasks[&id];
    if tab.remote.is_some() || (task.spec.peer.is_some() && step.team.peer_for(&task.spec).is_some()) {
        return Err(Code::NotOnAPeer.because(
            "A task is not reassigned to or from a peer.",
            format!("For a new Worker: `nightcrew task dispatch {id}`."),
        ));
    }
    if !task.is_planned() || task.spec.run.is_some() || step.team.lacks_go(task) {
        return Err(wrong_status(
            task,
            "given to a Worker",
            &format!("It is no agent task of the plan's, or lacks its GO. See `nightcrew task show {id}`."),
        ));
    }
    let fresh = format!("For a new Worker: `nightcrew task respawn {id}`.");
    if tab.role != Role::Worker {
        return Err(Code::NotWorker.because(format!("{} is no Worker.", tab.name), fresh));
    }
    if !tab.live().is_some_and(|launch| launch.was_ready && launch.activity != Activity::Unknown) {
        return Err(Code::WorkerNotLive.because(format!("{} is not known to be alive.", tab.name), fresh));
    }
    let former = step.team.task_held_by(tab);
    if tab.is_in_a_turn()
        || former.is_some_and(|task| matches!(task.status, Status::InProgress | Status::InReview { .. }))
    {
        return Err(Code::WorkerBusy.because(format!("{} is not finished with its own task.", tab.name), fresh));
    }
    let (worker, former) = (tab.id, former.map(|task| task.spec.id.clone()));
    require_editable_files(step, &id, step.team.provider_of(tab))?;
    let task = &step.team.tasks[&id];
    if let Some(holder) =
        task.attempt.as_ref().map(|attempt| &step.team.tabs[&attempt.worker]).filter(|tab| tab.is_in_a_turn())
    {
        let reason = format!("{} is still in a turn in the lane of {id}.", holder.name);
        return Err(
            Code::WorkerBusy.because(reason, format!("End it first: `nightcrew tab close {} --yes`.", holder.name))
        );
    }
    if task.status == Status::InProgress {
        require_approved(step)?;
    } else {
        require_startable(step, &id)?;
    }
    grant_retry(step, &id, by)?;
    if let Some(former) = former {
        finish_attempt(step, &former, Wanted::Running);
    }
    super::builders::pass_lane_to(step, worker, &id)?;
    tabs::unassign(step, worker);
    finish_attempt(step, &id, Wanted::Closed);
    move_into_lane(step, &id, worker);
    Ok(Answer::Task(id))
}
