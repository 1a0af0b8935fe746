//! What a task has to prove besides a green test, and the record of checks that were weakened on the way.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What a task's test has to do on the code as it was before the task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Proof {
    /// Fail, since the task changes behaviour.
    #[default]
    Change,
    /// Pass, since it changes none.
    Refactor,
}

impl Proof {
    pub fn is_change(&self) -> bool {
        *self == Self::Change
    }
}

/// Asks for the evidence on a task's work, once its gates are green.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EvidenceOrder {
    pub test: String,
    /// `None` if the test is not tried on the old code.
    pub proof: Option<Proof>,
    pub rewrites_tests: Vec<String>,
    /// The task's `edit` and `files`. A judge that is named there exactly is meant to change.
    pub named: Vec<String>,
}

/// An edit after dispatch that may have made a task easier to pass.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weakening {
    pub at: Timestamp,
    pub by: String,
    /// The field's name in a plan file.
    pub field: String,
    pub old: String,
    pub new: String,
    pub after_red: bool,
}

impl std::fmt::Display for Weakening {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { by, field, old, new, after_red, .. } = self;
        let when = if *after_red { "a red check" } else { "dispatch" };
        write!(out, "{by} changed its {field} after {when}, from {old} to {new}")
    }
}
