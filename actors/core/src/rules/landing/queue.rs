//! Joining and leaving the queue of waves.

use std::collections::BTreeMap;

use super::{KEY, fast_forward::retry_advance, results::wave_view, waves::start_wave_over};
use crate::{
    ids::TaskId,
    refusal::{Code, Refusal},
    rules::{
        preconditions::{require_free_to_move, task_id, wrong_status},
        step::{Answer, Step, json},
        tasks,
    },
    state::{Author, Status, Task, WaveStep},
};

/// `task land`: queues these tasks, or every accepted one, as a wave.
pub fn land(step: &mut Step, names: &[String]) -> Result<Answer, Refusal> {
    let mut ids = task_ids(step, names)?;
    if names.is_empty() {
        let accepted = step
            .team
            .current_tasks_in_order()
            .into_iter()
            .filter(|task| task.accepted_commit().is_some() && task.run_number().is_none());
        // The host retries held-up tasks itself, and they would only turn a new wave red.
        let (held_up, fresh): (Vec<&Task>, _) = accepted.partition(|task| task.is_held_up());
        ids = if fresh.is_empty() { held_up } else { fresh }.iter().map(|task| task.spec.id.clone()).collect();
    }
    let mut wave = Vec::new();
    for id in &ids {
        let task = &step.team.tasks[id];
        if !matches!(task.status, Status::Done { .. }) {
            return Err(wrong_status(
                task,
                "landed",
                &format!("Only accepted work lands: `nightcrew task accept {id}`."),
            ));
        }
        if task.accepted_commit().is_some() && !step.team.waves.holds(id) && !wave.contains(id) {
            require_free_to_move(step, task)?;
            tasks::require_canonical_free(step, id)?;
            wave.push(id.clone());
        }
    }
    queue_waves(step, wave);
    // The caller waits for this try, so it counts as the first, and a failure is logged again.
    if let WaveStep::Waiting { obstacle, .. } = &mut step.team.waves_mut(KEY).step {
        obstacle.tries = 0;
        retry_advance(step);
    } else if let WaveStep::Advancing { obstacle, .. } = &mut step.team.waves_mut(KEY).step {
        *obstacle = None;
    }
    Ok(Answer::Value(json(wave_view(step, &ids))))
}

/// Queues one wave for each branch that the tasks land on. A revert or a merge from the forge gets its own, since it changes which tests count.
pub fn queue_waves(step: &mut Step, ids: Vec<TaskId>) {
    let mut waves: BTreeMap<_, Vec<TaskId>> = BTreeMap::new();
    for id in ids {
        *step.team.yields_to_mut(KEY, &id) = None;
        tasks::begin_retry(step, &id);
        let task = &step.team.tasks[&id];
        waves
            .entry((task.onto().cloned(), (task.reverts().is_some() || task.merges().is_some()).then_some(task.order)))
            .or_default()
            .push(id);
    }
    step.team.waves_mut(KEY).queue.extend(waves.into_values());
}

/// Queues the accepted tasks whose holdup is due for another try.
pub fn requeue_held_up(step: &mut Step) {
    let mut due = step.team.tasks.current().keys_where(Task::is_being_retried);
    due.retain(|id| may_join_a_wave(step, id));
    due.sort_by_key(|id| step.team.tasks[id].order);
    queue_waves(step, due);
}

pub(super) fn may_join_a_wave(step: &Step, id: &TaskId) -> bool {
    let task = &step.team.tasks[id];
    task.accepted_commit().is_some()
        && !step.team.waves.holds(id)
        && step.team.in_canonical().is_none()
        && (task.is_made_by_host() || require_free_to_move(step, task).is_ok())
}

/// Takes a task out of the queue. Refuses while its wave is moving the destination.
pub fn leave_queue(step: &mut Step, id: &TaskId) -> Result<(), Refusal> {
    if step.team.waves.queue.front().is_some_and(|wave| wave.contains(id)) {
        if matches!(step.team.waves.step, WaveStep::Advancing { .. }) {
            let reason = format!("Task {id} is landing at this moment.");
            return Err(Code::WrongStatus.because(reason, format!("See the result with `nightcrew task land {id}`.")));
        }
        start_wave_over(step);
    }
    step.team.waves_mut(KEY).queue.iter_mut().for_each(|wave| wave.retain(|other| other != id));
    step.team.waves_mut(KEY).queue.retain(|wave| !wave.is_empty());
    super::halving::drop_suspects(step, std::slice::from_ref(id));
    Ok(())
}

/// A task whose wave is moving the destination cannot leave the queue. The daemon hurries that step, and the cancel
/// takes effect if the step fails. Returns whether the cancel has to wait for that.
pub fn defer_cancel(step: &mut Step, id: &TaskId, by: &Author) -> bool {
    let waves = &step.team.waves;
    let is_moving =
        matches!(waves.step, WaveStep::Advancing { .. }) && waves.queue.front().is_some_and(|wave| wave.contains(id));
    if is_moving && waves.cancels.iter().all(|(other, _)| other != id) {
        step.team.waves_mut(KEY).cancels.push((id.clone(), by.clone()));
    }
    is_moving
}

pub fn take_deferred_cancels(step: &mut Step) -> Vec<(TaskId, Author)> {
    if step.team.waves.cancels.is_empty() || matches!(step.team.waves.step, WaveStep::Advancing { .. }) {
        return Vec::new();
    }
    std::mem::take(&mut step.team.waves_mut(KEY).cancels)
}

pub(super) fn task_ids(step: &Step, names: &[String]) -> Result<Vec<TaskId>, Refusal> {
    names.iter().map(|name| task_id(step, name)).collect()
}
