//! A task's own git worktree and branch.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub path: PathBuf,
    pub branch: String,
    /// From the Team's counter. Tasks that landed after it are unknown to this lane.
    pub number: u64,
    /// The destination's tip when the lane was made. Set once setup has passed.
    pub base: Option<String>,
    /// Commits on the destination after this one, other than landings, are suspects when its test is red.
    #[serde(default)]
    pub baseline: Option<String>,
    /// Its tree after setup, in a lane that was made before lanes kept that record themselves.
    pub after_setup: Option<String>,
    /// The peer that has a copy, in which the work is done. This lane follows it after each turn.
    pub peer: Option<String>,
    pub cleanup: Option<Cleanup>,
}

impl Lane {
    pub(crate) fn new(path: PathBuf, branch: String, number: u64) -> Self {
        Self { path, branch, number, base: None, baseline: None, after_setup: None, peer: None, cleanup: None }
    }
}

/// What is left of a lane that could not be removed whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cleanup {
    BranchOnly,
    Debt { reason: String, bytes: u64 },
}
