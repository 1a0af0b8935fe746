//! Views of what a Team has used and may use.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use crate::state::{Budget, Role, UsageView};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptUsage {
    pub attempt: u32,
    #[serde(flatten)]
    pub usage: UsageView,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpendingView {
    pub usage: UsageView,
    pub usage_by_role: BTreeMap<Role, UsageView>,
    /// The time for which the plan has been a draft or active, or an agent in a turn, with the daemon awake.
    pub elapsed_ms: u64,
    pub budget: Budget,
    pub budget_spent: bool,
    pub limits: Vec<LimitView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LimitView {
    pub provider: String,
    pub until: Timestamp,
    #[serde(default)]
    pub trouble: crate::state::ProviderTrouble,
}

impl SpendingView {
    pub fn elapsed(&self) -> Wait {
        Wait::millis(self.elapsed_ms).rounded()
    }
}
