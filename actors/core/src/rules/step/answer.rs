//! What a rule answers a request with.

use serde_json::Value;

use crate::ids::{TabId, TaskId};

/// Names the view that the caller gets. It is rendered after the state has settled, so it shows all consequences.
pub enum Answer {
    Team,
    Plan,
    /// The plan, with the faults for which its approval would be refused.
    EditedPlan,
    Task(TaskId),
    Tab(TabId),
    Goal(TabId),
    Next(TabId),
    /// The Blueprint with this name, in lower case.
    Blueprint(String),
    Curator,
    Spending,
    /// A reply that the rule has written itself.
    Value(Value),
}

pub fn json(view: impl serde::Serialize) -> Value {
    serde_json::to_value(view).expect("views hold only what arrived as JSON")
}
