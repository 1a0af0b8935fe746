//! Settings as a flat list, under the keys that the config files use.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Refusal;
use crate::state::{ConfigSources, Settings, Team};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConfigView {
    /// `None` for the settings that a new Team would get.
    pub team: Option<String>,
    pub settings: Vec<Setting>,
    /// What a reload would change, or why it would be refused.
    pub pending: Vec<Change>,
    pub error: Option<Refusal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    pub key: String,
    pub value: Value,
    /// A file's path, a flag, a command, or `default`.
    pub source: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reloaded {
    pub team: String,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub key: String,
    pub from: Value,
    pub to: Value,
}

impl std::fmt::Display for Change {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {} -> {}", self.key, in_words(&self.from), in_words(&self.to))
    }
}

pub fn in_words(value: &Value) -> String {
    if value.is_null() { "none".into() } else { value.to_string() }
}

/// Each value that is no table, under its dotted key.
pub fn flatten(value: Value) -> BTreeMap<String, Value> {
    let Value::Object(table) = value else { return BTreeMap::new() };
    let entries = |(key, value): (String, Value)| match value {
        Value::Object(_) => {
            flatten(value).into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)).collect()
        }
        value => vec![(key, value)],
    };
    table.into_iter().flat_map(entries).collect()
}

fn values(settings: &Settings) -> BTreeMap<String, Value> {
    let as_in_a_file = |(key, value): (String, Value)| match key.split('.').collect::<Vec<_>>()[..] {
        ["min_free_disk"] => Some(("min_free_disk_mb".to_owned(), value)),
        ["providers", name, "resumes"] => Some((format!("providers.{name}.resume"), value)),
        ["providers", _, "system_prompt"] => None,
        _ => Some((key, value)),
    };
    flatten(serde_json::json!(settings)).into_iter().filter_map(as_in_a_file).collect()
}

/// A provider's variables are often its keys.
fn shown(key: &str, value: Option<&Value>) -> Value {
    match value {
        Some(_) if key.starts_with("providers.") && key.contains(".env.") => "[hidden]".into(),
        value => value.cloned().unwrap_or_default(),
    }
}

pub fn changes(old: &Settings, new: &Settings) -> Vec<Change> {
    let (old, new) = (values(old), values(new));
    let keys: std::collections::BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let differs = |key: &&String| old.get(*key).unwrap_or(&Value::Null) != new.get(*key).unwrap_or(&Value::Null);
    let change =
        |key: &String| Change { key: key.clone(), from: shown(key, old.get(key)), to: shown(key, new.get(key)) };
    keys.into_iter().filter(differs).map(change).collect()
}

pub fn listing(settings: &Settings, sources: Option<&ConfigSources>) -> Vec<Setting> {
    let setting = |(key, value): (String, Value)| Setting {
        source: sources.map_or("unknown", |all| all.by_key.get(&key).map_or("default", String::as_str)).to_owned(),
        value: shown(&key, Some(&value)),
        key,
    };
    values(settings).into_iter().map(setting).collect()
}

pub fn of_team(team: &Team) -> ConfigView {
    let own = &team.charter.settings;
    let present = Settings { budget: team.spending.budget, curator: team.curator.settings, ..own.clone() };
    let (mut settings, by_command) = (listing(&present, team.charter.sources.as_ref()), changes(own, &present));
    for setting in &mut settings {
        if by_command.iter().any(|change| change.key == setting.key) {
            setting.source =
                if setting.key.starts_with("budget") { "nightcrew budget" } else { "nightcrew curator mode" }.into();
        } else if setting.key == "setup" && team.surroundings.taken_setup.is_some() {
            setting.source = "a proposal that you took".into();
        }
    }
    let on_disk = team.surroundings.changed_config.as_ref();
    ConfigView {
        team: Some(team.charter.name.clone()),
        settings,
        pending: on_disk.into_iter().flatten().flat_map(|config| changes(own, &config.settings)).collect(),
        error: on_disk.and_then(|config| config.as_ref().err().cloned()),
    }
}
