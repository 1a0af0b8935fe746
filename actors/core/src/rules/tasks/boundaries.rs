//! After each turn, the lane is compared with the task's `edit` and `read` paths, and changes outside them are
//! reverted.
//!
//! Until that is done the Worker gets no turn and no gate runs. A breach fails the next check, although it has been
//! reverted by then.

use super::{KEY, holdups::hold_up, transitions::add_note};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    input::{Confined, LaneFailure, UnusableLane},
    prompts,
    rules::{gates::BOUNDARY_GATE, notices, step::Step},
    state::{Check, LaneAction, Phase, Status, Subject, Task},
};

/// How many breaches an attempt keeps between two checks.
const BREACHES: usize = 10;

/// Skips a Worker without tools, which writes nothing, unless its last check could not be made. Also skips one
/// whose shell command may still be writing; that command's end starts another turn, and the check follows then.
pub fn check_boundary_after_turn(step: &mut Step, worker: TabId) {
    super::builders::builders_turn_ended(step, worker);
    let tab = &step.team.tabs[&worker];
    let task = step.team.task_held_by(tab).filter(|task| !matches!(task.status, Status::Done { .. }));
    let has_failed = |task: &Task| task.attempt.as_ref().is_some_and(|attempt| attempt.watch.error.is_some());
    if let Some(task) =
        task.filter(|task| (step.team.provider_of(tab).tools || has_failed(task)) && !step.team.awaits_a_command(tab))
    {
        request_boundary_check(step, &task.spec.id.clone());
    }
}

pub fn request_boundary_check(step: &mut Step, id: &TaskId) {
    step.team.tasks_mut(KEY)[id].attempt.iter_mut().for_each(|attempt| attempt.watch.is_due = true);
}

pub(super) fn confine_action(step: &mut Step, id: &TaskId) -> LaneAction {
    let (number, task) = (step.next_number(), &step.team.tasks[id]);
    LaneAction::Confine {
        merges: task.merges().cloned(),
        edit: task.spec.edit.clone(),
        read: task.spec.read.clone(),
        after_setup: task.lane.as_ref().and_then(|lane| lane.after_setup.clone()),
        files: [&task.spec.files[..], &task.spec.edit].concat(),
        recovery: step.team.config.recovery_ref(id, number),
    }
}

pub(super) fn boundary_checked(step: &mut Step, id: &TaskId, recovery: &str, result: Result<Confined, LaneFailure>) {
    let result = match result {
        Ok(confined) => Ok(confined),
        Err(LaneFailure::Unusable(unusable)) => Err(unusable),
        // The check stays due, so the Worker gets no turn meanwhile.
        Err(LaneFailure::HeldUp(blame)) => return hold_up(step, std::slice::from_ref(id), blame),
    };
    let task = &mut step.team.tasks_mut(KEY)[id];
    // Gates and waves end a holdup themselves, once they have passed.
    if !matches!(task.phase(), Some(Phase::Checking(_))) && task.accepted_commit().is_none() {
        task.holdup = None;
    }
    let Some(watch) = task.attempt.as_mut().map(|attempt| &mut attempt.watch) else { return };
    (watch.is_due, watch.error) = (false, None);
    // Nothing is reverted in canonical, so each check there finds every breach that remains.
    if task.in_place.is_some() {
        watch.breaches.clear();
    }
    let Confined { paths, set_aside, replaced, elsewhere } = match result {
        Ok(confined) => confined,
        Err(UnusableLane(error)) => return watch.error = Some(error),
    };
    if !paths.is_empty() {
        let text = prompts::breach(&paths, task.in_place.is_none().then_some(recovery), set_aside.as_deref());
        watch.breaches.push(text.clone());
        watch.breaches.truncate(BREACHES);
        add_note(step, id, EventKind::BoundaryCrossed, &text);
    }
    if !elsewhere.is_empty() {
        add_note(
            step,
            id,
            EventKind::RepositoryChanged,
            &format!("its Worker has changed other checkouts: {}", crate::text::listed(elsewhere)),
        );
    }
    if let Some((kept, attempt)) = replaced.zip(step.team.tasks[id].attempt.as_ref()) {
        let text = format!(
            "The lane of task {id} got a commit here while its Worker was at work on a peer. The Worker's work has taken its place. It is kept in {kept}"
        );
        notices::raise(step, Subject::Warning(attempt.worker), text);
    }
}

pub(super) fn boundary_gate(step: &mut Step, id: &TaskId) -> Check {
    let watch = step.team.tasks_mut(KEY)[id].attempt.as_mut().map(|attempt| &mut attempt.watch);
    let faults: Vec<String> =
        watch.into_iter().flat_map(|watch| watch.breaches.drain(..).chain(watch.error.clone())).collect();
    let note = if faults.is_empty() { "nothing crossed it".into() } else { faults.join("\n") };
    Check::new(BOUNDARY_GATE, "it has to keep to its editable paths", faults.is_empty(), note)
}
