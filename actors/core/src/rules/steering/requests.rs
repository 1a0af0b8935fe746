//! Hands each of this room's requests to its rule.

use super::{
    goals::{clear_goal, set_goal, set_goal_state},
    suggestions_and_autorun::{run_suggestion, switch_autorun, switch_suggestions},
};
use crate::{
    api::{Caller, SteeringRequest},
    refusal::Refusal,
    rules::step::{Answer, Step},
    state::GoalState,
};

pub fn handle(step: &mut Step, caller: &Caller, request: SteeringRequest) -> Result<Answer, Refusal> {
    match request {
        SteeringRequest::GoalSet { tab, text, rounds } => set_goal(step, caller, &tab, text, rounds),
        SteeringRequest::GoalPause { tab } => set_goal_state(step, caller, &tab, GoalState::Paused),
        SteeringRequest::GoalResume { tab } => set_goal_state(step, caller, &tab, GoalState::Active),
        SteeringRequest::GoalComplete { tab } => set_goal_state(step, caller, &tab, GoalState::Complete),
        SteeringRequest::GoalClear { tab } => clear_goal(step, caller, &tab),
        SteeringRequest::NextRun { tab, text } => run_suggestion(step, &tab, text),
        SteeringRequest::NextAutorun { tab, on } => switch_autorun(step, &tab, on),

        SteeringRequest::NextSwitch { tab, on } => switch_suggestions(step, &tab, on),
    }
}
