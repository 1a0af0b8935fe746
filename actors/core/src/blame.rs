//! Finds the cause of a red command, by rerunning it on other revisions.
//!
//! A task's own test is red on the destination until the task has landed, so that alone proves nothing. The destination
//! is at fault only if commits from outside the Team are what turns a passing result red.

use crate::state::Cause;

/// The most trials for one red command: those of [`cause_of`], and one to see if the destination fails the same way.
pub const MOST_TRIALS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure<'a> {
    /// `setup` failed, or left something in the lane that points into canonical.
    Preparation,
    /// A command that has to pass on the destination too: `check`, or the test of a task that has landed.
    Shared(&'a str),
    /// The task's own test, or one of its gates.
    Own(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revision {
    /// The newest destination commit that the failing revision contains.
    Destination,
    /// The destination before the commits from outside the Team.
    Baseline,
    /// The failing revision, with the commits from outside the Team reverted.
    WithoutOutsideCommits,
}

/// Runs commands in a scratch checkout.
pub trait Trials {
    /// Whether the failing revision contains commits, other than landings, that reached the destination after the
    /// baseline.
    fn has_outside_commits(&self) -> bool;

    /// Whether the revision can be checked out and set up, and the command, if there is one, passes there.
    fn passes(&mut self, revision: Revision, command: Option<&str>) -> impl Future<Output = bool>;
}

/// Decides what caused the failure. `suite` is the owner's `check`.
pub async fn cause_of(failure: Failure<'_>, suite: Option<&str>, trials: &mut impl Trials) -> Cause {
    let command = match failure {
        Failure::Preparation if trials.passes(Revision::Destination, None).await => return Cause::Work,
        Failure::Preparation => return Cause::Environment,
        Failure::Shared(command) if trials.passes(Revision::Destination, Some(command)).await => return Cause::Work,
        Failure::Shared(_) => return Cause::Destination,
        Failure::Own(command) => Some(command),
    };
    if !trials.has_outside_commits()
        || !trials.passes(Revision::WithoutOutsideCommits, command).await
        || trials.passes(Revision::Destination, command).await
    {
        return Cause::Work;
    }
    // A destination that passes its suite has changed but is not broken, so the lane has to adapt. The exception is a
    // command that passed on the baseline.
    let is_sound = suite.is_some()
        && !trials.passes(Revision::Baseline, command).await
        && trials.passes(Revision::Destination, suite).await;
    if is_sound { Cause::Work } else { Cause::Destination }
}
