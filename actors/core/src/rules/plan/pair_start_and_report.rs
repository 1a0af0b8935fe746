//! A pair's challenger starts each task in the plan's order, and reports on it.

use super::pair_plan_delivery_and_review::{current_phase, pair_mut};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    limits::require_text,
    refusal::{Code, Refusal},
    rules::{
        messages,
        preconditions::not_active,
        step::{Answer, Step},
        tasks,
        tasks::Transition,
    },
    state::{Author, Claim, ClaimKind, MessageKind, PairPhase, PlanState, Report, Role, Status, Task},
    text::counted,
};

/// The first task that the challenger has not finished.
fn current_task(step: &Step) -> Option<&Task> {
    step.team.plan_in_order().into_iter().find(|task| matches!(task.status, Status::Pending | Status::InProgress))
}

pub(super) fn start_pair_task(step: &mut Step, id: TaskId) -> Result<Answer, Refusal> {
    if step.team.plan.state != PlanState::Active {
        return Err(not_active(step));
    }
    if step.team.tasks[&id].status != Status::Pending {
        return Err(Code::AlreadyStarted.because(
            format!("Task {id} has been started before."),
            "See where the plan stands with `nightcrew plan show`.",
        ));
    }
    match current_task(step)
        .filter(|_| current_phase(step) == Some(&PairPhase::Executing))
        .map(|task| (&task.spec.id, &task.status))
    {
        None => {
            return Err(Code::OutOfOrder.because(
                "The plan is not with you, so its tasks keep waiting.",
                "End your turn. See `nightcrew plan show`.",
            ));
        }
        Some((current, Status::InProgress)) => {
            return Err(Code::OutOfOrder.because(
                format!("Task {current} has no report yet."),
                "Use `nightcrew report done --summary TEXT` first.",
            ));
        }
        Some((current, _)) if *current != id => {
            return Err(Code::OutOfOrder.because(
                format!("Task {current} comes before {id}."),
                format!("Use `nightcrew task start {current}`."),
            ));
        }
        Some(_) => tasks::begin_in_pair(step, &id),
    }
    super::pair_checks::take_snapshot(step, id.clone());
    Ok(Answer::Task(id))
}

pub fn report_in_pair(step: &mut Step, claim: Claim) -> Result<Answer, Refusal> {
    if step.team.plan.state.has_ended() {
        return Err(not_active(step));
    }
    let tasks = step.team.plan_in_order();
    let Some(id) = tasks.iter().find(|task| task.status == Status::InProgress).map(|task| task.spec.id.clone()) else {
        let hint =
            "A report is about the task that you began with `nightcrew task start ID`. See `nightcrew plan show`.";
        return Err(match tasks.iter().rfind(|task| task.report.is_some()) {
            Some(last) => Code::AlreadyReported
                .because(format!("Task {} has its report, and no other is started.", last.spec.id), hint),
            None => Code::NotStarted.because("No task is started.", hint),
        });
    };
    require_text("summary", &claim.summary, "`nightcrew report done --summary TEXT`")?;
    take_report(step, &id, Author::Tab(Role::Challenger.to_string()), Claim { at: Some(step.now), ..claim });
    Ok(Answer::Task(id))
}

fn take_report(step: &mut Step, id: &TaskId, by: Author, claim: Claim) {
    let (kind, reason) = (claim.kind, claim.summary.clone());
    let detail = format!("reported {kind} by {by}: {reason}");
    let report = Report { attempt: 1, worker: by.to_string(), claim, commit: None, open_criteria: Vec::new() };
    tasks::record_report(step, id, report, Vec::new());
    tasks::transition(
        step,
        id,
        match kind {
            ClaimKind::Done => Transition::to(Status::InReview { hold: None }, EventKind::TaskSubmitted, detail),
            ClaimKind::Blocked => Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail),
            ClaimKind::Failed => Transition::to(Status::Failed { reason }, EventKind::TaskFailed, detail),
        },
    );
    pair_mut(step).corrections = 0;
    if kind != ClaimKind::Done || current_task(step).is_none() {
        pair_mut(step).phase = PairPhase::Testing;
    }
}

/// The challenger is idle before the end of the plan. It is asked to go on, until `retries.report` is spent.
pub(super) fn correct_idle_challenger(step: &mut Step, challenger: TabId) {
    let Some((id, is_started)) =
        current_task(step).map(|task| (task.spec.id.clone(), task.status == Status::InProgress))
    else {
        return;
    };
    let budget = step.team.config.settings.retries.report;
    if pair_mut(step).corrections < budget {
        pair_mut(step).corrections += 1;
        tasks::add_note(step, &id, EventKind::TaskCorrected, "the challenger's turn ended before the plan did");
        let start = if is_started { String::new() } else { format!(" with `nightcrew task start {id}`") };
        let text = format!(
            "The plan has not ended. Go on with task {id}{start}, and then with the others. If you cannot, `nightcrew report blocked --summary TEXT` says so, once the task is started."
        );
        messages::queue(step, Author::Host, challenger, MessageKind::Correction, None, text);
    } else {
        let summary = format!("The challenger gave no report, after {}.", counted(budget as usize, "correction"));
        take_report(step, &id, Author::Host, Claim { kind: ClaimKind::Failed, summary, at: Some(step.now) });
    }
}
