//! Views of what a Team has used and may use.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};

pub use crate::state::UsageView;
use crate::state::{Budget, Measure, Role, Team};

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
}

impl SpendingView {
    pub fn of(team: &Team, now: Moment) -> Self {
        let spending = &team.spending;
        let limit = |provider: &String| {
            Some(LimitView { provider: provider.clone(), until: spending.limited_until(provider)? })
        };
        Self {
            usage: spending.total().into(),
            usage_by_role: spending.by_role.iter().map(|(role, usage)| (*role, (*usage).into())).collect(),
            elapsed_ms: spending.used(Measure::Time, now),
            budget: spending.budget,
            budget_spent: spending.is_spent,
            limits: spending.limits.keys().filter_map(limit).collect(),
        }
    }

    pub fn elapsed(&self) -> Wait {
        Wait::millis(self.elapsed_ms).rounded()
    }
}
