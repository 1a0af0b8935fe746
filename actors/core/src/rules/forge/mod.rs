//! A Team's pull request, from its push to its merge, and the comments on its issue.
//!
//! Owns: `pull_request`.
//!
//! - One request to the forge is under way at a time, and each can be repeated without effect.
//! - The host pushes, describes and merges only on a reading that began while the Team was at rest.
//! - Waiting costs no turn. Only a red check of the Team's own, or words of someone with write access, start one.
//! - The host merges only a commit whose checks it has seen green twice in a row.

mod actions;
mod checks;
mod ending;
mod merging;
mod notices;
mod questions;
mod readings;
mod remarks;

pub use self::{
    actions::{action_ended, follow},
    ending::{finish_close, restored},
    notices::answer_notice,
    remarks::{handle, keep_last_words},
};
use crate::{rules::step::Step, state::PullRequest};

super::step::write_key!(Forge);

/// Only for a Team that has one.
fn own(step: &Step) -> &PullRequest {
    step.team.pull_request.as_ref().expect("the Team delivers a pull request")
}

fn own_mut(step: &mut Step) -> &mut PullRequest {
    step.team.pull_request_mut(KEY)
}
