//! The results of effects. Each family of effects has its own type, with a variant for each effect.

use std::collections::BTreeMap;

use super::{AdvanceFailure, HostFailure, LaneOutcome, LaunchFailure, Output, PeerFailure, ProgramFailure, Removal};
use crate::{
    ids::TaskId,
    state::{Blame, Check, Receipt, Squash},
};

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "an outcome is made once for each effect, and never stored")]
pub enum Outcome {
    Tab(TabOutcome),
    Lane(LaneOutcome),
    Landing(LandingOutcome),
    Team(TeamOutcome),
    Forge(super::ForgeOutcome),
    /// The effect was abandoned before it began.
    Cancelled,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TabOutcome {
    Launch(Result<(), LaunchFailure>),
    ReadOutput(Output),
    /// A number that changes whenever the agent makes progress. `None` if the holder did not answer.
    Probe(Option<u64>),
    Health(Result<(), ProgramFailure>),
    CheckAccess(Result<(), ProgramFailure>),
    /// The peer's receipt. `None` if the tab has no transfer any more.
    Rebind(Result<Option<Receipt>, PeerFailure>),
    /// The result of every other action. The provider's facts show later whether it worked.
    Sent,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LandingOutcome {
    Stage(Result<StagedWave, Blame>),
    Advance(Result<(), AdvanceFailure>),
    ReleaseGate(Result<Released, HostFailure>),
    ReadTip(Result<String, HostFailure>),
    /// A stage that could not be removed is reset by its next use, so a failure is not reported.
    RemoveStage,
}

/// The results of effects that concern the Team as a whole.
#[derive(Clone, Debug, PartialEq)]
pub enum TeamOutcome {
    /// After a failure the Worker is no guest, and the peer has no hold on it.
    HandOver(Result<(), super::PeerFailure>),
    PrepareCanonical(Result<(), HostFailure>),
    RemoveCanonical(Removal),
    Test(Vec<PairResult>),
    Snapshot(Result<String, HostFailure>),
    Survey(Survey),
    /// Leaves out the tasks whose commits could not be counted.
    CountCommits(Vec<(TaskId, u32)>),
    Notify(Result<(), ProgramFailure>),
    /// The bytes that are kept. A failure is not reported, since the next task's own `setup` shows it.
    WarmUp(Option<u64>),
    GiveUpWarmLanes,
    Forget,
}

/// What was found for one of a pair's tasks.
#[derive(Clone, Debug, PartialEq)]
pub struct PairResult {
    pub task: TaskId,
    pub checks: Vec<Check>,
    /// The changed paths that lie outside its boundary. `None` if its changes could not be read.
    pub crossed: Option<Vec<String>>,
    /// For the last task: the pushes and tags of the commits that were made during the plan.
    pub published: Vec<String>,
    pub evidence: Option<super::Evidence>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    pub sighting: crate::state::Sighting,
    /// The commits on the destination since the last reading that are no landings.
    pub commits: Vec<String>,
    /// The head and the uncommitted paths of each resting lane that could be read.
    pub lanes: Vec<(TaskId, String, Vec<String>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StagedWave {
    /// The destination's tip, onto which the lanes were merged.
    pub base: String,
    /// The merged result, on which the checks ran.
    pub head: String,
    pub merges: BTreeMap<TaskId, Merge>,
    pub checks: Vec<Check>,
}

/// What came of merging one lane in the stage.
#[derive(Clone, Debug, PartialEq)]
pub enum Merge {
    /// Holds the merge commit.
    Made(String),
    /// The changes have become one ordinary commit.
    Squashed(Squash),
    /// Holds the files that conflict.
    Conflicts(Vec<String>),
    /// The lane was left out, because it changes this file, which another task has reserved.
    Reserved(String),
    /// A hook refused the merge. A lane that is alone in its wave is held up instead.
    Refused,
    /// The lane has commits that were taken off the destination, and its own, those after this one, cannot be carried over.
    Rewritten(String),
    /// Git no longer has the commit that was reviewed, or has none that holds just the work that is to be reverted.
    Gone,
}

impl Merge {
    /// The commit that has the lane's changes, if it was merged or squashed.
    pub fn commit(&self) -> Option<&String> {
        match self {
            Self::Made(commit) | Self::Squashed(Squash { landing: commit, .. }) => Some(commit),
            Self::Conflicts(_) | Self::Reserved(_) | Self::Refused | Self::Rewritten(_) | Self::Gone => None,
        }
    }
}

/// The release gate's result, and the commit that it ran on.
#[derive(Clone, Debug, PartialEq)]
pub struct Released {
    pub commit: String,
    pub check: Check,
}
