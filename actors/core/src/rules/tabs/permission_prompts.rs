//! An agent's request for permission becomes a notice, and the owner's answer goes back to the agent.

use super::{KEY, activity::set_activity, launch_and_resume::start_action};
use crate::{
    api::EventKind,
    ids::TabId,
    rules::{notices, step::Step},
    state::{Activity, Choice, Subject, TabAction},
    text::{block_quoted, clipped},
};

pub(super) fn ask_permission(step: &mut Step, id: TabId, what: &str) {
    let what = format!("asks for permission:\n{}", block_quoted(&clipped(what, 2000)));
    set_activity(step, id, Activity::Waiting, EventKind::TabWaiting, &what);
    // Each question gets a new notice, so that an answer cannot apply to a question that the owner has not read.
    notices::close(step, &Subject::Permission(id));
    let text = format!(
        "{} {what}\nAnswer with `nightcrew notice answer {} allow`, or deny.",
        step.team.tabs[&id].name,
        notices::next_name(step)
    );
    notices::raise(step, Subject::Permission(id), text);
}

pub fn answer_permission(step: &mut Step, id: TabId, choice: Choice) {
    if let Some(question) = step.team.tabs_mut(KEY)[&id].launch.as_mut().and_then(|launch| launch.question.take()) {
        step.tab_event(id, EventKind::PermissionAnswered, format!("the owner answers {choice}"));
        start_action(step, id, TabAction::Permit { question, allows: choice == Choice::Allow });
    }
}
