//! Sending a result back to its Worker, and the budget for bounces that the host makes.

use super::{
    KEY,
    begin_and_end_attempt::{finish_attempt, resume_work},
    boundaries::request_boundary_check,
    gate_results::abandon_checks,
    transitions::{Transition, transition},
    turn_reports::hand_over,
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    prompts,
    rules::{checklists, messages, peers, step::Step},
    state::{Author, Down, ItemState, MessageKind, Phase, Status, Task, Wanted},
    text::counted,
};

/// Returns the task to the conversation that reported it, or to pending if that is gone.
pub fn send_back(step: &mut Step, id: &TaskId, by: Author, reason: &str, evidence: &str) {
    let detail = format!("bounced by {by}: {reason}\nEvidence: {evidence}");
    checklists::set_criteria(step, id, ItemState::Open);
    step.team.tasks_mut(KEY)[id].bounces += 1;
    if let Some(worker) = same_session(step, &step.team.tasks[id]) {
        resume_work(step, id);
        // The check also updates the peer's copy of the destination, which the Worker may have to merge.
        if peers::peer_of_attempt(step, id).is_some() {
            request_boundary_check(step, id);
        }
        transition(step, id, Transition::to(Status::InProgress, EventKind::TaskBounced, detail));
        messages::queue(
            step,
            by,
            worker,
            MessageKind::Bounce,
            Some(id.clone()),
            prompts::bounce(&step.team.tasks[id], reason, evidence),
        );
    } else {
        // End the attempt first, so that the bounce event names no Worker.
        finish_attempt(step, id, Wanted::Closed);
        transition(step, id, Transition::to(Status::Pending, EventKind::TaskBounced, detail));
    }
}

fn same_session(step: &Step, task: &Task) -> Option<TabId> {
    let attempt = task.attempt.as_ref()?;
    let tab = &step.team.tabs[&attempt.worker];
    // A pod that was given back has left its conversation here.
    let stays = |pool: &String| step.team.peer_for(&task.spec).is_some_and(|peer| peer.eq_ignore_ascii_case(pool));
    if tab.pod().is_some_and(|pod| stays(&pod.pool)) && tab.down != Some(Down::Parked) && !tab.runs_a_command() {
        return matches!(&attempt.phase, Phase::Handed { session, .. } if *session == tab.session).then_some(tab.id);
    }
    let now = Phase::Handed { session: tab.session.clone(), launch: Some(tab.live()?.nonce.clone()) };
    (attempt.phase == now && !tab.runs_a_command()).then_some(tab.id)
}

/// Stops the gates of a result whose check is held up, so that it can be sent back.
pub fn stop_checking(step: &mut Step, id: &TaskId) {
    if let Some(attempt) =
        step.team.tasks[id].attempt.as_ref().filter(|attempt| matches!(attempt.phase, Phase::Checking(_)))
    {
        hand_over(step, id, attempt.worker);
        abandon_checks(step, id);
        // This keeps the Worker from getting a turn until the checks have stopped.
        request_boundary_check(step, id);
    }
}

/// Stops the gates of a result whose Worker has to read something first. Its report is judged after that turn.
pub fn put_off_checks(step: &mut Step, id: &TaskId) {
    let claim = step.team.tasks[id].open_claim().cloned();
    stop_checking(step, id);
    super::begin_and_end_attempt::set_phase(step, id, Phase::Working(claim));
}

/// Bounces a result automatically. Under the rules no one would notice an endless loop, so there it counts against
/// `retries.bounce` unless `is_free`. A run's acceptance task fails instead, and so does a command that needed a GO,
/// which must not run twice.
pub fn bounce_by_host(step: &mut Step, id: &TaskId, reason: &str, evidence: &str, is_free: bool) {
    step.team.tasks_mut(KEY)[id].free_bounces += u32::from(is_free);
    let task = &step.team.tasks[id];
    let charged = task.bounces.saturating_sub(task.free_bounces);
    let is_spent = step.team.is_run_by_rules(task) && !is_free && charged >= step.team.config.settings.retries.bounce;
    if task.is_acceptance() || (task.spec.run.is_some() && task.spec.go.is_some()) {
        fail(step, id, format!("it cannot land on the destination as that is now:\n{evidence}"));
    } else if is_spent {
        let bounces = counted(charged as usize, "bounce");
        fail(step, id, format!("it does not pass after {bounces} (retries.bounce):\n{evidence}"));
    } else {
        // Under the rules a bounce gives one more turn, but does not renew the budget for corrections.
        let spent =
            task.attempt.as_ref().filter(|_| step.team.is_run_by_rules(task)).map_or(0, |attempt| attempt.gate_retries);
        send_back(step, id, Author::Host, reason, evidence);
        step.team.tasks_mut(KEY)[id].attempt.iter_mut().for_each(|attempt| attempt.gate_retries = spent);
    }
}

pub fn fail(step: &mut Step, id: &TaskId, reason: String) {
    let detail = format!("failed: {reason}");
    transition(step, id, Transition::to(Status::Failed { reason }, EventKind::TaskFailed, detail));
}
