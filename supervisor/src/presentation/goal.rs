//! An agent's standing goal.

use nightcrew_core::{api::view::GoalView, state::GoalState};

use super::text::indented;

pub fn describe(view: &GoalView) -> String {
    format!("The goal of {}, revision {}: {}\n{}", view.tab, view.revision, state(view), indented(&view.goal.text, 2))
}

pub fn state(GoalView { goal, armed, .. }: &GoalView) -> String {
    match (goal.state, &goal.reason) {
        (_, Some(reason)) => format!("blocked, since {reason}"),
        (GoalState::Active, _) if !armed => format!("not armed, round {} of {}", goal.rounds, goal.budget),
        (state, _) => format!("{state}, round {} of {}", goal.rounds, goal.budget),
    }
}
