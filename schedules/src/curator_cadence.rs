//! The interval between two of the Curator's rounds of oversight.

use serde::{Deserialize, Serialize};

use crate::wait::Wait;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cadence(Wait);

impl Cadence {
    pub const SHORTEST: Wait = Wait::minutes(45);
    pub const LONGEST: Wait = Wait::minutes(120);

    pub fn nearest_to(wait: Wait) -> Self {
        Self(wait.clamp(Self::SHORTEST, Self::LONGEST))
    }

    /// One and a half times as long, for after a round in which nothing happened.
    pub fn lengthened(self) -> Self {
        Self::nearest_to(Wait::millis(self.0.as_millis() / 2 * 3).rounded())
    }

    pub fn wait(self) -> Wait {
        self.0
    }
}

impl Default for Cadence {
    fn default() -> Self {
        Self(Self::SHORTEST)
    }
}
