//! Starting a task's own Worker again, in the same lane and, where its provider can, the same conversation.

use super::{
    KEY,
    begin_and_end_attempt::{begin_attempt, resume_work, set_phase},
    dispatch::{dispatch, folder_of, keep_note, require_startable},
    lost_workers::{delay_launch, grant_retry},
    transitions::{Transition, former_obstacle, return_to_pending, transition},
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    limits, prompts,
    refusal::{Code, Refusal},
    rules::{
        messages, peers,
        preconditions::{require_agent_capacity, wrong_status},
        step::{Answer, Step},
        tabs,
    },
    state::{Acknowledgement, Author, ClaimKind, Down, MessageKind, Phase, Status, Tab},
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
    let stays = |tab: &Tab| match (&tab.remote, step.team.peer_for(&task.spec)) {
        (Some(remote), Some(peer)) => {
            let names = remote.pod.as_ref().map_or(vec![&remote.peer, peers::ANY_PEER], |pod| vec![pod.pool.as_str()]);
            step.team.knows_peer(&remote.peer) && names.iter().any(|name| name.eq_ignore_ascii_case(peer))
        }
        (remote, peer) => remote.is_none() && (peer.is_none() || task.spec.peer.is_none()),
    };
    if former.is_some_and(|tab| !stays(tab)) {
        if task.status == Status::InProgress {
            return_to_pending(step, &id, "it goes to another machine");
        }
        return dispatch(step, id, by, note);
    }
    let named = task.spec.provider.as_ref().map(|name| name.to_lowercase());
    if let Some((tab, named)) = former.zip(named).filter(|(tab, named)| {
        tab.remote.as_ref().map_or(&tab.first_choice().provider, |remote| &remote.provider_name) != named
    }) {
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
    // A Worker that has not had its brief gets that, and one whose turn was cut short is told so.
    let was_in_a_turn = tab.is_in_a_turn();
    let needs_a_word = attempt.acknowledgement == Acknowledgement::Given && !tab.cut_short;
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
    if was_in_a_turn {
        tabs::owe_turn(step, worker);
    } else if needs_a_word {
        messages::queue(step, Author::Host, worker, MessageKind::Resume, Some(id.clone()), prompts::respawned(&id));
    }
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

pub(super) fn move_into_lane(step: &mut Step, id: &TaskId, worker: TabId) {
    tabs::move_to_folder(step, worker, folder_of(step, id));
    tabs::relaunch(step, worker);
    begin_attempt(step, id, worker);
}
