//! The next step that a model suggests for an agent.

use nightcrew_core::{
    api::{
        Code,
        view::{NextState, NextView},
    },
    state::ProviderChoice,
};

pub fn line(view: &NextView) -> String {
    let is_stale = view.held.as_ref().is_some_and(|held| held.code == Code::StaleSuggestion);
    let state = match view.state {
        NextState::Ready if is_stale => "for an older goal".to_owned(),
        NextState::Ready if view.changes_goal => "would change the goal".to_owned(),
        state => state.to_string(),
    };
    let text = view.text.as_ref().or(view.reason.as_ref()).map(|text| format!(": {text}"));
    format!("{state}{}{}", if view.autorun { ", autorun" } else { "" }, text.unwrap_or_default())
}

pub fn model(choice: &ProviderChoice) -> String {
    match (&choice.provider, &choice.model) {
        (Some(provider), Some(model)) => format!("Next steps are suggested by {provider}, with {model}."),
        (Some(provider), None) => format!("Next steps are suggested by {provider}."),
        (None, _) => "The Team has no model for suggestions, so none is made.".into(),
    }
}
