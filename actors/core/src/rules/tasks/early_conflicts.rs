//! Finding a conflict with the destination before a result gets its verdict, so that no review is spent on work that
//! has to change anyway. `landing/conflicts.rs` decides when the Worker is sent back.

use super::{KEY, turn_reports::record_report};
use crate::{
    ids::TaskId,
    input::Collision,
    rules::{
        gates,
        step::{Signal, Step},
    },
    state::{Check, Claim, LaneAction, Phase, Report, Status, Task},
};

/// Whether the host sends the Worker back by itself. If not, the conflict is a red check like any other.
///
/// A command that needed a GO must not run twice. A Worker that has been asked to merge this very commit has failed at
/// it, which only the rules Orchestrator answers with another bounce.
fn goes_back(step: &Step, task: &Task, collision: &Collision) -> bool {
    let runs_once = task.spec.run.is_some() && task.spec.go.is_some();
    let is_new = task.conflict.as_ref().is_none_or(|conflict| conflict.base != collision.tip);
    !runs_once && (is_new || step.team.is_run_by_rules(task))
}

/// Keeps a result from review, if a conflict is its only fault. Returns whether it did.
pub(super) fn keep_from_review(step: &mut Step, id: &TaskId, commit: Option<String>, collision: Collision) -> bool {
    let task = &step.team.tasks[id];
    let (Some(attempt), Some(Phase::Checking(claim))) = (&task.attempt, task.phase()) else { return false };
    let is_sound = |check: &Check| check.ok || check.item == gates::MERGES_CLEANLY;
    if !task.checks.iter().all(is_sound) || !goes_back(step, task, &collision) {
        return false;
    }
    let worker = step.team.tabs[&attempt.worker].name.clone();
    let report = Report { attempt: attempt.number, worker, claim: claim.clone(), commit, open_criteria: Vec::new() };
    record_report(step, id, report, task.checks.clone());
    step.signal(Signal::ResultConflicts(id.clone(), collision));
    true
}

/// Work has landed on the branch `onto`, or on the destination. Results that await their verdict may conflict with it.
pub fn suspect_conflicts(step: &mut Step, onto: Option<&String>) {
    let is_exposed = |task: &Task| {
        let awaits_verdict =
            matches!(task.status, Status::InReview { .. }) || matches!(task.phase(), Some(Phase::Checking(_)));
        awaits_verdict && task.onto() == onto && task.lane.is_some() && !task.is_acceptance()
    };
    for id in step.team.tasks.current().keys_where(is_exposed) {
        suspect_conflict(step, &id);
    }
}

pub fn suspect_conflict(step: &mut Step, id: &TaskId) {
    step.team.tasks_mut(KEY)[id].may_conflict = true;
}

/// The commit of a checked result that is in review, or was kept from it. A held result is left to whoever holds it.
fn commit_without_verdict(task: &Task) -> Option<&String> {
    let report = task.report.as_ref()?;
    let is_reported = |claim: &Claim| *claim == report.claim;
    let was_kept = matches!(task.phase(), Some(Phase::Checking(claim)) if is_reported(claim));
    report.commit.as_ref().filter(|_| was_kept || task.status == Status::InReview { hold: None })
}

pub(super) fn trial_merge(task: &Task) -> Option<LaneAction> {
    let commit = commit_without_verdict(task).filter(|_| task.may_conflict)?.clone();
    Some(LaneAction::TryMerge { commit, base: task.lane.as_ref()?.base.clone() })
}

pub(super) fn merge_tried(step: &mut Step, id: &TaskId, commit: &String, collision: Option<Collision>) {
    let task = &step.team.tasks[id];
    let is_current = commit_without_verdict(task) == Some(commit);
    if let Some(collision) = collision.filter(|collision| is_current && goes_back(step, task, collision)) {
        step.signal(Signal::ResultConflicts(id.clone(), collision));
    }
}
