//! Approving the plan, and starting a Planner or binding one to it.

use super::{
    KEY,
    pausing::tasks_changed,
    validation::{plan_faults, refuse_faults},
};
use crate::{
    api::EventKind,
    limits, prompts,
    refusal::{Code, Refusal},
    rules::{
        messages, notices,
        preconditions::{manager_provider, require_agent_capacity, require_budget},
        step::{Answer, Step},
        tabs,
    },
    state::{Author, MessageKind, PlanState, Role, Seat, Subject, Tab, TaskSpec},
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

/// Starts a Planner in a Team that has none. It is bound to the plan, so it may also change an approved one.
pub(super) fn start_planner(step: &mut Step, by: Author, text: String, own: TaskSpec) -> Result<Answer, Refusal> {
    limits::require_text("request", &text, "`nightcrew planner start TEXT`")?;
    if let Some(Tab { name, .. }) = step.team.open_tab_with_role(Role::Planner) {
        let hint = format!("Give it the job with `nightcrew send {name} TEXT`.");
        return Err(Code::TwoPlanners.because("The Team has a Planner already.", hint));
    }
    require_budget(step)?;
    require_agent_capacity(step)?;
    let (provider, model) = step.team.config.settings.provider_for(Role::Planner, Some(&own));
    let planner =
        tabs::open(step, Role::Planner, manager_provider(step, &provider)?, model, step.team.config.canonical());
    step.team.plan_mut(KEY).planner = Some(planner);
    step.tab_event(planner, EventKind::PlanAdopted, "is bound to the plan");
    messages::queue(step, by, planner, MessageKind::Message, None, text);
    tabs::tell_later(step, planner, prompts::board(&step.team));
    Ok(Answer::Tab(planner))
}

pub(super) fn approve(step: &mut Step) -> Result<Answer, Refusal> {
    if step.team.plan.state != PlanState::Draft {
        let reason = format!("The plan is {}, not a draft.", step.team.plan.state);
        return Err(Code::PlanNotDraft.because(reason, "See where it stands with `nightcrew plan show`."));
    }
    // An owner in the seat has just given the approval.
    if step.team.lacks_owners_approval() && step.team.seat() != Seat::Owner {
        refuse_faults(plan_faults(&step.team))?;
        adopt(step)?;
        super::owners_approval::ask_for_approval(step);
        return Ok(Answer::Plan);
    }
    activate(step, "")
}

/// `by` ends the words "plan approved".
pub(super) fn activate(step: &mut Step, by: &str) -> Result<Answer, Refusal> {
    refuse_faults(plan_faults(&step.team))?;
    adopt(step)?;
    step.team.plan_mut(KEY).state = PlanState::Active;
    step.team.plan_mut(KEY).approval = Default::default();
    step.team.plan_mut(KEY).unannounced = false;
    let number = step.next_number();
    step.team.plan_mut(KEY).baseline.iter_mut().for_each(|baseline| baseline.number = number);
    step.event(EventKind::PlanApproved, format!("plan approved{by}: {}", counted(step.team.plan_size(), "task")));
    tasks_changed(step);
    Ok(Answer::Plan)
}

/// The rules Orchestrator approves a draft that has no faults. Otherwise the owner gets a notice that lists them.
pub fn approve_by_rule(step: &mut Step) {
    if step.team.seat() != Seat::Rules
        || step.team.plan.state != PlanState::Draft
        || step.team.has_no_plan()
        || step.team.is_planner_busy()
        || step.team.plan.awaits_the_owner()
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
