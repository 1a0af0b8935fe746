//! Which request goes to the forge next, and what its success or failure means.

use super::{ending, notices, own, own_mut, questions, readings, remarks};
use crate::{
    api::EventKind,
    input::{ForgeDone, ForgeOutcome},
    prompts,
    rules::{self, step::Step, tabs},
    state::{
        Comment, Description, Effect, ForgeAction, ForgeFailure, ForgeTrouble, Freshness, Lead, MessageKind, PlanState,
        PullRequestEnd, ReadingOrder, Tab,
    },
};

const READ: &str = "forge_read";

pub fn follow(step: &mut Step) {
    if step.team.pull_request.is_none() {
        return;
    }
    if !is_at_rest(step) {
        let own = own_mut(step);
        (own.freshness, own.to_merge) = (Freshness::Stale, None);
    }
    questions::post_new(step);
    remarks::post_answers(step);
    if !step.team.has_effect(|effect| matches!(effect, Effect::Forge(_))) {
        start_next(step);
    }
    notices::sync(step);
}

/// Whether the Team has nothing under way that could change its branch or its account.
fn is_at_rest(step: &Step) -> bool {
    let team = &step.team;
    let is_busy = |leader: &Tab| {
        tabs::is_moving(step, leader)
            || team.has_asked(leader.id)
            || team.queued_for(leader.id).any(|message| message.kind == MessageKind::PullRequest)
    };
    team.plan.state.has_ended()
        && team.plan.end.untold.is_none()
        && team.waves.queue.is_empty()
        && team.merge_under_way().is_none()
        && !team.leader().is_some_and(is_busy)
}

fn start_next(step: &mut Step) {
    let writes = wanted_writes(step);
    let reading = wanted_reading(step);
    let is_wanted = |name: &str| reading.iter().chain(&writes).any(|action| action.name() == name);
    // An outage is remembered until a request gets through, since the forge may have asked for a wait.
    own_mut(step).troubles.retain(|name, (trouble, _)| trouble.is_an_outage() || is_wanted(name));
    if ending::close_if_through(step, &writes) {
        return;
    }
    let outage =
        own(step).troubles.values().filter(|(trouble, _)| trouble.is_an_outage()).map(|(_, retry_at)| *retry_at).max();
    if outage.is_some_and(|retry_at| !step.due_or_schedule(retry_at)) {
        return;
    }
    let needs_a_reading = own(step).freshness == Freshness::Stale && is_at_rest(step);
    for action in reading.into_iter().chain(writes) {
        let usual = (action.name() == READ && !needs_a_reading).then_some(own(step).next_reading);
        let retry = own(step).troubles.get(action.name()).map(|(_, retry_at)| *retry_at);
        if retry.or(usual).is_none_or(|moment| step.due_or_schedule(moment)) {
            if action.name() == READ && needs_a_reading {
                own_mut(step).freshness = Freshness::BeingRead;
            }
            return step.start_effect(Effect::Forge(action));
        }
    }
}

/// A Team whose pull request is not open yet reads only for its issue, or to find out what it has to push.
fn wanted_reading(step: &Step) -> Option<ForgeAction> {
    let own = own(step);
    let has_nothing = own.fresh().is_some_and(|seen| !seen.has_work);
    let is_followed =
        own.opened.is_some() || own.is_from_an_intake() || !own.asked.is_empty() || (is_at_rest(step) && !has_nothing);
    (is_followed && ending::can_go_on(own)).then(|| {
        ForgeAction::Read(ReadingOrder {
            number: own.opened.as_ref().map(|opened| opened.number),
            issue: own.issue.clone(),
            pushed: own.pushed.clone(),
            known: own.known.iter().cloned().collect(),
            wants_replies: !own.asked.is_empty(),
        })
    })
}

/// The issue's status comment, if it has to be posted or edited.
pub(super) fn new_status(step: &Step) -> Option<Comment> {
    let own = own(step);
    let on = own.issue.as_ref()?.number;
    let text = step.redacted(&prompts::status_comment(&step.team, own));
    (own.status.as_ref() != Some(&text)).then(|| Comment { key: Comment::STATUS.into(), on, thread: None, text })
}

/// The most urgent first.
fn wanted_writes(step: &Step) -> Vec<ForgeAction> {
    let comments =
        new_status(step).into_iter().chain(own(step).outbox.first().cloned()).take(1).map(ForgeAction::Comment);
    comments.chain(delivery(step)).collect()
}

fn delivery(step: &Step) -> Option<ForgeAction> {
    let own = own(step);
    // A changed hook or config may have redirected the push.
    let seen =
        own.fresh().filter(|seen| (seen.has_work || own.opened.is_some()) && !step.team.repository.is_in_doubt())?;
    match (seen.lead, &own.opened) {
        (Lead::Local, _) => Some(ForgeAction::Push { commit: seen.local.clone() }),
        (Lead::Remote | Lead::Lost, _) => None,
        (Lead::Neither, None) => Some(ForgeAction::Open(description(step))),
        (Lead::Neither, Some(opened)) => match &own.described {
            Some((version, _)) if *version == step.team.description_version() => own
                .to_merge
                .clone()
                .filter(|_| own.outbox.is_empty())
                .map(|commit| ForgeAction::Merge { number: opened.number, commit }),
            earlier => {
                let description = description(step);
                let retitles = earlier.as_ref().is_some_and(|(_, was_a_draft)| *was_a_draft != description.is_draft);
                Some(ForgeAction::Describe { number: opened.number, description, retitles })
            }
        },
    }
}

fn description(step: &Step) -> Description {
    let (team, own) = (&step.team, own(step));
    Description {
        title: prompts::pull_request_title(team, own, |text| step.redacted(text)),
        text: prompts::pull_request_text(team, own, |text| step.redacted(text)),
        is_draft: team.plan.state == PlanState::Failed,
        version: team.description_version(),
    }
}

pub fn action_ended(step: &mut Step, action: ForgeAction, outcome: ForgeOutcome) {
    let done = match outcome {
        Ok(done) => done,
        Err(failure) => return failed(step, &action, failure),
    };
    own_mut(step).troubles.retain(|name, (trouble, _)| name != action.name() && !trouble.is_an_outage());
    let (now, poll) = (step.awake, step.team.config.settings.forge.poll);
    if action.name() == READ {
        own_mut(step).next_reading = poll.after(now);
    }
    match (action, done) {
        (ForgeAction::Read(_) | ForgeAction::Merge { .. }, ForgeDone::Ended(end)) => ending::end(step, end),
        (ForgeAction::Read(_), ForgeDone::Read(reading)) => readings::take(step, *reading),
        (ForgeAction::Push { commit }, ForgeDone::Done) => pushed(step, commit),
        (ForgeAction::Open(description), ForgeDone::Opened(opened)) => {
            let text = format!("opened {}{}", if description.is_draft { "the draft " } else { "" }, opened.url);
            step.event(EventKind::PullRequestOpened, &text);
            rules::notices::push_word_of_end(step, format!("Team {} has {text}", step.team.config.name));
            let own = own_mut(step);
            (own.opened, own.described) = (Some(opened), Some((description.version, description.is_draft)));
        }
        (ForgeAction::Describe { description, .. }, ForgeDone::Done) => {
            own_mut(step).described = Some((description.version, description.is_draft))
        }
        (ForgeAction::Comment(comment), ForgeDone::Done) if comment.key == Comment::STATUS => {
            own_mut(step).status = Some(comment.text)
        }
        (ForgeAction::Comment(comment), ForgeDone::Done) => {
            own_mut(step).outbox.retain(|other| other.key != comment.key)
        }
        (ForgeAction::Merge { .. }, ForgeDone::NotMerged(reason)) => {
            let reason = step.redacted(&reason);
            let own = own_mut(step);
            (own.to_merge, own.merge_refusal) = (None, Some(reason));
        }
        (ForgeAction::Merge { commit, .. }, ForgeDone::Done) => {
            step.event(
                EventKind::PullRequestNews,
                format!("the host has merged {commit:.10}, whose checks were green"),
            );
            ending::end(step, PullRequestEnd::Merged(commit));
        }
        (ForgeAction::RemoveBranch { .. }, ForgeDone::Done) => {}
        (action, done) => unreachable!("{done:?} is no outcome of {}", action.name()),
    }
}

fn pushed(step: &mut Step, commit: String) {
    step.event(EventKind::PullRequestPushed, format!("pushed {commit:.10} to {}", own(step).forge.head_remote));
    let own = own_mut(step);
    if let Some(seen) = &mut own.seen {
        (seen.remote, seen.lead, seen.checks) = (Some(commit.clone()), Lead::Neither, Vec::new());
    }
    (own.pushed, own.to_merge, own.merge_refusal) = (Some(commit), None, None);
}

fn failed(step: &mut Step, action: &ForgeAction, failure: ForgeFailure) {
    let failure = match failure {
        ForgeFailure::Unavailable { reason, wait } => {
            ForgeFailure::Unavailable { reason: step.redacted(&reason), wait }
        }
        ForgeFailure::Refused(reason) => ForgeFailure::Refused(step.redacted(&reason)),
    };
    let trouble =
        ForgeTrouble::following(own(step).troubles.get(action.name()).map(|(trouble, _)| trouble), failure, step.now);
    if own(step).troubles.is_empty() {
        step.event(EventKind::PullRequestNews, format!("the forge is tried again: {}", trouble.failure.reason()));
    }
    let retry_at = trouble.wait(step.team.config.settings.forge.poll).after(step.awake);
    let own = own_mut(step);
    own.troubles.insert(action.name().to_owned(), (trouble, retry_at));
    // What was seen before an outage may be long out of date when it ends.
    own.to_merge = None;
    if action.name() == READ && own.freshness == Freshness::BeingRead {
        own.freshness = Freshness::Stale;
    }
}
