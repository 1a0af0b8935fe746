//! Setting, pausing, completing and clearing a standing goal.

use super::{KEY, idle_turns::arm};
use crate::{
    api::{Caller, EventKind, view::GoalView},
    ids::TabId,
    limits,
    refusal::{Code, Refusal},
    rules::{
        notices, plan,
        step::{Answer, Step, json},
        tabs,
    },
    state::{Author, Goal, GoalState, Mandate, Subject, Tab, Team, TurnDriver},
};

pub fn steerable_agent<'a>(team: &'a Team, name: &str) -> Result<&'a Tab, Refusal> {
    Some(team.open_agent_named(name)?).filter(|tab| tab.can_be_steered()).ok_or_else(|| {
        Code::ReadOnlyTab.because(
            format!("The {name} is there for one turn, and has no goal or next step."),
            "See `nightcrew status`.",
        )
    })
}

pub fn goal_view(team: &Team, tab: &Tab) -> Result<GoalView, Refusal> {
    let name = tab.name.clone();
    let Some(goal) = tab.steering.goal.clone() else {
        return Err(Code::NoGoal.because(
            format!("{name} has no standing goal."),
            format!("The owner gives it one with `nightcrew goal set {name} TEXT`."),
        ));
    };
    Ok(GoalView {
        tab: name,
        goal,
        revision: tab.steering.revision,
        armed: team.armed.get(&tab.id) == Some(&TurnDriver::Rounds),
    })
}

/// Finds the tab, if the caller may change its goal. `in_a_round` also allows an agent in a round of the goal's present
/// revision.
fn require_mandate(step: &Step, caller: &Caller, name: &str, in_a_round: bool) -> Result<(TabId, Author), Refusal> {
    let (tab, by) = (steerable_agent(&step.team, name)?, caller.author(&step.team)?);
    let ask = "Say what you would change with `nightcrew send owner TEXT`, or in your report.";
    match (caller.tab(&step.team)?, tab.steering.mandate) {
        (Some(own), _) if own.id != tab.id => {
            Err(Code::NotYours.because(format!("The goal of {} is not yours.", tab.name), ask))
        }
        (None, _) | (_, Mandate::Owner) => Ok((tab.id, by)),
        (_, Mandate::Round(revision)) if in_a_round && revision == tab.steering.revision => Ok((tab.id, by)),
        (_, Mandate::Round(_)) if in_a_round => Err(Code::StaleRevision.because(
            "The goal has changed since this round began.",
            format!("End your turn. See `nightcrew goal show {name}`."),
        )),
        _ => Err(Code::NoMandate
            .because("Only the owner may do that to a goal, and the owner did not write this turn.", ask)),
    }
}

pub(super) fn set_goal(
    step: &mut Step,
    caller: &Caller,
    name: &str,
    text: String,
    rounds: Option<u32>,
) -> Result<Answer, Refusal> {
    let (id, by) = require_mandate(step, caller, name, false)?;
    limits::require_text("goal", &text, "`nightcrew goal set TAB TEXT`")?;
    if rounds == Some(0) {
        return Err(Code::BadRequest.because(
            "A budget of zero would allow no round.",
            "Give one: `nightcrew goal set TAB TEXT --rounds 20`.",
        ));
    }
    let event = format!("its goal is set by {by}: {text}");
    step.team.steering_mut(KEY, id).goal = Some(Goal {
        text,
        state: GoalState::Active,
        budget: rounds.unwrap_or(limits::ROUNDS),
        rounds: 0,
        reason: None,
    });
    goal_changed(step, id, &event);
    start_rounds(step, id);
    Ok(Answer::Goal(id))
}

/// Making a goal active also arms it. Arming alone does not count as a change of the goal.
pub fn set_goal_state(step: &mut Step, caller: &Caller, name: &str, state: GoalState) -> Result<Answer, Refusal> {
    let (id, by) = require_mandate(step, caller, name, state == GoalState::Complete)?;
    let goal = goal_view(&step.team, &step.team.tabs[&id])?.goal;
    if goal.state == GoalState::Complete && state != GoalState::Complete {
        return Err(Code::WrongStatus.because(
            format!("The goal of {name} is complete."),
            format!("Give it another: `nightcrew goal set {name} TEXT`."),
        ));
    }
    if goal.state != state {
        let rounds = if state == GoalState::Active && goal.rounds >= goal.budget { 0 } else { goal.rounds };
        step.team.steering_mut(KEY, id).goal = Some(Goal { state, rounds, reason: None, ..goal });
        goal_changed(step, id, &format!("its goal is {state}, by {by}"));
    }
    if state == GoalState::Active {
        start_rounds(step, id);
    }
    Ok(Answer::Goal(id))
}

/// Arms the goal. The owner asked for that, so it also resets the failure counts that would block the goal.
fn start_rounds(step: &mut Step, id: TabId) {
    tabs::clear_failures(step, id);
    plan::renew_pair_budget(step, id);
    arm(step, id, Some(TurnDriver::Rounds));
}

pub(super) fn clear_goal(step: &mut Step, caller: &Caller, name: &str) -> Result<Answer, Refusal> {
    let (id, by) = require_mandate(step, caller, name, false)?;
    let view = goal_view(&step.team, &step.team.tabs[&id])?;
    step.team.steering_mut(KEY, id).goal = None;
    goal_changed(step, id, &format!("its goal is cleared by {by}"));
    Ok(Answer::Value(json(GoalView { revision: view.revision + 1, armed: false, ..view })))
}

/// A goal that is no longer active disarms the tab, also of autorun.
fn goal_changed(step: &mut Step, id: TabId, text: &str) {
    let steering = step.team.steering_mut(KEY, id);
    steering.revision += 1;
    let is_active = steering.goal.as_ref().is_some_and(|goal| goal.state == GoalState::Active);
    notices::close(step, &Subject::Goal(id));
    step.tab_event(id, EventKind::GoalChanged, text);
    if !is_active {
        arm(step, id, None);
    }
}

pub(super) fn block_goal(step: &mut Step, id: TabId, reason: String) {
    let tab = &step.team.tabs[&id];
    let text = format!("The standing goal of {} is blocked: {reason}. With retry it goes on.", tab.name);
    step.team
        .steering_mut(KEY, id)
        .goal
        .iter_mut()
        .for_each(|goal| (goal.state, goal.reason) = (GoalState::Blocked, Some(reason.clone())));
    goal_changed(step, id, &format!("its goal is blocked: {reason}"));
    notices::raise(step, Subject::Goal(id), text);
}
