//! What the morning's account needs beyond the tasks.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanEnd {
    pub account: Option<String>,
}
