//! The closing account, as the Orchestrator hands it in.

use serde::{Deserialize, Serialize};

use crate::state::GoalMet;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NewAccount {
    pub text: String,
    pub met: Option<GoalMet>,
    pub caveats: Vec<String>,
    pub look_at: Vec<String>,
}
