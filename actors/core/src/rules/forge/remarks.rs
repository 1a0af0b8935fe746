//! Review comments and requested changes: one message for those of a reading, and one answer for each.

use std::collections::BTreeSet;

use super::{own, own_mut};
use crate::{
    api::{Code, EventKind, ForgeRequest, Refusal},
    ids::TabId,
    limits, prompts,
    rules::{
        messages, notices,
        preconditions::task_id,
        step::{Answer, Step},
    },
    state::{Author, Comment, ForgeTopic, Lead, MessageKind, Remark, ReviewRemark, Subject, Task},
    text::{clipped, counted, listed},
};

/// Characters of a remark, and of the Orchestrator's reply, that are kept.
const KEPT: usize = 8000;

/// Returns whether any remark is new.
pub(super) fn take(step: &mut Step, mut remarks: Vec<Remark>) -> bool {
    remarks.retain(|remark| own_mut(step).known.insert(remark.key.clone()));
    if remarks.is_empty() {
        return false;
    }
    let authors: BTreeSet<&String> = remarks.iter().map(|remark| &remark.author).collect();
    step.event(
        EventKind::PullRequestNews,
        format!("{} by {}", counted(remarks.len(), "review remark"), listed(authors)),
    );
    let first = own(step).remarks.len();
    for remark in remarks {
        let remark = Remark { text: clipped(&step.redacted(&remark.text), KEPT), ..remark };
        let number = step.next_number();
        own_mut(step).remarks.push(ReviewRemark { number, remark, answer: None, last_words: None });
    }
    // The notice is raised anew, so that the owner hears of these too.
    notices::close(step, &Subject::Forge(ForgeTopic::Review));
    if step.team.leader().is_some() {
        let text = prompts::review_arrived(own(step), &own(step).remarks[first..].iter().collect::<Vec<_>>());
        messages::tell_seat(step, Author::Host, MessageKind::PullRequest, None, text);
    }
    true
}

pub fn handle(step: &mut Step, ForgeRequest::PrAnswer { number, text, task }: ForgeRequest) -> Result<Answer, Refusal> {
    limits::require_text("answer", &text, "`nightcrew pr answer N TEXT`")?;
    let task = task.map(|id| task_id(step, &id)).transpose()?;
    let open: Vec<u64> =
        step.team.pull_request.iter().flat_map(|own| &own.remarks).map(|remark| remark.number).collect();
    let Some(index) = open.iter().position(|open| *open == number) else {
        let reason = format!("No remark {number} waits for an answer. Those that do: {}.", listed(open));
        return Err(Code::UnknownRemark.because(reason, "See `nightcrew why`."));
    };
    own_mut(step).remarks[index].answer = Some((clipped(&step.redacted(&text), KEPT), task));
    Ok(Answer::Team)
}

/// Keeps the reply of the Orchestrator's turn for the remarks that it has been given.
pub fn keep_last_words(step: &mut Step, tab: TabId, reply: &str) {
    let is_told = step.team.queued_for(tab).all(|message| message.kind != MessageKind::PullRequest);
    // What it says to the owner is not for the forge.
    let is_private = step.team.tabs[&tab].asked_by == Some(Author::Owner);
    if step.team.pull_request.is_some()
        && step.team.leader().is_some_and(|leader| leader.id == tab)
        && is_told
        && !is_private
    {
        own_mut(step).remarks.iter_mut().for_each(|remark| remark.last_words = Some(clipped(reply.trim(), KEPT)));
    }
}

/// An answer that names a commit waits until that is on the forge. A remark that the Orchestrator has left unanswered
/// gets the commits that have landed since, or else the Orchestrator's last words.
pub(super) fn post_answers(step: &mut Step) {
    let (team, own) = (&step.team, own(step));
    let Some(opened) = &own.opened else { return };
    let is_delivered = own.fresh().is_some_and(|seen| seen.lead == Lead::Neither);
    let answer = |open: &ReviewRemark| {
        let is_later = |task: &&Task| task.landing().is_some_and(|(_, number)| number > open.number);
        let (tasks, words): (Vec<&Task>, _) = match &open.answer {
            Some((words, None)) => (Vec::new(), Some(words.as_str())),
            _ if !is_delivered => return None,
            Some((words, Some(id))) => (team.tasks.get(id).into_iter().collect(), Some(words.as_str())),
            None => match team.plan_in_order().into_iter().filter(is_later).collect::<Vec<_>>() {
                none if none.is_empty() => (none, team.leader().map(|_| open.last_words.as_deref())?),
                landed => (landed, None),
            },
        };
        let text = step.redacted(&prompts::answer_comment(&open.remark, &tasks, words));
        Some((
            open.number,
            Comment { key: format!("answer-{}", open.remark.key), on: opened.number, thread: open.remark.thread, text },
        ))
    };
    for (number, comment) in own.remarks.iter().filter_map(answer).collect::<Vec<_>>() {
        step.event(EventKind::PullRequestNews, format!("remark {number} is answered"));
        let own = own_mut(step);
        own.remarks.retain(|open| open.number != number);
        own.outbox.push(comment);
    }
}
