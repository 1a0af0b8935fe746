//! A pair's plan on its way from the lead to the challenger and back. It has no attempts and no lanes.
//!
//! The plan goes to the challenger once and comes back once, so it costs the lead two turns.

use super::{
    KEY, earlier_plans::put_plan_away, pair_full_access::is_checking_access,
    pair_start_and_report::correct_idle_challenger,
};
use crate::{
    ids::TabId,
    prompts,
    refusal::{Code, Refusal},
    rules::{notices, step::Step, tabs},
    state::{Activity, Author, Effect, Pair, PairPhase, PlanState, Role, Status, Subject, TabAction},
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
            if !is_tidying_up
                && !step.team.has_effect(|effect| matches!(effect, Effect::Test { .. } | Effect::Snapshot { .. })) =>
        {
            super::pair_checks::test_reports(step)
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
