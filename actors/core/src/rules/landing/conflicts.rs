//! Lanes that collide with work that landed first.
//!
//! Losing that race is not the Worker's fault, so it costs no retry. The losing task then reserves the files for a
//! while: other lanes that change them wait, so that it cannot lose again and again.

use nightcrew_schedules::Wait;

use super::{
    KEY,
    queue::{may_join_a_wave, queue_waves},
    results::note_ended,
    reverts::stop_revert,
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::{Collision, Merge},
    prompts,
    rules::{
        gates::{SUITE_GATE, TEST_GATE},
        step::Step,
        tasks,
    },
    state::{Check, Conflict, Seat, Status, Task},
};

/// How long a Worker has to resolve a conflict and get its verdict, before the other lanes go ahead.
const RESERVATION: Wait = Wait::minutes(30);

/// Sends back a result that conflicts with the destination before it has a verdict. If another task is resolving a
/// conflict in the same files, the result waits for that one instead, or its Worker would have to merge twice.
pub fn return_before_verdict(step: &mut Step, id: &TaskId, Collision { tip, files }: Collision) {
    if let Some((holder, file)) = holder_of(step, id, &files) {
        // A result in review stays there. It is tried again when the other task lands.
        if step.team.tasks[id].status == Status::InProgress {
            wait_for(step, id, holder, &file);
        }
        return;
    }
    tasks::stop_checking(step, id);
    bounce(step, id, &tip, Some(&Merge::Conflicts(files)), &[]);
    if step.team.tasks[id].status == Status::Pending {
        tasks::start_again_by_host(step, id);
    }
}

/// Acts on a lane that, alone in its wave, did not merge into `base` or failed its tests there.
pub(super) fn reject_from_stage(step: &mut Step, id: &TaskId, base: &str, merge: Option<&Merge>, checks: &[Check]) {
    match merge {
        _ if step.team.tasks[id].is_made_by_host() && step.team.tasks[id].merges().is_some() => {
            super::incoming::leave_to_a_worker(step, id, merge, checks)
        }
        _ if step.team.tasks[id].is_made_by_host() => stop_revert(step, id, merge, checks),
        // The file was reserved while the wave was being staged.
        Some(Merge::Conflicts(files)) if let Some((_, file)) = holder_of(step, id, files) => {
            yield_file(step, id, &file)
        }
        _ => {
            bounce(step, id, base, merge, checks);
            note_ended(step, id);
        }
    }
}

fn bounce(step: &mut Step, id: &TaskId, base: &str, merge: Option<&Merge>, checks: &[Check]) {
    let task = &step.team.tasks[id];
    let destination = task.onto().unwrap_or(&step.team.config.place.destination);
    let (files, reason, evidence) = match merge {
        Some(Merge::Rewritten(fork)) => {
            let evidence = format!("{fork:.10} is no longer on {destination}");
            return tasks::bounce_by_host(step, id, &prompts::rebase_first(destination, fork), &evidence, true);
        }
        Some(Merge::Gone) => {
            let reason =
                "git no longer has the commit that was reviewed. See that your work is committed, and report again.";
            return tasks::bounce_by_host(step, id, reason, "the commit was pruned", true);
        }
        Some(Merge::Conflicts(files)) => (
            files.clone(),
            prompts::merge_first("does not merge into", destination),
            format!("conflicts in {}", files.join(", ")),
        ),
        _ if checks.iter().any(|check| !check.ok && check.gate == SUITE_GATE) => {
            (Vec::new(), prompts::breaks_the_suite(destination), prompts::red_checks(checks))
        }
        _ => (
            Vec::new(),
            prompts::merge_first("fails its tests when merged into", destination),
            prompts::red_checks(checks),
        ),
    };
    let began = task.lane.as_ref().map_or(0, |lane| lane.number);
    let landed_meanwhile = |other: &Task| other.landing().is_some_and(|(_, number)| number > began);
    let clashes_in_a_test = checks.iter().any(|check| !check.ok && check.gate == TEST_GATE)
        && step.team.tasks.values().any(landed_meanwhile);
    let has_collided = !files.is_empty() || clashes_in_a_test;
    // A second conflict with the very commit that the Worker was asked to merge is its own failure.
    let is_free = has_collided && task.conflict.as_ref().is_none_or(|conflict| conflict.base != base);
    if is_free {
        let place = task.conflict.as_ref().map(|conflict| conflict.place).unwrap_or_else(|| step.next_number());
        let until = RESERVATION.after(step.awake);
        *step.team.conflict_mut(KEY, id) = Some(Conflict { base: base.to_owned(), files, place, until });
    }
    tasks::bounce_by_host(step, id, &reason, &evidence, is_free);
}

/// The task's conflict, if it still reserves its files: it has not expired, and the task is on its way to landing.
fn reservation<'a>(step: &Step, task: &'a Task) -> Option<&'a Conflict> {
    let is_aside =
        matches!(task.status, Status::Blocked { .. } | Status::Failed { .. } | Status::InReview { hold: Some(_) });
    let is_on_its_way = !task.is_final() && !is_aside && task.holdup.is_none();
    task.conflict.as_ref().filter(|conflict| is_on_its_way && conflict.until > step.awake)
}

/// The files that other tasks have reserved ahead of this one. Empty if the owner has the seat and so picks the order,
/// and for a revert that the host makes, which is too urgent to wait.
pub(super) fn reserved_against<'a>(step: &'a Step, task: &Task) -> Vec<(&'a TaskId, &'a [String])> {
    if task.is_made_by_host() || (step.team.seat() == Seat::Owner && !step.team.is_run_by_rules(task)) {
        return Vec::new();
    }
    let place = task.conflict.as_ref().map_or(u64::MAX, |conflict| conflict.place);
    let rivals = step.team.tasks.current().values().filter(|other| other.onto() == task.onto());
    rivals
        .filter_map(|other| Some((&other.spec.id, reservation(step, other)?)))
        .filter(|(_, conflict)| conflict.place < place)
        .map(|(id, conflict)| (id, &conflict.files[..]))
        .collect()
}

/// The task that has reserved one of `files` ahead of this one, and that file.
fn holder_of(step: &Step, id: &TaskId, files: &[String]) -> Option<(TaskId, String)> {
    let mut reservations = reserved_against(step, &step.team.tasks[id]).into_iter();
    reservations.find_map(|(holder, own)| Some((holder.clone(), own.iter().find(|file| files.contains(file))?.clone())))
}

/// Makes the task wait for the one that has reserved `file`. Its lane was left out of the wave for changing that file.
pub(super) fn yield_file(step: &mut Step, id: &TaskId, file: &String) {
    tasks::end_holdup(step, id);
    match holder_of(step, id, std::slice::from_ref(file)) {
        Some((holder, _)) => wait_for(step, id, holder, file),
        None => queue_waves(step, vec![id.clone()]),
    }
}

fn wait_for(step: &mut Step, id: &TaskId, holder: TaskId, file: &str) {
    let text = format!("lands after {holder}, which is resolving a conflict in {file}");
    step.task_event(id, EventKind::TaskHeldUp, text);
    *step.team.yields_to_mut(KEY, id) = Some(holder);
}

/// Once the reservation that a task waited for has ended, it is queued again. One without a verdict has its merge tried
/// again.
pub fn requeue_yielded(step: &mut Step) {
    let mut free = Vec::new();
    for id in step.team.tasks.current().keys_where(|task| task.yields_to.is_some()) {
        let holder = step.team.tasks[&id].yields_to.as_ref().and_then(|holder| step.team.tasks.current().get(holder));
        let until = holder.and_then(|holder| reservation(step, holder)).map(|conflict| conflict.until);
        if until.is_some_and(|until| !step.due_or_schedule(until)) {
            continue;
        }
        if step.team.tasks[&id].status == Status::InProgress {
            *step.team.yields_to_mut(KEY, &id) = None;
            tasks::suspect_conflict(step, &id);
        } else if may_join_a_wave(step, &id) {
            free.push(id);
        }
    }
    free.sort_by_key(|id| step.team.tasks[id].order);
    queue_waves(step, free);
}
