//! Views of an agent's standing goal and of its suggested next step.

use super::{
    Code, Refusal,
    view::{GoalView, NextState, NextView},
};
use crate::state::{Activity, Driver, Next, Tab, Team};

pub fn agent_named<'a>(team: &'a Team, name: &str) -> Result<&'a Tab, Refusal> {
    Some(team.open_agent_named(name)?).filter(|tab| tab.can_be_steered()).ok_or_else(|| {
        Code::ReadOnlyTab.because(
            format!("The {name} is there for one turn, and has no goal or next step."),
            "See `nightcrew status`.",
        )
    })
}

pub fn goal(team: &Team, tab: &Tab) -> Result<GoalView, Refusal> {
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
        armed: team.armed.get(&tab.id) == Some(&Driver::Rounds),
    })
}

pub fn next(team: &Team, tab: &Tab) -> NextView {
    let mut view = NextView {
        tab: tab.name.clone(),
        state: NextState::Off,
        text: None,
        changes_goal: false,
        revision: None,
        reason: None,
        autorun: matches!(team.armed.get(&tab.id), Some(Driver::Autorun { .. })),
        held: None,
    };
    match tab.steering.next.clone() {
        _ if !team.suggests_for(tab) => {}
        Next::Idle => view.state = NextState::Idle,
        Next::Analyzing { .. } => view.state = NextState::Analyzing,
        Next::Failed { reason } => (view.state, view.reason) = (NextState::Failed, Some(reason)),
        Next::Ready { text, changes_goal, revision } => {
            (view.state, view.text, view.changes_goal, view.revision) =
                (NextState::Ready, Some(text), changes_goal, Some(revision));
            view.held = sendable(tab, true).err();
        }
    }
    view
}

/// The suggestion and whether it changes the goal, if it may be sent now.
pub(crate) fn sendable(tab: &Tab, by_itself: bool) -> Result<(&str, bool), Refusal> {
    let name = &tab.name;
    let write = format!("Write to it yourself: `nightcrew send {name} TEXT`.");
    let Next::Ready { text, changes_goal, revision } = &tab.steering.next else {
        return Err(Code::NoSuggestion
            .because(format!("No suggestion is ready for {name}."), format!("See `nightcrew next show {name}`.")));
    };
    if *revision != tab.steering.revision {
        let reason = format!(
            "The suggestion is for revision {revision} of the goal, which is at {} now.",
            tab.steering.revision
        );
        return Err(Code::StaleSuggestion.because(reason, write));
    }
    if tab.activity() == Some(Activity::Unknown) {
        return Err(Code::StateUnknown.because(
            format!("The state of {name} is unknown, so it gets no turn."),
            format!("Look with `nightcrew tab read {name}`."),
        ));
    }
    if *changes_goal && by_itself {
        return Err(Code::ChangesGoal.because(
            "The suggestion would change the goal, so it never runs by itself.",
            format!("To take it: `nightcrew next run {name}`."),
        ));
    }
    Ok((text, *changes_goal))
}
