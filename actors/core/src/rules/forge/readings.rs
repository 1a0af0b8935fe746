//! Takes in what the host has read on the forge, and decides what has to be merged into the Team's branch.

use super::{checks, ending, merging, own, own_mut, questions, remarks};
use crate::{
    input::Reading,
    rules::{landing, step::Step},
    state::{Freshness, Hold, Lead, PlanState, PullRequestEnd, Seen},
};

pub(super) fn take(step: &mut Step, Reading { seen, remarks, replies, passed_over }: Reading) {
    let seen = seen.map(|mut seen| {
        seen.checks.iter_mut().for_each(|check| check.log = step.redacted(&check.log));
        seen
    });
    let has_nothing = step.team.plan.state.has_ended() && seen.as_ref().is_some_and(|seen| !seen.has_work);
    let own = own_mut(step);
    let earlier = std::mem::replace(&mut own.seen, seen.clone());
    own.known.extend(passed_over);
    if own.freshness == Freshness::BeingRead {
        own.freshness = Freshness::Fresh;
    }
    if has_nothing && own.freshness == Freshness::Fresh && own.opened.is_none() && own.is_from_an_intake() {
        return ending::end(step, PullRequestEnd::NothingToDeliver);
    }
    ending::go_on(step);
    questions::take_replies(step, replies);
    let has_a_review = remarks::take(step, remarks);
    let Some(seen) = seen else { return };
    if seen.lead == Lead::Neither {
        own_mut(step).pushed.clone_from(&seen.remote);
    }
    let is_cured_on_base = checks::compare_with_base(step, &seen);
    let merges = merge_in(step, &seen, is_cured_on_base);
    let has_a_fix = !merges && checks::ask_for_a_fix(step, &seen);
    own_mut(step).to_merge =
        merging::commit_to_merge(step, earlier.as_ref()).filter(|_| !(has_a_review || merges || has_a_fix));
}

/// Returns whether a merge is under way. A person's commits come in at once, so that new lanes have them. The base comes
/// in only if the pull request needs it, and only when the Team is at rest.
fn merge_in(step: &mut Step, seen: &Seen, is_cured_on_base: bool) -> bool {
    if step.team.merge_under_way().is_some() {
        return true;
    }
    let own = own(step);
    let needs_base = seen.lacks_base && (seen.conflicts || is_cured_on_base || seen.hold == Some(Hold::Behind));
    let may_take_base = own.fresh().is_some()
        && seen.hold != Some(Hold::OtherBase)
        && own.opened.is_some()
        && step.team.plan.state == PlanState::Complete;
    let (commit, what) = match (seen.lead, &seen.remote) {
        (Lead::Remote, Some(commit)) => (commit.clone(), "the commits that others have pushed".to_owned()),
        (Lead::Neither, _) if needs_base && may_take_base => (seen.base.clone(), own.forge.base.clone()),
        _ => return false,
    };
    // Its task was cancelled, and the owner has a notice.
    if own.merged_in.contains(&commit) {
        return false;
    }
    landing::start_merge(step, &commit, &what);
    own_mut(step).merged_in.push(commit);
    true
}
