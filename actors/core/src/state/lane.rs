//! A task's own git worktree and branch.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub path: PathBuf,
    pub branch: String,
    /// The Team's counter when the lane was made. The lane lacks the tasks that landed with a higher number.
    pub number: u64,
    /// The destination's tip when the lane was made. Set once setup has passed.
    pub base: Option<String>,
    /// When the lane's test fails, commits on the destination after this one, except landings, are possible causes.
    #[serde(default)]
    pub baseline: Option<String>,
    /// A red commit of the destination that the owner has told the Worker to mend. What led up to it may be undone.
    #[serde(default)]
    pub mends: Option<String>,
    /// The git tree after setup. Only lanes made by older versions have it here; newer lanes record it themselves.
    pub after_setup: Option<String>,
    /// The peer whose copy of the lane the Worker uses. The local lane is updated from that copy after each turn.
    pub peer: Option<String>,
    pub cleanup: Option<Cleanup>,
}

impl Lane {
    pub(crate) fn new(path: PathBuf, branch: String, number: u64) -> Self {
        Self {
            path,
            branch,
            number,
            base: None,
            baseline: None,
            mends: None,
            after_setup: None,
            peer: None,
            cleanup: None,
        }
    }
}

/// What remains of a lane that could not be removed completely.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cleanup {
    /// The worktree is removed. The branch is kept, since it is not merged.
    BranchOnly,
    /// The worktree is kept, since it may hold work or its removal failed.
    Debt { reason: String, bytes: u64 },
}
