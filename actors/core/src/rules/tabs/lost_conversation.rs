//! A tab whose conversation was replaced by a new one, or could not be resumed. It is told where its work stands.

use super::KEY;
use crate::{
    api::EventKind,
    ids::{SessionId, TabId},
    rules::{notices, step::Step},
    state::{Memory, Subject},
};

pub(super) fn session_changed(step: &mut Step, id: TabId, session: SessionId, is_at_start: bool) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    let (former, memory) = (std::mem::replace(&mut tab.session, session), tab.memory);
    if memory == Memory::New {
        return;
    }
    tab.memory = Memory::Cleared;
    // The loss of a pod has been told already, and takes along what had not come home of the conversation.
    if is_at_start && memory != Memory::Cleared && tab.pod().is_none_or(|pod| pod.losses == 0) {
        let text = format!(
            "The conversation {former} of {} could not be restored. It goes on in a new one, and is told where its work stands.",
            tab.name
        );
        notices::raise(step, Subject::Warning(id), text);
    }
    step.tab_event(id, EventKind::SessionChanged, format!("began a new conversation after {former}"));
}
