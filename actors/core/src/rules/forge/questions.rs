//! The managers' questions go to the issue too, and an answer there counts like the owner's.

use super::{own, own_mut};
use crate::{
    prompts,
    rules::{messages, notices, step::Step},
    state::{Comment, Question, Remark, Subject},
    text::clipped,
};

/// Characters of an answer that are passed on.
const ANSWER: usize = 20_000;

fn key(step: &Step, question: &Question) -> String {
    format!("question-{}-{}", step.team.config.id, question.number)
}

pub(super) fn post_new(step: &mut Step) {
    let Some(issue) = own(step).issue.as_ref().map(|issue| issue.number) else { return };
    let is_a_managers =
        |question: &&Question| step.team.tabs.current().get(&question.asker).is_some_and(|tab| tab.is_manager());
    let open: Vec<Question> = step.team.questions().filter(is_a_managers).cloned().collect();
    own_mut(step).asked.retain(|number| open.iter().any(|question| question.number == *number));
    for question in open {
        if own_mut(step).asked.insert(question.number) {
            let comment = Comment {
                key: key(step, &question),
                on: issue,
                thread: None,
                text: prompts::question_comment(&question),
            };
            own_mut(step).outbox.push(comment);
        }
    }
}

/// A comment answers the oldest open question that stands above it.
pub(super) fn take_replies(step: &mut Step, replies: Vec<(Remark, Vec<String>)>) {
    for (reply, above) in replies {
        let question = step.team.questions().find(|question| above.contains(&key(step, question))).cloned();
        let is_new = own_mut(step).known.insert(reply.key);
        let words = clipped(prompts::visible(&step.redacted(&reply.text)).trim(), ANSWER);
        if let Some(question) = question.filter(|_| is_new && !words.is_empty()) {
            notices::close(step, &Subject::Question(Box::new(question.clone())));
            let words = format!("{words}\n({} wrote this on the issue, and has write access.)", reply.author);
            messages::give_answer(step, &question, Some(&words));
        }
    }
}
