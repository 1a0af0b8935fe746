//! Opening the reviewer's tab for the next result that waits, and what its turn comes to.

use super::{KEY, replies::read_reply};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    prompts,
    rules::{messages, step::Step, tabs, tasks},
    state::{Author, MessageKind, PendingReview, PlanState, Role, TurnEnd},
    text::{clipped, counted},
};

/// How many reviewers may fail on one result.
const TRIES: u32 = 2;

fn reviewed(step: &Step) -> Option<TaskId> {
    step.team.under_review().map(|task| task.spec.id.clone())
}

pub fn run_reviewer(step: &mut Step) {
    match (reviewed(step), step.team.open_tab_with_role(Role::Reviewer).map(|tab| tab.id)) {
        (Some(id), Some(tab)) => watch_deadline(step, &id, tab),
        (Some(_), None) => fail_review(step, "its tab was closed"),
        (None, Some(tab)) => {
            step.tab_event(tab, EventKind::SecondReview, "its review is no longer wanted");
            tabs::close(step, tab);
        }
        (None, None) => open_for_next(step),
    }
}

fn is_halted(step: &Step) -> bool {
    step.team.plan.state == PlanState::Paused || step.team.spending.is_spent
}

fn open_for_next(step: &mut Step) {
    let waiting = step.team.tasks.current().values().filter(|task| task.pending_review().is_some());
    let Some(task) = waiting.min_by_key(|task| task.order) else { return };
    let (provider, model) = step.team.config.settings.provider_for(Role::Reviewer, None);
    let is_closing = step.team.tabs.current().values().any(|tab| tab.role == Role::Reviewer && !tab.is_gone());
    if is_halted(step) || is_closing || step.team.unserved_until(Role::Reviewer, &provider).is_some() {
        return;
    }
    let (id, question) = (task.spec.id.clone(), prompts::review_question(task));
    step.team.review_mut(KEY, &id).has_reviewer = true;
    step.task_event(&id, EventKind::SecondReview, "a second reviewer reads its changes");
    let tab = tabs::open_for_one_turn(step, Role::Reviewer, provider, model);
    messages::queue(step, Author::Host, tab, MessageKind::Digest, None, question);
}

fn watch_deadline(step: &mut Step, id: &TaskId, reviewer: TabId) {
    let (tab, limit) = (&step.team.tabs[&reviewer], step.team.config.settings.timeouts.review);
    let has_to_wait = !tab.is_in_a_turn() && (is_halted(step) || step.team.spending.limits.contains_key(&tab.provider));
    let since = step.team.tasks[id].pending_review().and_then(|review| review.since);
    let wanted = (!has_to_wait).then(|| since.unwrap_or(step.awake));
    if wanted != since {
        step.team.review_mut(KEY, id).since = wanted;
    }
    if wanted.is_some_and(|since| step.due_or_schedule(limit.after(since))) {
        fail_review(step, &format!("it did not answer within {limit} (timeouts.review)"));
    }
}

pub fn reviewer_turn_ended(step: &mut Step, end: TurnEnd, reply: &str) {
    let Some(id) = reviewed(step) else { return };
    match (end, read_reply(reply)) {
        (TurnEnd::Completed, Some(findings)) => conclude(step, &id, Ok(findings)),
        (TurnEnd::Completed, None) => {
            fail_review(step, &format!("its reply has neither APPROVE nor a finding: {:?}", clipped(reply.trim(), 600)))
        }
        // A new reviewer takes over once a provider serves and the Team may spend again.
        _ if end.is_provider_trouble() || is_halted(step) => start_over(step, &id, "its reviewer has to wait"),
        _ => fail_review(step, &format!("its turn ended as {end}: {}", clipped(reply.trim(), 600))),
    }
}

pub fn fail_review(step: &mut Step, why: &str) {
    let Some(id) = reviewed(step) else { return };
    let review = step.team.review_mut(KEY, &id);
    review.failures += 1;
    if review.failures < TRIES {
        start_over(step, &id, &format!("its reviewer has failed, and a new one is asked: {why}"));
    } else {
        conclude(step, &id, Err(why.to_owned()));
    }
}

fn start_over(step: &mut Step, id: &TaskId, why: &str) {
    let PendingReview { has_reviewer, since, .. } = step.team.review_mut(KEY, id);
    (*has_reviewer, *since) = (false, None);
    step.task_event(id, EventKind::SecondReview, why);
    close_reviewer(step);
}

fn conclude(step: &mut Step, id: &TaskId, answer: Result<Vec<String>, String>) {
    let text = match &answer {
        Ok(findings) if findings.is_empty() => "the second reviewer approves".to_owned(),
        Ok(findings) => {
            format!("the second reviewer has {}:\n{}", counted(findings.len(), "finding"), findings.join("\n"))
        }
        Err(why) => format!("the second review has failed: {why}"),
    };
    step.task_event(id, EventKind::SecondReview, text);
    close_reviewer(step);
    let commit = step.team.review_mut(KEY, id).commit.clone();
    tasks::submit_reviewed(step, id, commit, answer);
}

fn close_reviewer(step: &mut Step) {
    if let Some(tab) = step.team.open_tab_with_role(Role::Reviewer).map(|tab| tab.id) {
        tabs::close(step, tab);
    }
}
