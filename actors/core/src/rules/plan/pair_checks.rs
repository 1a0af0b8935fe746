//! The checks of a pair's tasks. They wait for the last report, when the challenger has stopped changing the checkout.
//!
//! A pair need not commit, so a task's changes are those between two snapshots of the checkout's files: the one at its
//! own start, and the one at the start of the next.

use super::{
    KEY,
    pair_plan_delivery_and_review::{current_phase, pair_mut},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::{HostFailure, PairResult},
    prompts,
    rules::{
        evidence,
        gates::{self, BOUNDARY_GATE, FILES_GATE},
        messages,
        step::Step,
        tasks,
    },
    state::{Author, Check, Effect, MessageKind, PairPhase, PairSpan, Status, Task},
    text::{listed, quoted},
};

/// The first task's is taken before the challenger gets the plan, so that nothing it does comes before every task.
pub(super) fn take_snapshot(step: &mut Step, id: TaskId) {
    if step.team.tasks[&id].files_at_start.is_none() {
        step.start_effect(Effect::Snapshot { task: id });
    }
}

pub fn snapshot_taken(step: &mut Step, id: &TaskId, result: Result<String, HostFailure>) {
    // The plan may have been called off and replaced meanwhile.
    if step.team.tasks.current().get(id).is_none() {
        return;
    }
    let text = result.as_ref().map_or_else(
        |HostFailure(error)| format!("the checkout cannot be read: {error}"),
        |_| "the checkout's files are recorded".into(),
    );
    step.task_event(id, EventKind::TaskAcknowledged, text);
    *step.team.files_at_start_mut(KEY, id) = result.ok();
}

pub(super) fn test_reports(step: &mut Step) {
    let planned = step.team.plan_in_order();
    let finished = || planned.iter().enumerate().filter(|(_, task)| matches!(task.status, Status::InReview { .. }));
    let gates = |task: &Task| {
        let files =
            task.spec.files.iter().map(|file| (FILES_GATE.to_owned(), format!("test -e {}", quoted(file.as_ref()))));
        (
            task.spec.id.clone(),
            gates::commands(&task.spec, &step.team.config.settings).into_iter().chain(files).collect(),
        )
    };
    let mut tasks: Vec<(TaskId, Vec<_>)> = finished().map(|(_, task)| gates(task)).collect();
    // The last task's verdict completes the plan, so the owner's `check` runs with that task.
    let last = planned.last().map(|task| &task.spec.id);
    if let Some((_, commands)) = tasks.last_mut().filter(|(id, _)| Some(id) == last) {
        commands.extend(gates::suite_gate(&step.team.config.settings));
    }
    let spans = finished().filter_map(|(place, task)| {
        Some(PairSpan {
            task: task.spec.id.clone(),
            from: task.files_at_start.clone()?,
            to: planned[place + 1..].iter().find_map(|next| next.files_at_start.clone()),
            edit: task.spec.edit.clone(),
            read: task.spec.read.clone(),
            evidence: evidence::order_for(task),
        })
    });
    let spans = spans.collect();
    step.start_effect(Effect::Test { tasks, spans });
}

/// The gates have changed, so results that wait for a verdict no longer count.
pub fn test_pair_again(step: &mut Step) {
    if matches!(current_phase(step), Some(PairPhase::Testing | PairPhase::Review)) && !step.team.plan.state.has_ended()
    {
        step.abandon_effects(|effect| matches!(effect, Effect::Test { .. }));
        pair_mut(step).phase = PairPhase::Testing;
    }
}

pub fn reports_tested(step: &mut Step, results: Vec<PairResult>) {
    for PairResult { task: id, mut checks, crossed, published, evidence } in results {
        let task = &step.team.tasks[&id];
        checks.push(boundary_check(task, crossed));
        checks.extend(gates::go_check_of_pair(&step.team, &published));
        checks.extend(evidence.iter().flat_map(|found| evidence::checks_from(task, &step.team.config.settings, found)));
        if let Some(red) = checks.iter().find(|check| check.gate == BOUNDARY_GATE && !check.ok) {
            tasks::add_note(step, &id, EventKind::BoundaryCrossed, &red.note);
        }
        tasks::record_checks(step, &id, checks);
    }
    pair_mut(step).phase = PairPhase::Review;
    step.event(EventKind::ReviewRequested, "the lead is asked for its verdicts");
    messages::tell_seat(step, Author::Host, MessageKind::Review, None, prompts::pair_review(&step.team));
}

fn boundary_check(task: &Task, crossed: Option<Vec<String>>) -> Check {
    let item = "only the task's paths are changed";
    match crossed {
        Some(paths) if paths.is_empty() => Check::new(BOUNDARY_GATE, item, true, "nothing else has changed".into()),
        Some(paths) => {
            let note = format!(
                "changed during the task, by the challenger or by the owner, and not reverted: {}",
                listed(paths)
            );
            Check::new(BOUNDARY_GATE, item, false, note)
        }
        // A task that an earlier release started has no snapshot, so this is red only where it was given paths.
        None => Check::finding(
            BOUNDARY_GATE,
            item,
            !(task.spec.edit.is_empty() && task.spec.read.is_empty()),
            "its changes could not be read".into(),
        ),
    }
}
