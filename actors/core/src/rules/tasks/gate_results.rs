//! Storing the results of a task's gates, and deciding between a correction and review.

use super::{
    KEY,
    awaiting_review::await_review,
    begin_and_end_attempt::set_phase,
    boundaries::{boundary_gate, request_boundary_check},
    corrections::correct_red_checks,
    early_conflicts::keep_from_review,
    holdups::{hold_up, known_red_destination, retry_holdups},
    transitions::{Transition, add_note, transition},
    turn_reports::hand_in,
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::{Checked, Collision, LaneFailure, UnusableLane},
    rules::{
        evidence,
        gates::{self, RUN_GATE, TEST_GATE},
        repository,
        step::Step,
    },
    state::{Attempt, Check, Effect, LaneAction, Phase, Status, Task},
    text::listed,
};

pub(super) fn lane_checked(step: &mut Step, id: &TaskId, result: Result<Checked, LaneFailure>) {
    let result = match result {
        Ok(checked) if let Some(blame) = known_red_destination(step, id, &checked.commands) => {
            return hold_up(step, std::slice::from_ref(id), blame);
        }
        Err(LaneFailure::HeldUp(blame)) => return hold_up(step, std::slice::from_ref(id), blame),
        Err(LaneFailure::Unusable(unusable)) => Err(unusable),
        Ok(checked) => Ok(checked),
    };
    step.team.tasks_mut(KEY)[id].holdup = None;
    step.team.tasks_mut(KEY)[id].attempt.iter_mut().for_each(|attempt| attempt.edits.clear());
    let task = &step.team.tasks[id];
    let ran = task
        .checks
        .iter()
        .filter(|check| check.gate == RUN_GATE && task.spec.run.is_some() && !task.is_acceptance())
        .cloned()
        .collect();
    let collision =
        result.as_ref().ok().and_then(|checked| checked.lane.collision.clone()).filter(|_| !task.is_acceptance());
    let diff = result.as_ref().ok().and_then(|checked| checked.diff.clone());
    repository::lane_checked(step, id, result.as_ref().ok().map(|checked| &checked.lane));
    let task = &step.team.tasks[id];
    let (checks, commit) = match result {
        Ok(Checked { lane, commands, evidence, .. }) => {
            let findings = evidence.map(|found| evidence::checks_from(task, &step.team.config.settings, &found));
            let checks = [ran, commands, gates::built_in_checks(&step.team, task, &lane), findings.unwrap_or_default()];
            (checks.concat(), (lane.ahead > 0).then_some(lane.head))
        }
        Err(UnusableLane(error)) => ([ran, vec![gates::unreadable_lane(error)]].concat(), None),
    };
    let boundary = boundary_gate(step, id);
    judge_checks(step, id, [checks, vec![boundary]].concat(), commit, collision, diff);
}

fn judge_checks(
    step: &mut Step,
    id: &TaskId,
    checks: Vec<Check>,
    commit: Option<String>,
    collision: Option<Collision>,
    diff: Option<Result<String, String>>,
) {
    let is_checking = |attempt: &Attempt| matches!(attempt.phase, Phase::Checking(_));
    let Some(attempt) = step.team.tasks[id].attempt.clone().filter(is_checking) else { return };
    let stands_by_it = stands_by_its_work(&step.team.tasks[id].checks, &checks);
    step.team.tasks_mut(KEY)[id].stands_by_its_work = stands_by_it;
    record_checks(step, id, checks);
    let is_green = step.team.tasks[id].is_green();
    let verdict = verdict_on(&step.team.tasks[id]);
    step.task_event(id, EventKind::GatesChecked, &verdict);
    if collision.is_some_and(|collision| keep_from_review(step, id, commit.clone(), collision)) {
        return;
    }
    if let Some(commit) = commit.clone().filter(|_| is_green && step.team.wants_second_review(&step.team.tasks[id])) {
        return await_review(step, id, commit, diff.unwrap_or(Err("its changes could not be read".into())));
    }
    let is_final = stands_by_it || gates::push_without_go(&step.team.tasks[id]).is_some();
    let budget = step.team.config.settings.retries.gate;
    let worker = &step.team.tabs[&attempt.worker];
    if is_green || is_final || attempt.gate_retries >= budget || worker.live().is_none() || worker.runs_a_command() {
        return submit(step, id, commit);
    }
    correct_red_checks(step, id, attempt, &verdict);
}

fn verdict_on(task: &Task) -> String {
    let red = listed(task.checks.iter().filter(|check| !check.ok).map(|check| &check.gate));
    if task.is_green() { "checks are green".to_owned() } else { format!("checks are red: {red}") }
}

/// Hands the checked result to the Orchestrator.
pub(super) fn submit(step: &mut Step, id: &TaskId, commit: Option<String>) {
    let task = &step.team.tasks[id];
    let Some(Phase::Checking(claim)) = task.phase().cloned() else { return };
    let change = Transition::to(
        Status::InReview { hold: None },
        EventKind::TaskSubmitted,
        format!("in review; {}", verdict_on(task)),
    );
    hand_in(step, id, claim, commit, change);
}

/// Whether the Worker was told of weak evidence, and has reported again with the same. It may be right, and only the
/// Orchestrator can change the task, so a further correction would be a wasted turn.
fn stands_by_its_work(old: &[Check], new: &[Check]) -> bool {
    let mut red = new.iter().filter(|check| !check.ok).peekable();
    red.peek().is_some() && red.all(|check| evidence::is_about_evidence(check) && old.contains(check))
}

/// The owner knows of the task's push, so the same one is not red again.
pub fn pardon_push(step: &mut Step, id: &TaskId) {
    if let Some(note) = gates::push_without_go(&step.team.tasks[id]).map(|check| check.note.clone()) {
        step.team.tasks_mut(KEY)[id].pardoned_push = Some(note);
    }
}

/// Remembers that the task's work has failed one of these checks. A conflict says nothing about the work.
pub fn note_if_red(step: &mut Step, id: &TaskId, checks: &[Check]) {
    step.team.tasks_mut(KEY)[id].has_been_red |=
        checks.iter().any(|check| !check.ok && check.item != gates::MERGES_CLEANLY);
}

pub fn record_checks(step: &mut Step, id: &TaskId, mut checks: Vec<Check>) {
    // These notes quote the lane's files.
    checks.iter_mut().filter(|check| check.lists_rewrites()).for_each(|check| check.note = step.redacted(&check.note));
    note_if_red(step, id, &checks);
    note_flaky(step, id, &checks);
    step.team.tasks_mut(KEY)[id].checks = checks;
}

fn note_flaky(step: &mut Step, id: &TaskId, checks: &[Check]) {
    for check in checks.iter().filter(|check| check.flaky) {
        add_note(step, id, EventKind::GateFlaky, &format!("flaky {}: {}\n{}", check.gate, check.item, check.note));
    }
}

/// Files each flaky check of a wave under the task whose test it is, or else under the wave's first task.
pub fn record_flaky_in_wave(step: &mut Step, wave: &[TaskId], checks: &[Check]) {
    for check in checks.iter().filter(|check| check.flaky) {
        let id = wave.iter().find(|id| step.team.tasks[id].spec.test == check.item).unwrap_or(&wave[0]);
        note_flaky(step, id, std::slice::from_ref(check));
        let own = &mut step.team.tasks_mut(KEY)[id].checks;
        own.retain(|other| other.gate != check.gate || other.item != check.item);
        own.push(check.clone());
    }
}

/// The task's gates have changed, so its earlier checks no longer count.
pub fn check_again(step: &mut Step, id: &TaskId) {
    abandon_checks(step, id);
    retry_holdups(step, |_| true);
    let task = &mut step.team.tasks_mut(KEY)[id];
    let (Status::InReview { .. }, Some(report)) = (&task.status, task.report.clone()) else { return };
    let note = "its gates were edited after this result was checked".to_owned();
    task.checks.retain(|check| check.gate == RUN_GATE);
    task.checks.push(Check::new(TEST_GATE, &task.spec.test, false, note));
    if task.attempt.is_some() {
        request_boundary_check(step, id);
        set_phase(step, id, Phase::Checking(report.claim));
        transition(
            step,
            id,
            Transition::to(Status::InProgress, EventKind::TaskReopened, "its gates changed, and run again"),
        );
    }
}

pub(super) fn abandon_checks(step: &mut Step, id: &TaskId) {
    step.team.tasks_mut(KEY)[id].attempt.iter_mut().for_each(|attempt| attempt.review = None);
    step.abandon_effects(
        |effect| matches!(effect, Effect::Lane { task, action: LaneAction::Check { .. }, .. } if task == id),
    );
}
