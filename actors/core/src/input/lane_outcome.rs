//! The results of actions on a lane.

use std::path::PathBuf;

use super::{HostFailure, LaneFailure, PeerFailure, UnusableLane};
use crate::state::{Attachment, Check, DirtyFiles, Skill};

/// One variant for each `LaneAction`.
#[derive(Clone, Debug, PartialEq)]
pub enum LaneOutcome {
    Prepare(Result<Preparation, LaneFailure>),
    SetUp(Result<(), LaneFailure>),
    Confine(Result<Confined, LaneFailure>),
    Check(Result<Checked, LaneFailure>),
    /// `None` also if git could not tell. The landing finds out then.
    TryMerge(Option<Collision>),
    Recall(Result<(), PeerFailure>),
    /// A failure changes nothing, since the end of the turn brings the work home anyway.
    Fetch,
    Inspect(Result<LaneFacts, UnusableLane>),
    Remove(Removal),
    /// The other outcome of `Remove`: the lane is removed, and this many bytes of build output are kept.
    KeptWarm(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Preparation {
    Ready(Prepared),
    /// The task's `unless` command has passed, so there is nothing to do.
    Needless,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prepared {
    pub base: String,
    pub skills: Vec<Skill>,
    pub files: Vec<Attachment>,
    pub canonical: DirtyFiles,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Confined {
    /// The changed paths that lie outside the task's boundary.
    pub paths: Vec<String>,
    /// The folder to which the host moved what git cannot commit, such as a repository nested in the lane.
    pub set_aside: Option<PathBuf>,
    /// The ref that keeps commits made in the local lane, if the peer's copy has replaced them.
    pub replaced: Option<String>,
    /// The git commands with which the Worker has changed other checkouts of the repository, each with its folder.
    pub elsewhere: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checked {
    pub lane: LaneFacts,
    /// The results of the gates that are commands.
    pub commands: Vec<Check>,
    /// Gathered only for work that is green otherwise.
    pub evidence: Option<Box<super::Evidence>>,
    /// The patch for a second reviewer if one was asked for, or why it cannot be given one.
    pub diff: Option<Result<String, String>>,
}

/// What became of a checkout that was to be removed.
#[derive(Clone, Debug, PartialEq)]
pub enum Removal {
    Removed,
    /// The folder is removed. The branch stays, since it is not merged.
    BranchKept,
    /// The folder stays, since it may hold work.
    Retained {
        reason: String,
        bytes: u64,
    },
    Failed(HostFailure),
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
    /// The paths in the task's `files` that the commit lacks.
    pub missing: Vec<String>,
    /// Commits made directly on the destination since the lane began.
    pub strays: Vec<String>,
    pub canonical: DirtyFiles,
    /// Signs of publishing: tags on the lane's own commits or made from it, and its branch on a remote.
    pub published: Vec<String>,
    /// Pushes to the repository's remotes that were made from the lane, or of commits that were made in it.
    pub pushed: Vec<String>,
    /// Tags that were made and pushed since the lane began, where nothing shows by whom.
    pub unclaimed_tags: Vec<String>,
    /// Files with new conflict markers.
    pub conflicted: Vec<String>,
    /// Files in which the lane undoes what the destination has gained since the lane began.
    pub undone: Vec<String>,
    /// Files of which a commit has a version that the owner has rewritten off the destination.
    pub dropped: Vec<String>,
    /// Files with the content of someone else's stash entry.
    pub stashed: Vec<String>,
    /// Set if the lane has commits that were taken off the destination. Its own are those after this one.
    pub fork: Option<String>,
    pub collision: Option<Collision>,
}

/// A lane does not merge into the destination.
#[derive(Clone, Debug, PartialEq)]
pub struct Collision {
    /// The destination's tip.
    pub tip: String,
    /// The files that conflict.
    pub files: Vec<String>,
}
