//! Accepting a result, which red checks prevent unless they are overridden, and holding one in review.

use super::which_attempt::{in_review, require_attempt};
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
        step::{Answer, Step},
        tasks,
        tasks::Transition,
    },
    state::{Author, ItemState, Landing, Status, Wanted},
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
