//! The end of a Team's work for the forge. The Team posts its last comments, and the daemon then closes it.

use super::{own, own_mut};
use crate::{
    api::EventKind,
    prompts,
    rules::step::Step,
    state::{Effect, ForgeAction, Freshness, PullRequest, PullRequestEnd, SelfClose},
};

/// How often the last comments are tried. Agents may still be at work meanwhile.
const LAST_TRIES: u32 = 3;

pub(super) fn end(step: &mut Step, end: PullRequestEnd) {
    if own(step).end.as_ref() != Some(&end) {
        let link = own(step).opened.as_ref().map(|opened| format!(": {}", opened.url)).unwrap_or_default();
        step.event(EventKind::PullRequestEnded, format!("{}{link}", prompts::forge_end(&end)));
    }
    let own = own_mut(step);
    (own.end, own.to_merge) = (Some(end), None);
    if own.freshness == Freshness::BeingRead {
        own.freshness = Freshness::Fresh;
    }
}

/// A Team that the owner has restored goes on reading, since its pull request or its issue may be reopened.
pub(super) fn can_go_on(own: &PullRequest) -> bool {
    own.end.as_ref().is_none_or(|end| own.closing == SelfClose::Never && !matches!(end, PullRequestEnd::Merged(_)))
}

/// A reading has found no end.
pub(super) fn go_on(step: &mut Step) {
    if own_mut(step).end.take().is_some() {
        own_mut(step).closing = SelfClose::Later;
        step.event(EventKind::PullRequestNews, "the Team follows the forge again");
    }
}

/// Returns whether the Team is to be closed.
pub(super) fn close_if_through(step: &mut Step, writes: &[ForgeAction]) -> bool {
    let own = own_mut(step);
    let is_given_up =
        |action: &ForgeAction| own.troubles.get(action.name()).is_some_and(|(trouble, _)| trouble.tries >= LAST_TRIES);
    if own.end.is_some() && own.closing == SelfClose::Later && writes.iter().all(is_given_up) {
        own.closing = SelfClose::Due;
        own.troubles.clear();
    }
    own.closing == SelfClose::Due
}

/// The last step of a close. Returns whether it has started an effect.
pub fn finish_close(step: &mut Step) -> bool {
    step.team.pull_request.is_some() && (tell_the_issue(step) || remove_branch(step))
}

/// A Team that a person closes has posted no last comment. It is tried once, so that no outage holds the close up.
fn tell_the_issue(step: &mut Step) -> bool {
    let Some(comment) = super::actions::new_status(step).filter(|_| own(step).end.is_none()) else { return false };
    own_mut(step).status = Some(comment.text.clone());
    step.start_effect(Effect::Forge(ForgeAction::Comment(comment)));
    true
}

/// The branch stays while a lane depends on it.
fn remove_branch(step: &mut Step) -> bool {
    let team = &step.team;
    let is_unused = team.tasks.current().values().all(|task| task.lane.is_none())
        && team.closure().is_some_and(|closure| closure.kept_checkout.is_none());
    let own = team.pull_request.as_ref().filter(|own| own.closing == SelfClose::Due && is_unused);
    let Some(PullRequestEnd::Merged(merged)) = own.and_then(|own| own.end.clone()) else { return false };
    own_mut(step).closing = SelfClose::Done;
    step.start_effect(Effect::Forge(ForgeAction::RemoveBranch { merged }));
    true
}

pub fn restored(step: &mut Step) {
    if step.team.pull_request.is_some() {
        let now = step.awake;
        let own = own_mut(step);
        (own.freshness, own.next_reading, own.to_merge) = (Freshness::Stale, now, None);
        if own.end.is_some() {
            own.closing = SelfClose::Never;
        }
    }
}
