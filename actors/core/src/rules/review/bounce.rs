//! Bouncing a result. That needs a reason and the failing evidence.

use super::which_attempt::{in_review, require_attempt};
use crate::{
    ids::TaskId,
    limits::require_text,
    prompts,
    refusal::{Code, Refusal},
    rules::{
        landing,
        step::{Answer, Step},
        tasks,
    },
    state::{Author, Cause, Holdup},
};

pub(super) fn bounce(
    step: &mut Step,
    id: TaskId,
    attempt: Option<u32>,
    by: Author,
    reason: &str,
    evidence: &str,
) -> Result<Answer, Refusal> {
    let retry = "`nightcrew task bounce ID --reason TEXT --evidence TEXT`";
    require_text("reason", reason, retry)?;
    require_text("evidence", evidence, retry)?;
    let task = &step.team.tasks[&id];
    if task.accepted_commit().is_some() || (task.holdup.is_some() && task.attempt.is_some()) {
        withdraw(step, &id)?;
    } else {
        in_review(step, &id, "bounced")?;
    }
    require_attempt(step, &step.team.tasks[&id], attempt)?;
    tasks::send_back(step, &id, by, reason, evidence);
    Ok(Answer::Task(id))
}

/// Stops the landing or the held-up checks of a result, so that it can be bounced.
fn withdraw(step: &mut Step, id: &TaskId) -> Result<(), Refusal> {
    tasks::allow_mending(step, id);
    tasks::stop_checking(step, id);
    landing::leave_queue(step, id)
}

/// The owner has decided that the cause of a holdup is for the Workers to mend after all.
pub fn bounce_held_up(step: &mut Step, cause: Cause) -> Result<(), Refusal> {
    let ids = step.team.tasks.current().keys_where(|task| {
        task.phase().is_some_and(|phase| *phase != crate::state::Phase::Preparing) && task.is_held_up_by(cause)
    });
    if ids.is_empty() {
        let hint = "Mend `setup` or `.worktreeinclude`, and run `nightcrew config reload`.";
        return Err(Code::WrongStatus.because("No Worker has begun these tasks, so none can take one back.", hint));
    }
    for id in ids {
        let Some(Holdup { blame, .. }) = step.team.tasks[&id].holdup.clone() else { continue };

        withdraw(step, &id)?;
        let reason = prompts::mend_it_yourself(&step.team.config.place.destination, &blame);
        tasks::send_back(step, &id, Author::Owner, &reason, &blame.reason);
    }
    Ok(())
}
