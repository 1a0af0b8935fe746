//! Accept, hold and bounce.

use crate::{
    api::EventKind,
    ids::TaskId,
    limits::require_text,
    prompts,
    refusal::{Code, Refusal},
    rules::{
        checklists, gates,
        gates::CANONICAL_GATE,
        landing,
        preconditions::wrong_status,
        step::{Answer, Step},
        tasks,
        tasks::Transition,
    },
    state::{Author, Cause, Holdup, ItemState, Landing, MessageKind, Role, Status, Task, Wanted},
};

pub fn accept(
    step: &mut Step,
    id: TaskId,
    by: &Author,
    attempt: Option<u32>,
    overriding: Option<String>,
) -> Result<Answer, Refusal> {
    let task = in_review(step, &id, "accepted")?;
    require_attempt(step, task, attempt)?;
    tasks::require_canonical_free(step, &id)?;
    let retry = format!("`nightcrew task accept {id} --override REASON`");
    if let Some(reason) = &overriding {
        require_text("reason for the override", reason, &retry)?;
    } else if !task.is_green() {
        let hint = format!(
            "Use `nightcrew task bounce {id} --reason TEXT --evidence TEXT`, or if the check is wrong, {retry}."
        );
        return Err(
            Code::GateRed.because(format!("Task {id} has red checks:\n{}", prompts::red_checks(&task.checks)), hint)
        );
    }
    let (settings, hint) =
        (&step.team.config.settings, "Use `nightcrew task bounce ID --reason TEXT --evidence TEXT`.");
    gates::require_suite_unless_owner(task, settings, by, hint)?;
    let suite = gates::suite_result(task, settings).filter(|check| check.ok).map(|check| check.item.clone());
    let overridden = overriding.filter(|_| !task.is_green());
    let landing = match task.report.as_ref().and_then(|report| report.commit.clone()) {
        Some(commit) => Landing::Accepted { commit },
        None => Landing::Nothing { note: "its lane held no commit".into() },
    };
    let mut detail =
        overridden.as_ref().map_or("accepted".to_owned(), |reason| format!("accepted over red checks: {reason}"));
    if let Some(flag) = task.checks.iter().find(|check| check.gate == CANONICAL_GATE) {
        detail += &format!("; {}", flag.note);
    }
    let is_in_place = task.in_place.is_some();
    checklists::set_criteria(step, &id, ItemState::Done);
    tasks::transition(step, &id, Transition::to(Status::Done { landing, overridden }, EventKind::TaskAccepted, detail));
    match step.team.tasks[&id].accepted_commit().map(str::to_owned) {
        Some(commit) if is_in_place => {
            landing::destination_moved(step, &commit, suite);
            landing::mark_landed(step, &id, commit);
        }
        Some(_) => {}
        None => tasks::finish_attempt(step, &id, Wanted::Retired),
    }
    Ok(Answer::Task(id))
}

pub(super) fn hold(step: &mut Step, id: TaskId, reason: String) -> Result<Answer, Refusal> {
    require_text("reason", &reason, "`nightcrew task hold ID --reason TEXT`")?;
    in_review(step, &id, "held")?;
    let detail = format!("held: {reason}");
    tasks::transition(step, &id, Transition::to(Status::InReview { hold: Some(reason) }, EventKind::TaskHeld, detail));
    Ok(Answer::Task(id))
}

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
    tasks::stop_checking(step, id);
    landing::leave_queue(step, id)
}

/// The owner has decided that the cause of a holdup is for the Workers to mend after all.
pub fn bounce_held_up(step: &mut Step, cause: Cause) -> Result<(), Refusal> {
    let ids = step.team.tasks.current().keys_where(|task| task.attempt.is_some() && task.is_held_up_by(cause));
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

fn in_review<'a>(step: &'a Step, id: &TaskId, verb: &str) -> Result<&'a Task, Refusal> {
    let task = &step.team.tasks[id];
    if matches!(task.status, Status::InReview { .. }) {
        return Ok(task);
    }
    Err(wrong_status(task, verb, &format!("Only a task in review takes a verdict. See `nightcrew task show {id}`.")))
}

/// A verdict must be about the attempt that is in review, not about an earlier one that its author remembers.
fn require_attempt(step: &Step, task: &Task, named: Option<u32>) -> Result<(), Refusal> {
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
