//! A pair's plan on its way from the lead to the challenger and back. It has no attempts and no lanes.
//!
//! The plan goes to the challenger once and comes back once, so it costs the lead two turns.

use super::{
    KEY, earlier_plans::put_plan_away, pair_full_access::is_checking_access,
    pair_start_and_report::correct_idle_challenger,
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    prompts,
    refusal::{Code, Refusal},
    rules::{
        gates::{self, FILES_GATE},
        messages, notices,
        step::Step,
        tabs, tasks,
    },
    state::{
        Activity, Author, Check, Effect, MessageKind, Pair, PairPhase, PlanState, Role, Status, Subject, TabAction,
        Task,
    },
    text::quoted,
};

pub(super) fn pair_mut(step: &mut Step) -> &mut Pair {
    step.team.plan_mut(KEY).pair.as_mut().expect("the Team is a pair")
}

pub(super) fn current_phase(step: &Step) -> Option<&PairPhase> {
    step.team.plan.pair.as_ref().map(|pair| &pair.phase)
}

/// Clears the plan that has ended. It stays as a record, for the recap.
pub(super) fn begin_next_plan(step: &mut Step, by: &Author, has_goal: bool) -> Result<(), Refusal> {
    let (failed, most) = (pair_mut(step).failed_plans, step.team.config.settings.retries.bounce);
    if failed > most && *by != Author::Owner {
        let hint = "Say what stands in the way with `nightcrew ask TEXT`. The owner's answer renews the budget.";
        return Err(Code::BudgetSpent.because(format!("{failed} plans in a row have failed (retries.bounce)."), hint));
    }
    put_plan_away(step);
    pair_mut(step).phase = PairPhase::Drafting;
    notices::close(step, &Subject::Plan);
    step.team.plan_mut(KEY).state = PlanState::Draft;
    step.team.plan_mut(KEY).spec.clear();
    step.team.plan_mut(KEY).overtaken.clear();
    step.team.plan_mut(KEY).suite = None;
    if has_goal {
        step.team.plan_mut(KEY).goal.clear();
    }
    Ok(())
}

/// The owner has written to this tab or given it a goal. If it is the lead, its failed plans no longer count.
pub fn renew_pair_budget(step: &mut Step, tab: TabId) {
    if step.team.tabs[&tab].role == Role::Lead {
        pair_mut(step).failed_plans = 0;
    }
}

pub fn advance_pair(step: &mut Step) {
    let Some((phase, challenger)) = current_phase(step).cloned().zip(step.team.open_tab_with_role(Role::Challenger))
    else {
        return;
    };
    let (id, is_free) = (challenger.id, tabs::has_nothing_to_do(step, challenger));
    // Wait for the challenger's turn to end, so that changes after its last report are tested too. After a blocked or
    // failed task there is no such wait.
    let is_tidying_up = challenger.live().is_some_and(|launch| launch.activity == Activity::Working && !launch.overdue)
        && step.team.planned().all(|task| matches!(task.status, Status::InReview { .. }));
    match (step.team.plan.state, phase) {
        (PlanState::Active, PairPhase::Drafting) => {
            let pair = pair_mut(step);
            (pair.phase, pair.corrections) = (PairPhase::Undelivered { error: None }, 0);
            advance_pair(step);
        }
        (PlanState::Active, PairPhase::Undelivered { error: None }) if is_free && !is_checking_access(step) => {
            tabs::start_action(step, id, TabAction::CheckAccess)
        }
        (PlanState::Active, PairPhase::Executing)
            if is_free
                && !step.team.awaits_an_answer(challenger)
                && !notices::is_open(step, &Subject::Attention(id)) =>
        {
            correct_idle_challenger(step, id)
        }
        (PlanState::Active | PlanState::Paused, PairPhase::Testing)
            if !is_tidying_up && !step.team.has_effect(|effect| matches!(effect, Effect::Test { .. })) =>
        {
            test_reports(step)
        }
        // Wait until the lead is idle before telling the owner, since it may still write another plan.
        (PlanState::Failed, phase)
            if phase != PairPhase::Drafting && !step.team.leader().is_some_and(|lead| tabs::is_moving(step, lead)) =>
        {
            pair_mut(step).phase = PairPhase::Drafting;
            let text = prompts::pair_failed(&step.team);
            match step.team.plan.end.untold {
                Some(_) => notices::raise_for_word_of_end(step, text),
                None => notices::raise(step, Subject::Plan, text),
            }
        }
        _ => {}
    }
}

/// Runs the gates of every reported task. That waits until now because the challenger has stopped changing the
/// checkout.
fn test_reports(step: &mut Step) {
    let finished = step.team.plan_in_order().into_iter().filter(|task| matches!(task.status, Status::InReview { .. }));
    let gates = |task: &Task| {
        let files =
            task.spec.files.iter().map(|file| (FILES_GATE.to_owned(), format!("test -e {}", quoted(file.as_ref()))));
        (
            task.spec.id.clone(),
            gates::commands(&task.spec, &step.team.config.settings).into_iter().chain(files).collect(),
        )
    };
    let mut tasks: Vec<(TaskId, Vec<_>)> = finished.map(gates).collect();
    // The last task's verdict completes the plan, so the owner's `check` runs with that task.
    let last = step.team.plan_in_order().last().map(|task| task.spec.id.clone());
    if let Some((_, commands)) = tasks.last_mut().filter(|(id, _)| Some(id) == last.as_ref()) {
        commands.extend(gates::suite_gate(&step.team.config.settings));
    }
    step.start_effect(Effect::Test { tasks });
}

/// The gates have changed, so results that wait for a verdict no longer count.
pub fn test_pair_again(step: &mut Step) {
    if matches!(current_phase(step), Some(PairPhase::Testing | PairPhase::Review)) && !step.team.plan.state.has_ended()
    {
        step.abandon_effects(|effect| matches!(effect, Effect::Test { .. }));
        pair_mut(step).phase = PairPhase::Testing;
    }
}

pub fn reports_tested(step: &mut Step, results: Vec<(TaskId, Vec<Check>)>) {
    for (id, checks) in results {
        tasks::record_checks(step, &id, checks);
    }
    pair_mut(step).phase = PairPhase::Review;
    step.event(EventKind::ReviewRequested, "the lead is asked for its verdicts");
    messages::tell_seat(step, Author::Host, MessageKind::Review, None, prompts::pair_review(&step.team));
}
