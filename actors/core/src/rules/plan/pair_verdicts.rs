//! A pair's lead passes or fails each task, in order. The first failure ends the plan.

use super::{
    KEY,
    account::note_the_end,
    pair_plan_delivery_and_review::{current_phase, pair_mut},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    limits::require_text,
    prompts,
    refusal::{Code, Refusal},
    rules::{
        checklists, gates, notices,
        preconditions::{not_active, wrong_status},
        step::{Answer, Step},
        tabs, tasks,
        tasks::Transition,
    },
    state::{
        Author, Effect, ItemState, Landing, Pair, PairPhase, PlanState, Role, Status, Subject, Suite, TabAction, Task,
    },
    text::counted,
};

/// The owner may fail any open task at any time, which is how a plan is called off.
pub(super) fn verify_pair_task(
    step: &mut Step,
    id: TaskId,
    by: &Author,
    passes: bool,
    note: Option<String>,
    overriding: Option<String>,
) -> Result<Answer, Refusal> {
    if !matches!(step.team.plan.state, PlanState::Active | PlanState::Paused) {
        return Err(not_active(step));
    }
    [&note, &overriding]
        .into_iter()
        .flatten()
        .try_for_each(|text| require_text("note", text, "`nightcrew task verify ID --fail --note TEXT`"))?;
    if step.team.tasks[&id].is_final() {
        return Err(wrong_status(&step.team.tasks[&id], "verified again", "See `nightcrew plan show`."));
    }
    if passes || *by != Author::Owner {
        require_verdict_due(step, &id)?;
    }
    let note = format!("by {by}{}", note.map(|note| format!(": {note}")).unwrap_or_default());
    if passes {
        confirm_task(step, &id, by, note, overriding)?
    } else {
        fail_plan(step, &id, format!("rejected {note}"))
    }
    Ok(Answer::Task(id))
}

fn require_verdict_due(step: &Step, id: &TaskId) -> Result<(), Refusal> {
    if current_phase(step) != Some(&PairPhase::Review) {
        return Err(Code::NotReady.because(
            "The challenger has not finished.",
            "End your turn; the review request comes as a message. See `nightcrew why`.",
        ));
    }
    match step.team.plan_in_order().into_iter().find(|task| !task.is_final()).map(|task| &task.spec.id) {
        Some(first) if first != id => Err(Code::OutOfOrder.because(
            format!("Task {first} needs its verdict before {id}."),
            format!("Use `nightcrew task verify {first} --pass`, or --fail."),
        )),
        _ => Ok(()),
    }
}

fn confirm_task(
    step: &mut Step,
    id: &TaskId,
    by: &Author,
    note: String,
    overriding: Option<String>,
) -> Result<(), Refusal> {
    let task = &step.team.tasks[id];
    let fail = format!("Use `nightcrew task verify {id} --fail --note TEXT`, and write a plan for what is left");
    if !matches!(task.status, Status::InReview { .. }) {
        return Err(wrong_status(task, "passed", &format!("{fail}.")));
    }
    let settings = &step.team.config.settings;
    gates::require_suite_unless_owner(task, settings, by, &format!("{fail}."))?;
    let suite = gates::suite_result(task, settings).filter(|check| check.ok);
    let suite = suite.map(|check| Suite { command: check.item.clone(), commit: None });
    if !task.is_green() && overriding.is_none() {
        return Err(Code::GateRed.because(
            format!("Task {id} has red checks:\n{}", prompts::red_checks(&task.checks)),
            format!("{fail}. If the check is wrong, add --override REASON."),
        ));
    }
    let (overridden, note) = (overriding.filter(|_| !task.is_green()), format!("verified {note}"));
    checklists::set_criteria(step, id, ItemState::Done);
    tasks::transition(
        step,
        id,
        Transition::to(
            Status::Done { landing: Landing::Nothing { note: note.clone() }, overridden },
            EventKind::TaskCompleted,
            note,
        ),
    );
    if step.team.planned().all(Task::is_final) {
        step.team.plan_mut(KEY).suite = suite;
        *pair_mut(step) = Pair::default();
        end_as(step, PlanState::Complete);
        step.event(
            EventKind::PlanCompleted,
            format!("plan complete: {} verified", counted(step.team.tasks.len(), "task")),
        );
    }
    Ok(())
}

/// A verdict can end a paused plan. The pause ends with it, or lifting the pause later would start the plan again.
fn end_as(step: &mut Step, state: PlanState) {
    let plan = step.team.plan_mut(KEY);
    (plan.state, plan.paused_by_owner) = (state, false);
    *step.team.paused_by_budget_mut(KEY) = false;
    note_the_end(step);
}

fn fail_plan(step: &mut Step, id: &TaskId, reason: String) {
    for other in step.team.tasks.current().keys_where(|task| task.status == Status::InProgress && task.spec.id != *id) {
        tasks::transition(
            step,
            &other,
            Transition::to(Status::Pending, EventKind::TaskReleased, "its plan was called off"),
        );
    }
    tasks::transition(
        step,
        id,
        Transition::to(Status::Failed { reason: reason.clone() }, EventKind::TaskFailed, reason),
    );
    step.abandon_effects(|effect| matches!(effect, Effect::Test { .. }));
    notices::close(step, &Subject::Access);
    if let Some(id) = step.team.open_tab_with_role(Role::Challenger).map(|tab| tab.id)
        && current_phase(step) == Some(&PairPhase::Executing)
    {
        tabs::forget_unfinished(step, id, |_| true);
        notices::close(step, &Subject::Attention(id));
        if step.team.tabs[&id].can_be_interrupted() {
            tabs::start_action(step, id, TabAction::Interrupt);
        }
    }
    end_as(step, PlanState::Failed);
    pair_mut(step).failed_plans += 1;
    step.event(EventKind::PlanFailed, format!("plan failed at task {id}"));
}
