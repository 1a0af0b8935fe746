//! Settings as a flat list under the keys that the config files use, and the difference between two such lists.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Settings;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SettingChange {
    pub key: String,
    pub from: Value,
    pub to: Value,
}

impl std::fmt::Display for SettingChange {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {} -> {}", self.key, setting_in_words(&self.from), setting_in_words(&self.to))
    }
}

pub fn setting_in_words(value: &Value) -> String {
    if value.is_null() { "none".into() } else { value.to_string() }
}

/// Flattens nested tables into their leaf values, under dotted keys.
pub fn flatten_settings(value: Value) -> BTreeMap<String, Value> {
    let Value::Object(table) = value else { return BTreeMap::new() };
    let entries = |(key, value): (String, Value)| match value {
        Value::Object(_) => {
            flatten_settings(value).into_iter().map(|(inner, value)| (format!("{key}.{inner}"), value)).collect()
        }
        value => vec![(key, value)],
    };
    table.into_iter().flat_map(entries).collect()
}

impl Settings {
    /// Every setting under its key in the config files. Providers' environment variables are hidden, since they often
    /// hold secrets.
    pub fn shown(&self) -> BTreeMap<String, Value> {
        values(self).into_iter().map(|(key, value)| (key.clone(), shown(&key, Some(&value)))).collect()
    }

    pub fn changes(&self, new: &Self) -> Vec<SettingChange> {
        let (old, new) = (values(self), values(new));
        let keys: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
        let differs = |key: &&String| old.get(*key).unwrap_or(&Value::Null) != new.get(*key).unwrap_or(&Value::Null);
        let change = |key: &String| SettingChange {
            key: key.clone(),
            from: shown(key, old.get(key)),
            to: shown(key, new.get(key)),
        };
        keys.into_iter().filter(differs).map(change).collect()
    }
}

fn values(settings: &Settings) -> BTreeMap<String, Value> {
    let as_in_a_file = |(key, value): (String, Value)| match key.split('.').collect::<Vec<_>>()[..] {
        ["min_free_disk"] => Some(("min_free_disk_mb".to_owned(), value)),
        ["providers", name, "resumes"] => Some((format!("providers.{name}.resume"), value)),
        ["providers", _, "system_prompt"] => None,
        _ => Some((key, value)),
    };
    let mut all = serde_json::json!(settings);
    // These are not serialized while they have their defaults.
    all["timeouts"]["git"] = serde_json::json!(settings.timeouts.git);
    all["timeouts"]["leftover"] = serde_json::json!(settings.timeouts.leftover);
    all["timeouts"]["runaway"] = serde_json::json!(settings.timeouts.runaway);
    flatten_settings(all).into_iter().filter_map(as_in_a_file).collect()
}

fn shown(key: &str, value: Option<&Value>) -> Value {
    match value {
        Some(_) if key.starts_with("providers.") && key.contains(".env.") => "[hidden]".into(),
        value => value.cloned().unwrap_or_default(),
    }
}
