//! The ways in which an effect can fail. The type, or its variant, says whose fault it is. The text is for a person.

use crate::state::Blame;

/// A failure of this machine: git or the file system failed, with no task's work involved.
#[derive(Clone, Debug, PartialEq)]
pub struct HostFailure(pub String);

/// A failure of a peer, or of the link to it.
#[derive(Clone, Debug, PartialEq)]
pub struct PeerFailure(pub String);

/// A failure of the program that was run: an agent, a health check, or the owner's notify command.
#[derive(Clone, Debug, PartialEq)]
pub struct ProgramFailure(pub String);

/// A failure that counts against the task: git cannot work in its lane, or a file that it names cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub struct UnusableLane(pub String);

#[derive(Clone, Debug, PartialEq)]
pub enum LaneFailure {
    /// The destination, the environment or this machine is at fault. It costs the Worker no retry.
    HeldUp(Blame),
    Unusable(UnusableLane),
}

#[derive(Clone, Debug, PartialEq)]
pub enum LaunchFailure {
    /// The peer has no room just now. This does not count against `retries.restart`.
    PeerFull,
    /// The program could not be started. This counts as if its process had died.
    NotStarted(ProgramFailure),
}

#[derive(Clone, Debug, PartialEq)]
pub enum AdvanceFailure {
    /// The destination has moved since the wave was staged, or git has pruned the wave's merge.
    Outdated,
    /// Something of the owner's is in the way, such as uncommitted changes to the same files.
    Obstructed(String),
    /// Canonical has part of a landing, which cannot be taken back yet.
    HalfWritten(String),
}
