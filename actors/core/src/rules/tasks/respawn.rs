//! Giving a task to a Worker that exists already: its own again (respawn), or another that is free (reassign).

use super::KEY;
use super::{
    attempts::{begin_attempt, finish_attempt, resume_work, set_phase},
    dispatch::{dispatch, folder_of, keep_note, require_startable},
    failures::{delay_launch, grant_retry},
    status::{Transition, former_obstacle, return_to_pending, transition},
    toolless_workers::require_editable_files,
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    limits,
    refusal::{Code, Refusal},
    rules::{
        messages, peers,
        preconditions::{require_agent_capacity, require_approved, wrong_status},
        step::{Answer, Step},
        tabs,
    },
    state::{Activity, Author, ClaimKind, Down, MessageKind, Phase, Role, Status, Tab, Wanted},
};

/// Starts the attempt's Worker again, in the same lane and, where the provider can, the same conversation.
pub fn respawn(step: &mut Step, id: TaskId, by: &Author, note: Option<String>) -> Result<Answer, Refusal> {
    // A command task has no conversation to resume, so it is dispatched afresh.
    let task = &step.team.tasks[&id];
    if task.spec.run.is_some()
        || task.attempt.as_ref().is_some_and(|attempt| step.team.tabs[&attempt.worker].runs_a_command())
    {
        if task.status == Status::InProgress {
            return_to_pending(step, &id, "its command is run again");
        }
        return dispatch(step, id, by, note);
    }
    let former = task.attempt.as_ref().map(|attempt| &step.team.tabs[&attempt.worker]).or(step.team.former_worker(&id));
    // A Worker cannot change machines, so a task that has to move gets a new one.
    let stays = |tab: &Tab| match (&tab.remote, &task.spec.peer) {
        (Some(remote), Some(peer)) => {
            step.team.peers.contains_key(&remote.peer)
                && [&remote.peer, peers::ANY_PEER].iter().any(|name| name.eq_ignore_ascii_case(peer))
        }
        (remote, peer) => remote.is_none() && peer.is_none(),
    };
    if former.is_some_and(|tab| !stays(tab)) {
        if task.status == Status::InProgress {
            return_to_pending(step, &id, "it goes to another machine");
        }
        return dispatch(step, id, by, note);
    }
    let named = task.spec.provider.as_ref().map(|name| name.to_lowercase());
    if let Some((tab, named)) = former
        .zip(named)
        .filter(|(tab, named)| tab.remote.as_ref().map_or(&tab.provider, |remote| &remote.provider_name) != named)
    {
        return Err(Code::WrongStatus.because(
                format!("A respawn keeps {} and its provider {}, and task {id} now names {named}.", tab.name, tab.provider),
                format!("For a new Worker in the same lane: `nightcrew task block {id} --reason TEXT`, then `nightcrew task dispatch {id}`."),
            ));
    }
    let Some(attempt) = &task.attempt else {
        if task.attempts == 0 {
            return Err(wrong_status(task, "respawned", &format!("Start it with `nightcrew task dispatch {id}`.")));
        }
        return match step.team.former_worker(&id).map(|tab| tab.id) {
            Some(worker) => take_up_again(step, id, worker, by, note),
            None => dispatch(step, id, by, note),
        };
    };
    let worker = attempt.worker;
    let tab = &step.team.tabs[&worker];
    if task.status != Status::InProgress {
        require_startable(step, &id)?;
    } else if !task.is_being_worked() || (tab.live().is_none() && tab.down != Some(Down::Parked)) {
        let reason = format!("{} is about to start, or its gates are running.", tab.name);
        return Err(Code::WorkerBusy.because(reason, format!("See `nightcrew task show {id}`.")));
    }
    if tab.down == Some(Down::Parked) && tab.remote.is_none() {
        require_agent_capacity(step)?;
    }
    // Ending a Worker's turn counts as a failure. Otherwise a hung Worker could be restarted for ever.
    let is_cut_off = tab.is_in_a_turn() && *by != Author::Owner;
    grant_retry(step, &id, by)?;
    step.team.tasks_mut(KEY)[&id].failures += u32::from(is_cut_off);
    let detail = format!("{} respawned{}", step.team.tabs[&worker].name, former_obstacle(&step.team.tasks[&id]));
    let claim = step.team.tasks[&id].open_claim().filter(|claim| claim.kind == ClaimKind::Done).cloned();
    step.team.tasks_mut(KEY)[&id].attempt.iter_mut().for_each(|attempt| attempt.carried = claim.clone());
    resume_work(step, &id);
    // Whatever ended the Worker may have damaged its lane too, so the lane is prepared again.
    set_phase(step, &id, Phase::Preparing);
    transition(step, &id, Transition::to(Status::InProgress, EventKind::TaskRespawned, detail));
    tabs::relaunch(step, worker);
    delay_launch(step, &id, worker);
    tabs::owe_turn(step, worker);
    if let Some(note) = note {
        limits::require_text("note", &note, "`nightcrew task respawn ID --note TEXT`")?;
        messages::queue(step, by.clone(), worker, MessageKind::Message, Some(id.clone()), note);
    }
    Ok(Answer::Task(id))
}

/// Begins a new attempt with a Worker that a restore brought back, in its old conversation.
fn take_up_again(
    step: &mut Step,
    id: TaskId,
    worker: TabId,
    by: &Author,
    note: Option<String>,
) -> Result<Answer, Refusal> {
    require_startable(step, &id)?;
    grant_retry(step, &id, by)?;
    if step.team.tabs[&worker].down == Some(Down::Parked) && step.team.tabs[&worker].remote.is_none() {
        require_agent_capacity(step)?;
    }
    keep_note(step, &id, by, note)?;
    move_into_lane(step, &id, worker);
    Ok(Answer::Task(id))
}

fn move_into_lane(step: &mut Step, id: &TaskId, worker: TabId) {
    tabs::move_to_folder(step, worker, folder_of(step, id));
    tabs::relaunch(step, worker);
    begin_attempt(step, id, worker);
}

/// Gives the task to a Worker that is free. It counts as unconfirmed until that Worker has taken the brief.
pub(super) fn reassign(step: &mut Step, id: TaskId, by: &Author, name: &str) -> Result<Answer, Refusal> {
    let tab = step.team.open_agent_named(name)?;
    let task = &step.team.tasks[&id];
    if tab.remote.is_some() || task.spec.peer.is_some() {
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
    tabs::unassign(step, worker);
    finish_attempt(step, &id, Wanted::Closed);
    move_into_lane(step, &id, worker);
    Ok(Answer::Task(id))
}
