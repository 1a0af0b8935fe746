//! Finds the cause of a red command, by trying it elsewhere.
//!
//! A task's own test is red on the destination until the task has landed, so that alone proves nothing. The destination is
//! at fault only if commits from outside the Team are what turns a passing result red.

use crate::state::Cause;

/// The most trials for one red command: those of [`cause_of`], and one to see whether the destination has its symptom.
pub const MOST_TRIALS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure<'a> {
    /// `setup` failed, or left something that leads back into canonical.
    Preparation,
    /// A command that has to pass on the destination too: `check`, or the test of a task that has landed.
    Shared(&'a str),
    /// The task's own test, or one of its gates.
    Own(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revision {
    /// The newest commit of the destination that the red result holds.
    Destination,
    /// The destination before the commits from outside the Team.
    Baseline,
    /// The red result, with those commits reverted.
    WithoutOutsideCommits,
}

/// Runs commands in a scratch checkout.
pub trait Trials {
    /// Whether the red result holds commits that reached the destination after the baseline, and are no landings.
    fn has_outside_commits(&self) -> bool;

    /// Whether the revision can be checked out and set up, and the command, if there is one, passes there.
    fn passes(&mut self, revision: Revision, command: Option<&str>) -> impl Future<Output = bool>;
}

/// `suite` is the owner's `check`.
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
    // A destination that passes its suite has changed, and is not broken. The lane has to follow it, unless this very
    // command passed there before.
    let is_sound = suite.is_some()
        && !trials.passes(Revision::Baseline, command).await
        && trials.passes(Revision::Destination, suite).await;
    if is_sound { Cause::Work } else { Cause::Destination }
}
