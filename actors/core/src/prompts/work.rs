//! What became of a task, in words: the work that it delivered, or why it delivered none.

use super::{reverted_with_dependents, status_detail, whole_work::whole_work};
use crate::state::{Landing, Status, Task, Team};

/// Whether the task's result is in place: it has landed or had nothing to land, and was not reverted.
pub(crate) fn is_delivered(team: &Team, task: &Task) -> bool {
    task.has_delivered() && !team.is_reverted(task)
}

/// Whether the Orchestrator's seat declared the task done, with no result to test or review.
pub(crate) fn is_completed_by_hand(task: &Task) -> bool {
    note_starting(task, "completed by ").is_some()
}

pub(crate) fn override_of(task: &Task) -> Option<&String> {
    if let Status::Done { overridden, .. } = &task.status { overridden.as_ref() } else { None }
}

/// What a delivered task has delivered.
pub(crate) fn delivered_work(team: &Team, task: &Task) -> String {
    match &task.status {
        Status::Done { landing: Landing::Nothing { note }, .. } if is_completed_by_hand(task) => {
            format!("Completed by hand: {note}")
        }
        _ => whole_work(task).unwrap_or_else(|| status_detail(team, task)),
    }
}

/// Why a task is not delivered.
pub(crate) fn shortfall(team: &Team, task: &Task) -> String {
    let detail = status_detail(team, task);
    match &task.status {
        _ if let Some(revert) = team.revert_of(task).filter(|revert| revert.is_final()) => {
            reverted_with_dependents(team, revert)
        }
        Status::Cancelled => {
            let red =
                task.checks.iter().filter(|check| !check.ok).map(|check| format!("{} ({})", check.gate, check.item));
            let checks = if task.checks.is_empty() || task.is_green() {
                String::new()
            } else {
                format!(", with red checks: {}", super::listed(red))
            };
            format!("{}{checks}", note_starting(task, "cancelled by ").unwrap_or("cancelled"))
        }
        Status::Done { .. } if is_completed_by_hand(task) => format!("completed by hand, and {detail}"),
        Status::Done { .. } => detail,
        status if detail.is_empty() => status.kind().to_string().replace('_', " "),
        status => format!("{}: {detail}", status.kind().to_string().replace('_', " ")),
    }
}

fn note_starting<'a>(task: &'a Task, start: &str) -> Option<&'a str> {
    task.history.iter().rev().map(|note| note.text.as_str()).find(|text| text.starts_with(start))
}

/// Whether the task counts as done although no one has worked on it to a result: by hand, or by its `unless`.
pub(crate) fn is_done_without_work(task: &Task) -> bool {
    is_completed_by_hand(task) || note_starting(task, "there was nothing to do").is_some()
}

/// Each warning among the task's checks, with the line of its note that says what was found.
pub(crate) fn warnings_of(task: &Task) -> Vec<String> {
    let warnings = task.checks.iter().filter(|check| check.warning);
    warnings.map(|check| format!("{}: {}", check.gate, check.note.lines().next().unwrap_or_default())).collect()
}

/// Whether the task's checks were weakened. Declaring a rewritten test counts only after a red check.
pub(crate) fn is_weakened(task: &Task) -> bool {
    task.weakenings.iter().any(|weakening| weakening.after_red || weakening.field != "rewrites_tests")
}
