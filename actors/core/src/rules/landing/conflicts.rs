//! Lanes that collide with work that landed first.
//!
//! Losing that race is not the Worker's fault, so it costs no retry. The losing task then reserves the files for a
//! while: other lanes that change them wait, so that it cannot lose again and again.

use nightcrew_schedules::Wait;

use super::{
    KEY,
    queue::{may_join_a_wave, queue_waves},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::Merge,
    prompts,
    rules::{
        gates::{SUITE_GATE, TEST_GATE},
        step::Step,
        tasks,
    },
    state::{Check, Conflict, Landing, Seat, Status, Task},
};

/// How long a Worker has to resolve a conflict and get its verdict, before the other lanes go ahead.
const RESERVATION: Wait = Wait::minutes(30);

/// Bounces a task whose lane, alone in its wave, did not merge into `base` or failed its tests there.
pub(super) fn bounce_from_stage(step: &mut Step, id: &TaskId, base: &str, merge: Option<&Merge>, checks: &[Check]) {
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
    let landed_meanwhile = |other: &Task| matches!(other.status, Status::Done { landing: Landing::Landed { number, .. }, .. } if number > began);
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

/// The files that other tasks have reserved ahead of this one. Empty if the owner has the seat and so picks the order.
pub(super) fn reserved_against<'a>(step: &'a Step, task: &Task) -> Vec<(&'a TaskId, &'a [String])> {
    if step.team.seat() == Seat::Owner && !step.team.is_run_by_rules(task) {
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

/// Makes the task wait for the one that has reserved `file`. Its lane was left out of the wave for changing that file.
pub(super) fn yield_file(step: &mut Step, id: &TaskId, file: &String) {
    tasks::end_holdup(step, id);
    let holder = reserved_against(step, &step.team.tasks[id]).into_iter().find(|(_, files)| files.contains(file));
    let Some(holder) = holder.map(|(holder, _)| holder.clone()) else { return queue_waves(step, vec![id.clone()]) };
    step.task_event(
        id,
        EventKind::TaskHeldUp,
        format!("lands after {holder}, which is resolving a conflict in {file}"),
    );
    *step.team.yields_to_mut(KEY, id) = Some(holder);
}

/// Queues the waiting tasks again once the reservation that they waited for has ended.
pub fn requeue_yielded(step: &mut Step) {
    let mut free = Vec::new();
    for id in step.team.tasks.current().keys_where(|task| task.yields_to.is_some()) {
        let holder = step.team.tasks[&id].yields_to.as_ref().and_then(|holder| step.team.tasks.current().get(holder));
        let until = holder.and_then(|holder| reservation(step, holder)).map(|conflict| conflict.until);
        if until.is_none_or(|until| step.due_or_schedule(until)) && may_join_a_wave(step, &id) {
            free.push(id);
        }
    }
    free.sort_by_key(|id| step.team.tasks[id].order);
    queue_waves(step, free);
}
