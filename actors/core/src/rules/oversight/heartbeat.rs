//! The heartbeat: a digest for the Orchestrator, in place of the Curator's rounds. It is sent only if there is work to
//! act on, and something has changed.

use super::KEY;
use crate::{
    api::EventKind,
    prompts,
    rules::{messages, step::Step, tabs},
    state::{Author, MessageKind, Role},
};

pub(super) fn send_heartbeat(step: &mut Step) {
    let digest = prompts::digest(&step.team, step.now);
    let is_busy = step.team.open_tab_with_role(Role::Orchestrator).is_some_and(|tab| tabs::is_moving(step, tab));
    if digest.has_work && !is_busy && step.team.curator.seen_by_beat.as_ref() != Some(&digest.sha256) {
        step.team.curator_mut(KEY).seen_by_beat = Some(digest.sha256);
        // The heartbeat also serves as the standstill reminder.
        step.team.standstill_mut(KEY).reminded = true;
        step.event(EventKind::Heartbeat, "a heartbeat goes to the Orchestrator");
        messages::tell_seat(step, Author::Host, MessageKind::Heartbeat, None, prompts::heartbeat(&digest.text));
    }
}
