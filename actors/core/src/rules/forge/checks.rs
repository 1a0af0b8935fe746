//! Red checks on the pull request: whose they are, and the rounds in which the Orchestrator has them fixed.

use super::{own, own_mut};
use crate::{
    api::EventKind,
    prompts,
    rules::{messages, step::Step},
    state::{Author, CheckState, Fixes, ForgeCheck, Lead, MessageKind, PlanState, Seen},
    text::listed,
};

/// Notes the checks that are red on the base too. Returns whether one of those has since turned green there, so that
/// merging the base may cure it.
pub(super) fn compare_with_base(step: &mut Step, seen: &Seen) -> bool {
    let (commit, fixes) = (seen.remote.clone().unwrap_or_default(), &mut own_mut(step).fixes);
    if fixes.commit != commit {
        *fixes = Fixes { rounds: fixes.rounds, commit, ..Fixes::default() };
    }
    let shared = seen.checks_that_are(CheckState::Red).filter(|check| check.on_base == Some(CheckState::Red));
    let new: Vec<&String> =
        shared.map(|check| &check.name).filter(|name| fixes.excused.insert((*name).clone())).collect();
    if !new.is_empty() {
        step.event(
            EventKind::PullRequestNews,
            format!("red on {} too, and so left alone: {}", own(step).forge.base, listed(new)),
        );
    }
    seen.own_reds().any(|check| own(step).fixes.excused.contains(&check.name))
}

/// The red checks of the Team's newest commit. A failed plan has given up, and its draft is left as it is.
pub(super) fn to_mend<'a>(step: &Step, seen: &'a Seen) -> Vec<&'a ForgeCheck> {
    let counts = seen.lead == Lead::Neither && own(step).opened.is_some() && step.team.plan.state != PlanState::Failed;
    seen.own_reds().filter(|_| counts).collect()
}

/// Returns whether the Orchestrator has got a message. One commit takes one round, however many of its checks turn red.
pub(super) fn ask_for_a_fix(step: &mut Step, seen: &Seen) -> bool {
    let (fixes, most) = (&own(step).fixes, step.team.config.settings.forge.fix_rounds);
    let mut new = to_mend(step, seen);
    new.retain(|check| !fixes.told.contains(&check.name));
    let is_a_new_round = fixes.told.is_empty();
    // While the Team is at work, the commit that is red is about to be replaced.
    let may_begin = fixes.rounds < most && own(step).fresh().is_some();
    if new.is_empty() || step.team.leader().is_none() || (is_a_new_round && !may_begin) {
        return false;
    }
    let fixes = &mut own_mut(step).fixes;
    fixes.rounds += u32::from(is_a_new_round);
    fixes.told.extend(new.iter().map(|check| check.name.clone()));
    let text = format!(
        "red checks go to the Orchestrator, in fix round {}: {}",
        fixes.rounds,
        listed(new.iter().map(|check| &check.name))
    );
    step.event(EventKind::PullRequestNews, text);
    let text = prompts::checks_are_red(&step.team, own(step), &new);
    messages::tell_seat(step, Author::Host, MessageKind::PullRequest, None, text);
    true
}
