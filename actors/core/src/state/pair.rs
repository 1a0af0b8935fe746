//! What a pair has besides a plan.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub leg: PairPhase,
    /// Turns of the challenger that ended too early, since its last report.
    pub corrections: u32,
    /// In a row, since the owner last wrote to the lead.
    pub failed_plans: u32,
}

/// Where the plan is on its way from the lead to the challenger and back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PairPhase {
    #[default]
    Drafting,
    /// `error` says why the challenger was found to lack full access.
    Undelivered {
        error: Option<String>,
    },
    Executing,
    Testing,
    Review,
}
