//! What can come of an effect.

use std::{collections::BTreeMap, path::PathBuf};

use super::Output;
use crate::{
    ids::TaskId,
    state::{Attachment, Blame, Check, Receipt, Skill, Traces},
};

/// What came of merging one lane in the stage.
#[derive(Clone, Debug, PartialEq)]
pub enum Merge {
    /// With the merge commit.
    Made(String),
    /// In these files.
    Conflicts(Vec<String>),
    /// It changes this file, which is reserved.
    Reserved(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    Failed(String),
    /// It failed, and that is no fault of the task's work.
    HeldUp(Blame),
    /// The peer has no room for the launch.
    NoRoom,
    Tip(String),
    Output(Output),
    /// A number that changes whenever the agent gets anywhere.
    Pulse(u64),
    LaneReady(Prepared),
    /// The task's `unless` has passed.
    Needless,
    /// `set_aside` holds what no commit can: a repository that was made in the lane.
    Confined {
        paths: Vec<String>,
        set_aside: Option<PathBuf>,
        /// The ref with what was committed in the lane here, and gave way to its copy on a peer.
        replaced: Option<String>,
    },
    Checked {
        lane: LaneFacts,
        commands: Vec<Check>,
    },
    Inspected(LaneFacts),
    Rebound(Receipt),
    Tested(Vec<(TaskId, Vec<Check>)>),
    Removed,
    BranchKept,
    Retained {
        reason: String,
        bytes: u64,
    },
    Staged {
        base: String,
        head: String,
        merges: BTreeMap<TaskId, Merge>,
        checks: Vec<Check>,
    },
    /// The destination is no longer where the wave was staged.
    Moved,
    Released {
        commit: String,
        check: Check,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prepared {
    pub base: String,
    pub skills: Vec<Skill>,
    pub files: Vec<Attachment>,

    pub canonical: Traces,
}

/// What git says of a lane.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LaneFacts {
    pub head: String,
    /// Commits that the destination lacks.
    pub ahead: u32,
    /// Paths that are changed or new and not committed.
    pub dirty: Vec<String>,
    /// Files that were copied in for the lane's use only, and got committed.
    pub leaked: Vec<String>,
    /// Whether those commits, taken together, change any file.
    pub changes_files: bool,
    /// Submodules that point at a commit which only the lane has.
    pub unshared: Vec<String>,
    /// Named files that the commit lacks.
    pub missing: Vec<String>,
    /// Commits made directly on the destination since the lane began.
    pub strays: Vec<String>,
    pub canonical: Traces,
    /// Tags on the lane's own commits, and its branch on a remote.
    pub published: Vec<String>,
}
