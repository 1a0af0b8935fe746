//! The extra state of a pair: a Team in which a lead plans and reviews, and a challenger does the tasks.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    #[serde(rename = "leg")]
    pub phase: PairPhase,
    /// How often the challenger was told to go on after ending its turn too early, since its last report.
    pub corrections: u32,
    /// How many plans in a row have failed since the owner last wrote to the lead.
    pub failed_plans: u32,
}

/// Where the plan is on its way from the lead to the challenger and back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PairPhase {
    #[default]
    Drafting,
    /// Approved, but not yet sent to the challenger. `error` is set if the challenger lacks full access.
    Undelivered {
        error: Option<String>,
    },
    Executing,
    Testing,
    Review,
}
