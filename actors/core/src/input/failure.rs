//! The ways in which an effect can fail. The type, or its variant, says whose fault it is. The text is for a person.

use crate::state::Blame;

/// This machine's: git or the file system failed, with no task's work involved.
#[derive(Clone, Debug, PartialEq)]
pub struct HostFailure(pub String);

/// A peer's, or that of the link to it.
#[derive(Clone, Debug, PartialEq)]
pub struct PeerFailure(pub String);

/// That of the program which was asked: an agent, a health check, or the owner's notify command.
#[derive(Clone, Debug, PartialEq)]
pub struct ProgramFailure(pub String);

/// The task's: git cannot work in its lane, or a file that the task names cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub struct UnusableLane(pub String);

#[derive(Clone, Debug, PartialEq)]
pub enum LaneFailure {
    /// The destination's, the environment's or this machine's, as the `Blame` says. It costs the Worker nothing.
    HeldUp(Blame),
    Unusable(UnusableLane),
}

#[derive(Clone, Debug, PartialEq)]
pub enum LaunchFailure {
    /// No one's: the peer has no room just now. It does not count against `retries.restart`.
    PeerFull,
    /// It counts as a death of the tab.
    NotStarted(ProgramFailure),
}

#[derive(Clone, Debug, PartialEq)]
pub enum StageFailure {
    /// The destination's, the environment's or this machine's, as the `Blame` says.
    HeldUp(Blame),
    /// The repository's: git could not make the merge, for instance because a hook refused its message.
    MergeRefused(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum AdvanceFailure {
    /// No one's: the destination is no longer where the wave was staged.
    DestinationMoved,
    /// Something of the owner's is in the way, such as uncommitted changes to the same files.
    Obstructed(String),
}
