//! Reading each running task's commits and latest output, just before a digest is made.

use nightcrew_schedules::Wait;

use super::KEY;
use crate::{
    ids::{TabId, TaskId},
    input::Output,
    rules::{step::Step, tabs},
    state::{Effect, Pending, TabAction},
};

/// After this long, the digest is made without what is still missing.
const PATIENCE: Wait = Wait::seconds(20);

fn is_reading(pending: &&Pending) -> bool {
    matches!(pending.effect, Effect::CountCommits { .. } | Effect::Tab { action: TabAction::ReadOutput, .. })
}

pub(super) fn start_reading(step: &mut Step) {
    // What hangs from the last time would hang again.
    if step.team.effects.values().any(|pending| is_reading(&pending)) {
        return;
    }
    step.team.curator_mut(KEY).progress.clear();
    let mut lanes = Vec::new();
    for id in
        step.team.tasks.current().keys_where(|task| step.team.is_worked_on(task) && !step.team.is_run_by_rules(task))
    {
        let task = &step.team.tasks[&id];
        let Some(worker) = task.attempt.as_ref().map(|attempt| &step.team.tabs[&attempt.worker]) else { continue };
        let branch = task.lane.as_ref().map_or(&step.team.config.place.destination, |lane| &lane.branch);
        // A peer's commits come here only when the turn ends.
        lanes.extend(worker.remote.is_none().then(|| (id, branch.clone(), task.target())));
        if worker.live().is_some_and(|launch| launch.was_ready) && !step.team.is_cut_off(worker) {
            tabs::start_action(step, worker.id, TabAction::ReadOutput);
        }
    }
    if !lanes.is_empty() {
        step.start_effect(Effect::CountCommits { tasks: lanes });
    }
}

pub(super) fn has_read(step: &mut Step) -> bool {
    let began = step.team.effects.values().filter(is_reading).map(|pending| pending.since).max();
    began.is_none_or(|began| step.due_or_schedule(PATIENCE.after(began)))
}

pub fn commits_counted(step: &mut Step, counts: Vec<(TaskId, u32)>) {
    for (id, count) in counts {
        step.team.curator_mut(KEY).progress.entry(id).or_default().commits = Some(count);
    }
}

pub fn output_read(step: &mut Step, worker: TabId, output: &Output) {
    let task = step.team.task_held_by(&step.team.tabs[&worker]).map(|task| task.spec.id.clone());
    if let (Some(id), Output::Text(text)) = (task, output) {
        step.team.curator_mut(KEY).progress.entry(id).or_default().output = Some(text.clone());
    }
}
