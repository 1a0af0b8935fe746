//! Telling the Orchestrator how its landings ended, once.

use super::{KEY, queue::task_ids};
use crate::{
    api::view::{LandingState, LandingView, WaveView},
    ids::TaskId,
    prompts,
    refusal::Refusal,
    rules::{
        messages,
        preconditions::require_approved,
        step::{Answer, Step, json},
    },
    state::{MessageKind, Occasion, Role, Seat, Task},
};

/// Notes that the task's landing has ended, to tell the Orchestrator. The rules Orchestrator reads the state instead.
pub fn note_ended(step: &mut Step, id: &TaskId) {
    if !step.team.is_run_by_rules(&step.team.tasks[id]) {
        step.team.waves_mut(KEY).ended.push(id.clone());
    }
}

/// Answers a caller that waits for its wave. A caller that reads the final result gets no message about it.
pub(super) fn read_landing(step: &mut Step, names: &[String]) -> Result<Answer, Refusal> {
    let ids = task_ids(step, names)?;
    if !ids.iter().any(|id| step.team.waves.holds(id)) {
        step.team.waves_mut(KEY).ended.retain(|id| !ids.contains(id));
    }
    Ok(Answer::Value(json(wave_view(step, &ids))))
}

pub(super) fn wave_view(step: &Step, ids: &[TaskId]) -> WaveView {
    let view = |task: &Task| {
        let id = &task.spec.id;
        let (state, detail) = match step.team.waves.obstacle() {
            Some(obstacle) if step.team.waves.holds(id) => (LandingState::Waiting, obstacle.reason.clone()),
            _ if step.team.waves.holds(id) => (LandingState::Landing, String::new()),
            _ if let Some(holdup) = &task.holdup => {
                (LandingState::Waiting, format!("the {} is at fault: {}", holdup.blame.cause, holdup.blame.reason))
            }
            _ if task.is_held_up() => (LandingState::Waiting, prompts::status_detail(&step.team, task)),
            _ if task.is_final() => (LandingState::Landed, prompts::status_detail(&step.team, task)),
            _ => (LandingState::Bounced, prompts::not_landed(&step.team, task)),
        };
        LandingView { id: id.clone(), state, detail }
    };
    let ready = if require_approved(step).is_ok() { step.team.ready_tasks() } else { Vec::new() };
    let account_due =
        step.team.seat() == Seat::Agent && !ids.is_empty() && step.team.currently_planned().all(Task::is_final);
    WaveView { tasks: ids.iter().filter_map(|id| step.team.tasks.get(id)).map(view).collect(), ready, account_due }
}

/// Sends the results that the Orchestrator has not read, if they leave it something to do.
pub(super) fn announce_landings(step: &mut Step) {
    let in_turn = step.team.open_tab_with_role(Role::Orchestrator).is_some_and(|tab| tab.is_in_a_turn());
    if step.team.waves.ended.is_empty() || in_turn {
        return;
    }
    let ended = std::mem::take(&mut step.team.waves_mut(KEY).ended);
    let view = wave_view(step, &ended);
    let has_bounce = view.tasks.iter().any(|task| task.state == LandingState::Bounced);
    if has_bounce || (step.team.seat() == Seat::Agent && !view.ready.is_empty()) {
        messages::tell_seat_while(step, Occasion::Landings(ended), MessageKind::Landing, None, prompts::landing(&view));
    }
}

pub fn describe_landings(step: &Step, ids: &[TaskId]) -> String {
    prompts::landing(&wave_view(step, ids))
}
