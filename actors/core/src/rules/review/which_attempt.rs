//! What every verdict needs: a task in review, and no doubt about which attempt is meant.

use crate::{
    ids::TaskId,
    refusal::{Code, Refusal},
    rules::{preconditions::wrong_status, step::Step},
    state::{MessageKind, Role, Status, Task},
};

pub(super) fn in_review<'a>(step: &'a Step, id: &TaskId, verb: &str) -> Result<&'a Task, Refusal> {
    let task = &step.team.tasks[id];
    if matches!(task.status, Status::InReview { .. }) {
        return Ok(task);
    }
    if let Some(bounce) = task.history.last().filter(|note| note.text.starts_with("bounced by host")) {
        let hint = format!("It was {}\nYou get its next report. See `nightcrew task show {id}`.", bounce.text);
        return Err(wrong_status(task, verb, &hint));
    }
    Err(wrong_status(task, verb, &format!("Only a task in review takes a verdict. See `nightcrew task show {id}`.")))
}

/// A verdict must be about the attempt that is in review, not about an earlier one that its author remembers.
pub(super) fn require_attempt(step: &Step, task: &Task, named: Option<u32>) -> Result<(), Refusal> {
    let (id, current) = (&task.spec.id, task.attempts);
    let hint = format!("Read `nightcrew task show {id}`, then repeat the verdict with --attempt {current}.");
    let unread = step.team.open_tab_with_role(Role::Orchestrator).is_some_and(|tab| {
        let is_sent = |message| tab.delivery.as_ref().is_some_and(|delivery| delivery.messages.contains(message));
        let mut reports = step.team.queued_for(tab.id).filter(|message| message.kind == MessageKind::Report);
        reports.any(|message| message.task.as_ref() == Some(id) && !is_sent(&message.id))
    });
    match named {
        Some(named) if named != current => {
            Err(Code::StaleAttempt
                .because(format!("Attempt {current} of {id} is in review, not attempt {named}."), hint))
        }
        None if current > 1 && unread => Err(Code::AmbiguousAttempt.because(
            format!("Task {id} has had {current} attempts, and the newest report has not reached you."),
            hint,
        )),
        _ => Ok(()),
    }
}
