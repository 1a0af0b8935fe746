//! The word to the notify command that a plan has ended.
//!
//! It asks nothing of the owner, so it is a notice that no view lists and no event announces, and it is removed once the
//! command has taken it.

use super::{KEY, raise};
use crate::{
    ids::NoticeId,
    rules::step::Step,
    state::{Effect, Notice, PendingPush, Subject, Team, Word},
};

/// The phone takes it from the Team's `last_word`, with or without a notify command.
pub fn push_word_of_end(step: &mut Step, text: String) {
    *step.team.last_word_mut(KEY) = Some(Word { at: step.now, text: step.redacted(&text) });
    if step.team.config.settings.notify.is_none() {
        return;
    }
    drop_failed_word_of_end(step);
    let id = NoticeId(step.count(|counter| &mut counter.notices));
    let push = Some(PendingPush { failures: 0, next_try: step.awake });
    let notice = Notice { id, at: step.now, subject: Subject::Ended, text: step.redacted(&text), proposed: None, push };
    step.team.notices_mut(KEY).insert(id, notice);
    // At once, since a Team that is being closed does not settle.
    super::notify::start_push(step, id);
}

/// Raises the notice of a failed plan. It is not pushed by itself, because the word of the end quotes it.
pub fn raise_for_word_of_end(step: &mut Step, text: String) {
    raise(step, Subject::Plan, text);
    for id in step.team.notices.keys_where(|notice| notice.subject == Subject::Plan) {
        step.team.notices_mut(KEY)[&id].push = None;
    }
}

/// Gives up on a word that the notify command has refused, once it is no longer the news.
pub fn drop_failed_word_of_end(step: &mut Step) {
    let has_failed =
        |notice: &Notice| notice.subject == Subject::Ended && notice.push.is_some_and(|push| push.failures > 0);
    for id in step.team.notices.keys_where(has_failed) {
        step.team.notices_mut(KEY).remove(&id);
    }
}

pub fn pushes_word_of_end(team: &Team, effect: &Effect) -> bool {
    let Effect::Notify { notice, .. } = effect else { return false };
    team.notices.get(notice).is_some_and(|notice| notice.subject == Subject::Ended)
}
