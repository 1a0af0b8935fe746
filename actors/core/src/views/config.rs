//! Builds the view of a Team's settings, each with its source.

use serde_json::Value;

use crate::{
    api::view::{ConfigView, Setting},
    state::{ConfigSources, Settings, Team},
};

pub fn settings(settings: &Settings, sources: Option<&ConfigSources>) -> Vec<Setting> {
    let setting = |(key, value): (String, Value)| Setting {
        source: sources.map_or("unknown", |all| all.by_key.get(&key).map_or("default", String::as_str)).to_owned(),
        value,
        key,
    };
    settings.shown().into_iter().map(setting).collect()
}

pub fn config(team: &Team) -> ConfigView {
    let own = &team.config.settings;
    let present = Settings { budget: team.spending.budget, curator: team.curator.settings, ..own.clone() };
    let (mut listed_settings, by_command) = (settings(&present, team.config.sources.as_ref()), own.changes(&present));
    for setting in &mut listed_settings {
        if by_command.iter().any(|change| change.key == setting.key) {
            setting.source =
                if setting.key.starts_with("budget") { "nightcrew budget" } else { "nightcrew curator mode" }.into();
        } else if setting.key == "setup" && team.surroundings.taken_setup.is_some() {
            setting.source = "a proposal that you took".into();
        } else if setting.key.starts_with("suggestions") && team.surroundings.chosen_suggestions.is_some() {
            setting.source = "nightcrew next model".into();
        }
    }
    let on_disk = team.surroundings.changed_config.as_ref();
    ConfigView {
        team: Some(team.config.name.clone()),
        settings: listed_settings,
        pending: on_disk.into_iter().flatten().flat_map(|config| own.changes(&config.settings)).collect(),
        error: on_disk.and_then(|config| config.as_ref().err().cloned()),
    }
}
