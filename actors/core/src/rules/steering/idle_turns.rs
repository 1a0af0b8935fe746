//! Starting a turn for an agent that has fallen idle: a round toward its goal, or its suggestion by autorun.

use super::{
    KEY,
    goals::block_goal,
    suggestions_and_autorun::{drop_suggestion, sendable},
};
use crate::{
    api::EventKind,
    ids::TabId,
    limits, prompts,
    rules::{messages, repository, step::Step, tabs},
    state::{
        Author, Mandate, MessageKind, PairPhase, Phase, PlanState, Role, Status, Suggestion, Tab, TurnDriver, Wanted,
    },
    text::counted,
};

/// Replaces the tab's driver.
pub(super) fn arm(step: &mut Step, id: TabId, driver: Option<TurnDriver>) {
    if driver.is_some() {
        step.team.steering_mut(KEY, id).is_past_default = true;
    }
    let before = match driver {
        Some(driver) => step.team.armed_mut(KEY).insert(id, driver),
        None => step.team.armed_mut(KEY).remove(&id),
    };
    if before != driver {
        let text = match driver {
            Some(TurnDriver::Rounds) => "its goal's rounds are armed",
            Some(TurnDriver::Autorun { .. }) => "autorun is armed",
            None => "nothing starts its turns any more",
        };
        step.tab_event(id, EventKind::ArmingChanged, text);
    }
}

/// Applies the `autorun` setting, once for each tab, so that whatever ends autorun ends it for good.
pub(super) fn arm_by_default(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    let is_untouched = !tab.steering.is_past_default && tab.steering.goal.is_none();
    if step.team.config.settings.autorun && is_untouched && step.team.suggests_for(tab) {
        arm(step, id, Some(TurnDriver::Autorun { turns: 0 }));
    }
}

pub fn disarm_autorun(step: &mut Step, id: TabId) {
    if matches!(step.team.armed.get(&id), Some(TurnDriver::Autorun { .. })) {
        arm(step, id, None);
    }
}

pub fn forget_tab(step: &mut Step, id: TabId) {
    step.team.armed_mut(KEY).remove(&id);
    drop_suggestion(step, id);
}

/// Disarms every tab and drops unfinished suggestions, for a Team that is being closed.
pub fn disarm_all(step: &mut Step) {
    step.team.armed_mut(KEY).clear();
    for id in step.team.tabs.current().keys_where(|tab| matches!(tab.steering.next, Suggestion::Analyzing { .. })) {
        drop_suggestion(step, id);
    }
}

/// An agent that waits for a report, a verdict or a command's result does not count as idle.
fn has_fallen_idle(step: &Step, tab: &Tab) -> bool {
    let team = &step.team;
    let waits = match (tab.role, team.plan.pair.as_ref().map(|pair| &pair.phase)) {
        (
            Role::Lead | Role::Challenger,
            Some(PairPhase::Undelivered { .. } | PairPhase::Executing | PairPhase::Testing),
        ) => team.plan.state == PlanState::Active,
        (Role::Challenger, Some(PairPhase::Review)) => team.plan.state == PlanState::Active,
        (Role::Orchestrator, _) => {
            team.currently_planned().any(|task| task.status == Status::InProgress || team.waves.holds(&task.spec.id))
        }
        _ => team.task_held_by(tab).is_some_and(|task| {
            !matches!(task.phase(), Some(Phase::Handed { .. }))
                || task.accepted_commit().is_some()
                || task.attempt.as_ref().is_some_and(|attempt| attempt.watch.is_due)
        }),
    };
    let is_held_back = team.plan.state == PlanState::Paused
        || team.spending.is_spent
        || team.is_cut_off(tab)
        || tab.transfer().is_some()
        || team
            .spending
            .limits
            .get(&tab.provider)
            .is_some_and(|limit| limit.until.is_some() || limit.first_resumed.is_some());
    tab.wanted == Wanted::Running
        && tabs::has_nothing_to_do(step, tab)
        && !(waits || is_held_back || tabs::is_sending(step, tab) || team.awaits_an_answer(tab))
}

/// Queues a message only if it goes out in this same decision, so that none is left over after the tab is disarmed.
pub fn queue_turn_if_idle(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    let Some(driver) = step.team.armed.get(&id).copied().filter(|_| has_fallen_idle(step, tab)) else { return };
    let failed_plans = step.team.plan.pair.as_ref().map_or(0, |pair| pair.failed_plans);
    match (driver, tab.steering.goal.clone()) {
        (TurnDriver::Rounds, _)
            if tab.role == Role::Lead && failed_plans > step.team.config.settings.retries.bounce =>
        {
            block_goal(step, id, format!("{failed_plans} plans in a row have failed (retries.bounce)"))
        }
        (TurnDriver::Rounds, Some(goal)) if goal.rounds >= goal.budget => {
            block_goal(step, id, format!("it has spent its {}", counted(goal.budget as usize, "round")))
        }
        (TurnDriver::Rounds, _) if tab.failures > step.team.config.settings.retries.restart => {
            block_goal(step, id, format!("{} turns in a row have failed", tab.failures))
        }
        (TurnDriver::Rounds, Some(mut goal)) => {
            if !repository::is_ready_for_turn(step, id) {
                return;
            }
            let tab = &step.team.tabs[&id];
            goal.rounds += 1;
            let (text, event) =
                (prompts::round(tab, &goal), format!("round {} of {} toward its goal", goal.rounds, goal.budget));
            let steering = step.team.steering_mut(KEY, id);
            (steering.goal, steering.mandate) = (Some(goal), Mandate::Round(steering.revision));
            step.tab_event(id, EventKind::GoalRound, event);
            messages::queue(step, Author::Host, id, MessageKind::Round, None, text);
        }
        (TurnDriver::Autorun { turns: ..limits::ROUNDS }, _) => {
            let Ok((text, _)) = sendable(tab, true) else { return };
            let text = format!("A model suggests this next step, and no person has read it:\n{text}");
            if !repository::is_ready_for_turn(step, id) {
                return;
            }
            if let Some(TurnDriver::Autorun { turns }) = step.team.armed_mut(KEY).get_mut(&id) {
                *turns += 1;
            }
            messages::queue(step, Author::Host, id, MessageKind::Suggestion, None, text);
        }
        _ => arm(step, id, None),
    }
}
