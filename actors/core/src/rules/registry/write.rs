//! The result of a decision about the registry.

use serde_json::Value;

use crate::{
    ids::TeamId,
    rules::step::{Context, Decision},
    state::{Registry, Team},
};

/// The new registry and the decisions of the Teams concerned, which have to be stored in one transaction.
#[derive(Clone, Debug)]
pub struct RegistryWrite {
    pub registry: Registry,
    pub teams: Vec<Decision>,
    /// Closed Teams that nothing can restore any more, and that have no lane. Their rows are to be deleted.
    pub forgotten: Vec<TeamId>,
    pub reply: Value,
}

/// A Team that takes no other input until the write is stored.
pub type HeldTeam<'a> = (&'a Team, Context);

impl RegistryWrite {
    pub fn of(registry: Registry) -> Self {
        Self { registry, teams: Vec::new(), forgotten: Vec::new(), reply: Value::Null }
    }
}
