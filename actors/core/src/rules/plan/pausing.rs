//! Pausing and resuming the plan, and reopening one that has ended.

use super::KEY;
use crate::{
    api::EventKind,
    refusal::{Code, Refusal},
    rules::{
        notices, oversight,
        preconditions::{not_active, require_budget},
        step::{Answer, Step},
    },
    state::{Author, PlanState, Role, Subject},
};

pub fn pause(step: &mut Step, by: &Author) -> Result<Answer, Refusal> {
    if !matches!(step.team.plan.state, PlanState::Active | PlanState::Paused) {
        return Err(not_active(step));
    }
    step.team.plan_mut(KEY).paused_by_owner |= *by == Author::Owner;
    // The owner's pause goes on after the budget is raised.
    *step.team.paused_by_budget_mut(KEY) &= *by != Author::Owner;
    if step.team.plan.state == PlanState::Active {
        step.team.plan_mut(KEY).state = PlanState::Paused;
        notices::close(step, &Subject::Standstill);
        step.event(EventKind::PlanPaused, format!("plan paused by {by}"));
        if *by != Author::Owner {
            let name = &step.team.config.name;
            let text = format!("The {by} paused the plan. `nightcrew plan resume --team {name}` continues it.");
            notices::raise(step, Subject::Plan, text);
        }
    }
    Ok(Answer::Plan)
}

/// Also gives a failed plan another run of its release gate.
pub(super) fn resume(step: &mut Step, by: &Author) -> Result<Answer, Refusal> {
    require_budget(step)?;
    match step.team.plan.state {
        PlanState::Active => return Ok(Answer::Plan),
        PlanState::Draft | PlanState::Complete => return Err(not_active(step)),
        PlanState::Paused if step.team.plan.paused_by_owner && *by != Author::Owner => {
            let reason = "The owner paused the plan, so only the owner resumes it.";
            return Err(Code::NotOwner.because(reason, "Ask with `nightcrew ask TEXT`."));
        }
        PlanState::Paused => {
            step.team.plan_mut(KEY).unannounced |=
                *by == Author::Owner && step.team.open_tab_with_role(Role::Orchestrator).is_some()
        }
        PlanState::Failed if step.team.lacks_owners_approval() => return Err(not_active(step)),
        PlanState::Failed => step.team.plan_mut(KEY).release = None,
    }
    step.team.plan_mut(KEY).pair.iter_mut().for_each(|pair| pair.corrections = 0);
    if *by == Author::Owner {
        oversight::end_blocker_waits(step);
    }
    reactivate(step);
    Ok(Answer::Plan)
}

pub fn pause_for_budget(step: &mut Step) {
    if step.team.plan.state == PlanState::Active {
        step.team.plan_mut(KEY).state = PlanState::Paused;
        *step.team.paused_by_budget_mut(KEY) = true;
        notices::close(step, &Subject::Standstill);
        step.event(EventKind::PlanPaused, "plan paused, since its budget is spent");
    }
}

/// Ends the pause, if only a spent budget caused it.
pub fn resume_after_budget(step: &mut Step) {
    if std::mem::take(step.team.paused_by_budget_mut(KEY)) {
        step.team.plan_mut(KEY).unannounced = true;
        reactivate(step);
    }
}

/// A task was added or has changed its status. That ends a standstill, and reopens a plan that had ended.
pub fn tasks_changed(step: &mut Step) {
    oversight::end_standstill(step);
    if step.team.plan.state.has_ended() {
        reactivate(step);
    }
}

fn reactivate(step: &mut Step) {
    step.team.plan_mut(KEY).state = PlanState::Active;
    step.team.plan_mut(KEY).paused_by_owner = false;
    notices::close(step, &Subject::Plan);
    step.event(EventKind::PlanResumed, "the plan is active again");
}
