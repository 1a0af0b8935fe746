//! Views of a Team's settings.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{refusal::Refusal, state::SettingChange};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ConfigView {
    /// The Team's name. `None` if these are the settings that a new Team would get.
    pub team: Option<String>,
    pub settings: Vec<Setting>,
    /// What a reload would change. If it would be refused, `error` says why.
    pub pending: Vec<SettingChange>,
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
    pub changes: Vec<SettingChange>,
}
