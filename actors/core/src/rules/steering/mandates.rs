//! A turn's mandate: what it may do to the goal. It depends on who began the turn.

use super::{
    KEY,
    idle_turns::{arm, arm_by_default},
    suggestions_and_autorun::drop_suggestion,
};
use crate::{
    ids::TabId,
    rules::{step::Step, tabs, tabs::TurnOrigin},
    state::{Author, Mandate, Message, MessageKind, Tab, TurnDriver, TurnEnd, Wanted},
};

/// These messages have gone to the agent as a new turn.
pub fn turn_delivered(step: &mut Step, id: TabId, sent: &[Message]) {
    let is_owners = |message: &Message| {
        message.from == Author::Owner && matches!(message.kind, MessageKind::Message | MessageKind::Goal)
    };
    let is_round = step.team.tabs[&id].cut_short || sent.iter().any(|message| message.kind == MessageKind::Round);
    let mandate = &mut step.team.steering_mut(KEY, id).mandate;
    *mandate = match *mandate {
        // A turn has the owner's authority only if all of its messages are the owner's.
        _ if sent.iter().all(is_owners) => Mandate::Owner,
        Mandate::Round(revision) if is_round => Mandate::Round(revision),
        _ => Mandate::None,
    };
    overtake_suggestion(step, id);
    arm_by_default(step, id);
}

pub fn turn_began(step: &mut Step, id: TabId, origin: TurnOrigin) {
    if origin.is_typed {
        step.team.steering_mut(KEY, id).mandate = Mandate::Owner;
    } else if origin.is_unprompted {
        step.team.steering_mut(KEY, id).mandate = Mandate::None;
    }
    overtake_suggestion(step, id);
}

/// A new turn makes the suggestion stale. A round does not: it starts at once, so none would ever be shown.
fn overtake_suggestion(step: &mut Step, id: TabId) {
    if !matches!(step.team.tabs[&id].steering.mandate, Mandate::Round(_)) {
        drop_suggestion(step, id);
    }
}

/// Ends the turn's mandate. An owner's interrupt also disarms the tab, so that it does not just begin again.
pub fn turn_ended(step: &mut Step, id: TabId, end: TurnEnd, is_postponed: bool) {
    if step.team.tabs[&id].delivery.is_none() && !is_postponed {
        step.team.steering_mut(KEY, id).mandate = Mandate::None;
    }
    if end == TurnEnd::Interrupted && !is_postponed {
        arm(step, id, None);
    }
}

/// A round that was cut short goes on only while its goal is unchanged and armed.
pub fn drop_stale_rounds(step: &mut Step) {
    let is_stale = |tab: &Tab| {
        let Mandate::Round(revision) = tab.steering.mandate else { return false };
        let stands = revision == tab.steering.revision && step.team.armed.get(&tab.id) == Some(&TurnDriver::Rounds);
        let is_owed_a_turn = tab.cut_short && tab.wanted != Wanted::Closed;
        is_owed_a_turn && !stands && tab.delivery.is_none() && !tabs::is_at_work(step, tab)
    };
    for id in step.team.tabs.current().keys_where(is_stale) {
        tabs::forget_unfinished(step, id, |message| message.kind == MessageKind::Round);
        step.team.steering_mut(KEY, id).mandate = Mandate::None;
    }
}
