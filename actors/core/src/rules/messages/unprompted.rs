//! A message that an agent sends to the owner unasked. It gets a notice, since no one watches the inbox at night.

use super::questions::open_question;
use crate::{
    ids::TabId,
    limits, prompts,
    rules::{notices, step::Step},
    state::Subject,
};

/// The most notices of one sender that wait for the notify command. The inbox keeps every message.
const UNPUSHED: usize = 20;

/// A manager's message with a question in it counts as `ask`. A Worker's does not, since that would hold its report back.
pub(super) fn call_attention(step: &mut Step, from: TabId, id: u64, text: &str) {
    let (tab, text) = (&step.team.tabs[&from], step.redacted(text));
    let asks = text.split_whitespace().any(|word| word.ends_with('?')) && text.len() <= limits::QUESTION;
    let has_room = step.team.questions().filter(|question| question.asker == from).count() < limits::QUESTIONS;
    if asks && has_room && tab.is_manager() {
        open_question(step, from, text, Vec::new());
    } else if !step.team.answers_the_owner(tab) {
        notices::raise(step, Subject::Message { from, id }, prompts::unprompted(&step.team, tab, &text));
    }
}

/// A sender's newest message takes the place of its earlier ones, once those have been pushed.
pub fn keep_newest_notices(step: &mut Step) {
    let messages = step.team.notices.values().filter_map(|notice| match notice.subject {
        Subject::Message { from, id } => Some((from, id, notice.push.is_none())),
        _ => None,
    });
    let messages: Vec<(TabId, u64, bool)> = messages.collect();
    for (index, &(from, id, is_pushed)) in messages.iter().enumerate() {
        let newer = messages[index + 1..].iter().filter(|(other, ..)| *other == from).count();
        if newer >= if is_pushed { 1 } else { UNPUSHED } {
            notices::close(step, &Subject::Message { from, id });
        }
    }
}

/// The owner has written to the sender, and so has seen its messages.
pub(super) fn close_notices_of(step: &mut Step, sender: TabId) {
    let subjects = step.team.notices.values().map(|notice| notice.subject.clone());
    let own: Vec<Subject> =
        subjects.filter(|subject| matches!(subject, Subject::Message { from, .. } if *from == sender)).collect();
    own.iter().for_each(|subject| notices::close(step, subject));
}
