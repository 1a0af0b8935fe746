//! Approving the plan, and binding a Planner to it.

use super::KEY;
use super::{
    pausing::tasks_changed,
    validation::{plan_faults, refuse_faults},
};
use crate::{
    api::EventKind,
    prompts,
    refusal::{Code, Refusal},
    rules::{
        notices,
        step::{Answer, Step},
    },
    state::{PlanState, Role, Seat, Subject},
    text::{counted, listed},
};

pub(super) fn adopt(step: &mut Step) -> Result<Answer, Refusal> {
    let planners = step.team.tabs.current().keys_where(|tab| tab.role == Role::Planner && tab.live().is_some());
    if planners.len() > 1 {
        let names = listed(planners.iter().map(|id| &step.team.tabs[id].name));
        let reason = format!("The Team has more than one live Planner: {names}.");
        return Err(Code::TwoPlanners.because(reason, "Close all but one with `nightcrew tab close TAB`."));
    }
    if let Some(&planner) = planners.first().filter(|id| step.team.plan.planner != Some(**id)) {
        step.team.plan_mut(KEY).planner = Some(planner);
        step.tab_event(planner, EventKind::PlanAdopted, "is bound to the plan");
    }
    Ok(Answer::Plan)
}

pub(super) fn approve(step: &mut Step) -> Result<Answer, Refusal> {
    if step.team.plan.state != PlanState::Draft {
        let reason = format!("The plan is {}, not a draft.", step.team.plan.state);
        return Err(Code::PlanNotDraft.because(reason, "See where it stands with `nightcrew plan show`."));
    }
    refuse_faults(plan_faults(&step.team))?;
    adopt(step)?;
    step.team.plan_mut(KEY).state = PlanState::Active;
    step.team.plan_mut(KEY).unannounced = false;
    let number = step.next_number();
    step.team.plan_mut(KEY).baseline.iter_mut().for_each(|baseline| baseline.number = number);
    step.event(EventKind::PlanApproved, format!("plan approved: {}", counted(step.team.plan_size(), "task")));
    tasks_changed(step);
    Ok(Answer::Plan)
}

/// The rules Orchestrator approves a draft that has no faults. Otherwise the owner gets a notice that lists them.
pub fn approve_by_rule(step: &mut Step) {
    let is_drafting = step.team.open_tab_with_role(Role::Planner).is_some_and(|planner| planner.is_in_a_turn());
    if step.team.seat() != Seat::Rules
        || step.team.plan.state != PlanState::Draft
        || step.team.has_no_plan()
        || is_drafting
    {
        return;
    }
    match plan_faults(&step.team) {
        faults if faults.is_empty() => {
            notices::close(step, &Subject::Plan);
            let _ = approve(step);
        }
        faults if std::mem::take(&mut step.team.plan_mut(KEY).unannounced) => {
            notices::close(step, &Subject::Plan);
            notices::raise(step, Subject::Plan, prompts::unapproved(&step.team, &faults));
        }
        _ => {}
    }
}
