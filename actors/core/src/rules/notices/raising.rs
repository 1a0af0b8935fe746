//! Raising, updating and closing notices.

use super::KEY;
use crate::{
    api::{EventKind, view::NoticeView},
    ids::NoticeId,
    rules::step::Step,
    state::{Choice, Notice, PendingPush, Subject},
};

pub fn is_open(step: &Step, subject: &Subject) -> bool {
    step.team.notices.values().any(|notice| notice.subject == *subject)
}

/// Does nothing while the subject has an open notice.
pub fn raise(step: &mut Step, subject: Subject, text: String) {
    raise_with_proposal(step, subject, text, None);
}

/// For a notice that mirrors the state: opens it or updates its text, and closes it when `text` is `None`.
pub fn keep_in_sync(step: &mut Step, subject: Subject, text: Option<String>) {
    let Some(text) = text.map(|text| step.redacted(&text)) else { return close(step, &subject) };
    for id in step.team.notices.keys_where(|notice| notice.subject == subject && notice.text != text) {
        step.team.notices_mut(KEY)[&id].text.clone_from(&text);
    }
    raise(step, subject, text);
}

/// The name that the next notice will get, so that its text can say how to answer it.
pub fn next_name(step: &Step) -> String {
    format!("{}.{}", step.team.config.name, step.team.counter.notices + 1)
}

/// `proposed` is the choice that the host recommends.
pub fn raise_with_proposal(step: &mut Step, subject: Subject, text: String, proposed: Option<Choice>) {
    if is_open(step, &subject) {
        return;
    }
    let id = NoticeId(step.count(|counter| &mut counter.notices));
    let push = step.team.config.settings.notify.as_ref().map(|_| PendingPush { failures: 0, next_try: step.awake });
    let notice = Notice { id, at: step.now, subject, text: step.redacted(&text), proposed, push };
    let shown = NoticeView::new(&step.team.config.name, &notice).id;
    let retry = format!("\nTo try again now: `nightcrew notice answer {shown} retry`");
    let retry = if notice.subject.choices().contains(&Choice::Retry) { retry.as_str() } else { "" };
    step.event(EventKind::NoticeRaised, format!("{}{retry}", notice.text));
    step.team.notices_mut(KEY).insert(notice.id, notice);
}

pub fn close(step: &mut Step, subject: &Subject) {
    for id in step.team.notices.keys_where(|notice| notice.subject == *subject) {
        step.team.notices_mut(KEY).remove(&id);
        step.event(EventKind::NoticeClosed, format!("notice {}.{id} is closed", step.team.config.name));
    }
}

/// Finds an open notice by its name, such as `api.3`, or by its number alone.
pub fn find(step: &Step, shown: &str) -> Option<NoticeId> {
    let number = shown.rsplit('.').next()?.parse().ok().map(NoticeId)?;
    step.team.notices.get(&number).map(|notice| notice.id)
}
