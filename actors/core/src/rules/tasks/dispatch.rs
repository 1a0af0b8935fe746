//! Giving a task to a new Worker, and the conditions under which a task may start.

use std::path::PathBuf;

use nightcrew_schedules::Wait;

use super::{
    KEY,
    begin_and_end_attempt::{begin_attempt, finish_attempt},
    in_canonical::require_canonical_for,
    lost_workers::{delay_launch, grant_retry},
    respawn::respawn,
    toolless_replies::require_editable_files,
    transitions::{add_note, block_by_host, return_to_pending},
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    limits,
    refusal::{Code, Refusal},
    rules::{
        peers,
        preconditions::{
            known_provider, require_agent_capacity, require_budget, require_disk_space, require_free_to_move,
            wrong_status,
        },
        step::{Answer, Step},
        tabs, warm_lanes,
    },
    state::{Author, COMMAND_PROVIDER, Down, Redispatch, Role, Status, TaskOrigin, Wanted},
    text::listed,
};

pub(super) fn dispatch(step: &mut Step, id: TaskId, by: &Author, note: Option<String>) -> Result<Answer, Refusal> {
    // The host has already started this task again after a failed setup. Whoever mended the setup cannot know that, so
    // their dispatch succeeds.
    if step.team.tasks[&id].redispatch == Some(Redispatch::Made) {
        step.team.tasks_mut(KEY)[&id].redispatch = None;
        keep_note(step, &id, by, note)?;
        return Ok(Answer::Task(id));
    }
    let task = &step.team.tasks[&id];
    if let (Status::InProgress | Status::InReview { .. }, Some(attempt)) = (&task.status, &task.attempt) {
        let worker = &step.team.tabs[&attempt.worker];
        let hint = match worker.down {
            Some(Down::Parked) if task.status == Status::InProgress => {
                format!("It is lost: `nightcrew task respawn {id}`.")
            }
            _ => format!("Its report is pushed to you. To see where it stands: `nightcrew task show {id}`."),
        };
        let reason = format!("Task {id} is {} and held by {}.", task.status.kind(), worker.name);
        return Err(Code::AlreadyDispatched.because(reason, hint));
    }
    require_startable(step, &id)?;
    if step.team.lacks_go(&step.team.tasks[&id]) {
        return wait_for_go(step, id);
    }
    grant_retry(step, &id, by)?;
    finish_attempt(step, &id, Wanted::Closed);
    if step.team.peer_for(&step.team.tasks[&id].spec).is_none() {
        require_agent_capacity(step)?;
    }
    let worker = match step.team.tasks[&id].origin {
        TaskOrigin::Map => tabs::cartographer_for(step, &id),
        _ => open_worker_for(step, &id)?,
    };
    tabs::move_to_folder(step, worker, folder_of(step, &id));
    delay_launch(step, &id, worker);
    keep_note(step, &id, by, note)?;
    begin_attempt(step, &id, worker);
    Ok(Answer::Task(id))
}

fn open_worker_for(step: &mut Step, id: &TaskId) -> Result<TabId, Refusal> {
    let spec = &step.team.tasks[id].spec;
    if let Some(remote) = peers::place_for(step, spec)? {
        require_editable_files(step, id, &remote.provider)?;
        return Ok(peers::open_worker(step, remote, spec.model.clone(), true));
    }
    let (provider, model) = step.team.config.settings.provider_for(Role::Worker, Some(spec));
    if provider != COMMAND_PROVIDER {
        require_editable_files(step, id, step.team.config.settings.provider(&known_provider(step, &provider)?))?;
    }
    Ok(tabs::open(step, Role::Worker, provider, model, folder_of(step, id)))
}

pub(super) fn folder_of(step: &Step, id: &TaskId) -> PathBuf {
    match &step.team.tasks[id] {
        task if task.in_place.is_some() => step.team.config.canonical(),
        task => task.lane.as_ref().map_or_else(|| warm_lanes::path_for(&step.team, id), |lane| lane.path.clone()),
    }
}

pub(super) fn require_startable(step: &Step, id: &TaskId) -> Result<(), Refusal> {
    let task = &step.team.tasks[id];
    if !matches!(task.status, Status::Pending | Status::Blocked { .. } | Status::Failed { .. }) {
        return Err(wrong_status(task, "started", "See what is ready with `nightcrew plan show`."));
    }
    require_free_to_move(step, task)?;
    require_disk_space(step)?;
    if task.in_place.is_some() {
        require_canonical_for(step, id)?;
    }
    if task.origin == TaskOrigin::Map {
        let other = step
            .team
            .open_tab_with_role(Role::Cartographer)
            .and_then(|tab| step.team.task_held_by(tab))
            .filter(|held| held.spec.id != *id);
        return other.map_or(Ok(()), |other| {
            Err(Code::WorkerBusy.because(
                format!("The Cartographer still holds {}.", other.spec.id),
                "Land it with `nightcrew task land`.",
            ))
        });
    }
    if let Some(need) = step.team.dead_need(task) {
        let hint = format!("Give it the needs that remain, or none: `nightcrew task edit {id} --needs`.");
        return Err(Code::NotReady
            .because(format!("Task {id} needs {need}, which has ended without landing or was reverted."), hint));
    }
    if step.team.unmet_needs(task).next().is_some() {
        let reason = format!("Task {id} needs work that has not landed: {}.", listed(step.team.unmet_needs(task)));
        return Err(Code::NotReady.because(reason, "Accepted work lands with `nightcrew task land`."));
    }
    let running = step.team.running_tasks();
    let most = step.team.config.settings.max_workers;
    if running.len() >= most {
        let reason = format!("max_workers is {most}, and these tasks are in progress: {}.", listed(&running));
        return Err(Code::AtCapacity.because(reason, format!("After the next report: `nightcrew task dispatch {id}`.")));
    }
    Ok(())
}

pub fn keep_note(step: &mut Step, id: &TaskId, by: &Author, note: Option<String>) -> Result<(), Refusal> {
    let Some(note) = note else { return Ok(()) };
    limits::require_text("note", &note, "`nightcrew task dispatch ID --note TEXT`")?;
    add_note(step, id, EventKind::PlanEdited, &format!("note from {by}: {note}"));
    Ok(())
}

/// A blocked or failed task goes back to pending, so that the host asks for its GO again.
fn wait_for_go(step: &mut Step, id: TaskId) -> Result<Answer, Refusal> {
    if step.team.tasks[&id].status == Status::Pending {
        let hint = "The owner has a notice, and you are told of the answer. See `nightcrew go list`.";
        return Err(Code::NeedsGo.because(format!("Task {id} needs the owner's GO."), hint));
    }
    return_to_pending(step, &id, "it waits for the owner's GO");
    Ok(Answer::Task(id))
}

/// Another Team does not announce that it has closed an agent, so `max_agents` is checked again this often.
const RECHECK_CAPACITY: Wait = Wait::seconds(5);

/// The host starts a task by itself. Returns false if it has to wait, or was blocked.
pub fn start_if_possible(step: &mut Step, id: &TaskId) -> bool {
    let has_worker = step.team.former_worker(id).is_some_and(|tab| tab.down.is_none() || tab.remote.is_some());
    // No timer is needed for these: the daemon ticks the Team when a peer's link or room changes.
    let spec = &step.team.tasks[id].spec;
    if peers::place_for(step, spec)
        .is_err_and(|refusal| matches!(refusal.code, Code::PeerUnreachable | Code::NotReady | Code::AtCapacity))
    {
        return false;
    }
    if require_budget(step).is_err() || require_startable(step, id).is_err() {
        return false;
    }
    if !has_worker && step.team.peer_for(spec).is_none() && require_agent_capacity(step).is_err() {
        step.due_or_schedule(RECHECK_CAPACITY.after(step.awake));
        return false;
    }
    let started = match has_worker {
        true => respawn(step, id.clone(), &Author::Host, None),
        false => dispatch(step, id.clone(), &Author::Host, None),
    };
    started.map_err(|refusal| block_by_host(step, id, refusal.message)).is_ok()
}
