//! Handing notices to the owner's notify command, with retries.

use nightcrew_schedules::{Backoff, Wait};

use super::KEY;
use crate::{
    api::{EventKind, view::NoticeView},
    ids::NoticeId,
    input::ProgramFailure,
    rules::step::{Step, json},
    state::{Effect, PendingPush, Subject},
    text::{clipped, escape_controls},
};

/// The notify command is tried for as long as its notice is open.
const PUSH_AGAIN: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::minutes(30) };
/// Characters of a notice that the notify command gets.
const PUSHED_TEXT: usize = 4000;

pub fn start_pushes(step: &mut Step) {
    for id in step.team.notices.keys_where(|notice| notice.push.is_some()) {
        let is_running =
            step.team.has_effect(|effect| matches!(effect, Effect::Notify { notice, .. } if *notice == id));
        let push = step.team.notices[&id].push;
        if !is_running && push.is_some_and(|push| step.due_or_schedule(push.next_try)) {
            start_push(step, id);
        }
    }
}

pub(super) fn start_push(step: &mut Step, id: NoticeId) {
    let notice = &step.team.notices[&id];
    let mut view = NoticeView::new(&step.team.config.name, notice);
    view.text = clipped(&escape_controls(&view.text), PUSHED_TEXT);
    if notice.subject == Subject::Ended {
        view.choices.clear();
    }
    let text = format!("nightcrew {}: {}", view.id, view.text);
    step.start_effect(Effect::Notify { notice: id, json: json(view).to_string(), text });
}

pub fn push_ended(step: &mut Step, id: NoticeId, result: Result<(), ProgramFailure>) {
    let Some(PendingPush { failures, .. }) = step.team.notices.get(&id).and_then(|notice| notice.push) else { return };
    let Err(ProgramFailure(why)) = result else {
        return match step.team.notices[&id].subject {
            Subject::Ended => drop(step.team.notices_mut(KEY).remove(&id)),
            _ => step.team.notices_mut(KEY)[&id].push = None,
        };
    };
    step.team.notices_mut(KEY)[&id].push =
        Some(PendingPush { failures: failures + 1, next_try: PUSH_AGAIN.after(failures + 1).after(step.awake) });
    if failures == 0 {
        step.event(EventKind::NotifyFailed, format!("the notify command failed, and is tried again: {why}"));
    }
}
