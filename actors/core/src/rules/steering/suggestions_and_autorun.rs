//! The owner's commands about an agent's suggested next step.

use super::{
    KEY,
    goals::{set_goal, steerable_agent},
    idle_turns::{arm, disarm_autorun},
};
use crate::{
    api::{Caller, EventKind},
    ids::TabId,
    refusal::{Code, Refusal},
    rules::{
        messages,
        step::{Answer, Step},
    },
    state::{Activity, Suggestion, Tab, TurnDriver},
};

/// Returns the suggestion and whether it changes the goal, if it may be sent now. `by_itself` is for autorun.
pub fn sendable(tab: &Tab, by_itself: bool) -> Result<(&str, bool), Refusal> {
    let name = &tab.name;
    let write = format!("Write to it yourself: `nightcrew send {name} TEXT`.");
    let Suggestion::Ready { text, changes_goal, revision } = &tab.steering.next else {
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

/// Discards the tab's suggestion, for instance because a new turn has made it stale.
pub(super) fn drop_suggestion(step: &mut Step, id: TabId) {
    if step.team.tabs[&id].steering.next != Suggestion::Idle {
        step.team.steering_mut(KEY, id).next = Suggestion::Idle;
    }
}

/// The Team no longer has a model for suggestions.
pub fn stop_suggestions(step: &mut Step) {
    for id in step.team.tabs.current().keys_where(Tab::can_be_steered) {
        drop_suggestion(step, id);
        disarm_autorun(step, id);
    }
}

fn advised_tab<'a>(step: &'a Step, name: &str) -> Result<&'a Tab, Refusal> {
    let tab = steerable_agent(&step.team, name)?;
    let hint = "Name one with `nightcrew next model MODEL`, or under [suggestions] in the config.";
    step.team
        .config
        .settings
        .suggestions
        .as_ref()
        .map(|_| tab)
        .ok_or_else(|| Code::NoSuggestionModel.because("The Team has no model for suggestions.", hint))
}

pub(super) fn switch_suggestions(step: &mut Step, name: &str, is_on: bool) -> Result<Answer, Refusal> {
    let id = advised_tab(step, name)?.id;
    step.team.steering_mut(KEY, id).suggests = Some(is_on);
    if !is_on {
        drop_suggestion(step, id);
        disarm_autorun(step, id);
    }
    step.tab_event(id, EventKind::SuggestionChanged, if is_on { "suggestions are on" } else { "suggestions are off" });
    Ok(Answer::Next(id))
}

pub(super) fn switch_autorun(step: &mut Step, name: &str, is_on: bool) -> Result<Answer, Refusal> {
    let tab = advised_tab(step, name)?;
    match (tab.id, is_on) {
        (id, false) => {
            step.team.steering_mut(KEY, id).is_past_default = true;
            disarm_autorun(step, id);
        }
        (id, true) if step.team.suggests_for(tab) => arm(step, id, Some(TurnDriver::Autorun { turns: 0 })),
        _ => {
            return Err(Code::SuggestionsOff.because(
                format!("Suggestions are off for {name}."),
                format!("Use `nightcrew next on {name}` first."),
            ));
        }
    }
    Ok(Answer::Next(advised_tab(step, name)?.id))
}

/// A suggested goal becomes the goal. Any other step is sent as the owner's message.
pub(super) fn run_suggestion(step: &mut Step, name: &str, edited: Option<String>) -> Result<Answer, Refusal> {
    let tab = advised_tab(step, name)?;
    let (id, budget, (text, changes_goal)) =
        (tab.id, tab.steering.goal.as_ref().map(|goal| goal.budget), sendable(tab, false)?);
    let text = edited.unwrap_or_else(|| text.to_owned());
    if changes_goal {
        set_goal(step, &Caller::Owner, name, text, budget)?
    } else {
        messages::send(step, &Caller::Owner, name, text)?
    };
    drop_suggestion(step, id);
    Ok(Answer::Next(id))
}
