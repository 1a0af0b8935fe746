//! Waiting for a peer that is unreachable, and telling the owner if that lasts.

use nightcrew_schedules::Moment;

use super::{KEY, transfer_to_new_parent::ask_for_receipt};
use crate::{
    api::EventKind,
    ids::TabId,
    rules::{
        notices,
        step::{Signal, Step},
        tabs,
    },
    state::{LinkState, Remote, Subject, pool_and_pod},
};

pub fn follow_links(step: &mut Step) {
    let mut overdue = Vec::new();
    for id in step.team.tabs.current().keys_where(|tab| tab.remote.is_some() && !tab.is_gone()) {
        let tab = &step.team.tabs[&id];
        let Some(Remote { peer, cut_off_since, .. }) = tab.remote.clone() else { continue };
        match (step.team.is_cut_off(tab), cut_off_since) {
            (true, None) => link_changed(
                step,
                id,
                Some(step.awake),
                EventKind::PeerUnreachable,
                format!("its peer {peer} is unreachable"),
            ),
            // The pool tells of its own pods.
            (true, Some(_)) if pool_and_pod(&peer).is_some() => {}
            (true, Some(since))
                if step.due_or_schedule(step.team.config.settings.timeouts.unreachable.after(since)) =>
            {
                overdue.push(peer)
            }
            (false, Some(_)) => link_changed(
                step,
                id,
                None,
                EventKind::PeerReachable,
                format!(
                    "its peer {peer} is {}",
                    if step.team.offer_of(&peer).is_some() { "reachable again" } else { "no longer waited for" }
                ),
            ),
            _ => {}
        }
        ask_for_receipt(step, id);
    }
    let is_past = |subject: &Subject| matches!(subject, Subject::Peer(peer) if step.team.offer_of(peer).is_some() || !overdue.contains(peer));
    let past: Vec<Subject> = step.team.notices.values().map(|notice| notice.subject.clone()).filter(is_past).collect();
    past.iter().for_each(|subject| notices::close(step, subject));
    for peer in overdue {
        let why = if let Some(LinkState::Down(why)) = step.team.peers.get(&peer) {
            why.as_str()
        } else {
            "it does not answer"
        };
        let text = format!(
            "The peer {peer} has been unreachable for {}: {why}\nIts Workers may be at work, and go on when it is back. To give them up: `nightcrew peer remove {peer}`",
            step.team.config.settings.timeouts.unreachable
        );
        notices::raise(step, Subject::Peer(peer), text);
    }
}

/// The owner has dismissed the notice. It comes back after another `timeouts.unreachable`.
pub fn snooze_notice(step: &mut Step, peer: &str) {
    for id in step.team.tabs.current().keys_where(|tab| {
        tab.remote.as_ref().is_some_and(|remote| remote.peer == peer && remote.cut_off_since.is_some())
    }) {
        step.team.remote_mut(KEY, id).iter_mut().for_each(|remote| remote.cut_off_since = Some(step.awake));
    }
}

/// `since` is `None` for a link that is back. Either way the Worker's deadlines start over.
fn link_changed(step: &mut Step, id: TabId, since: Option<Moment>, kind: EventKind, text: String) {
    step.team.remote_mut(KEY, id).iter_mut().for_each(|remote| remote.cut_off_since = since);
    tabs::restart_deadlines(step, id);
    step.signal(Signal::PeerLinkChanged(id));
    step.tab_event(id, kind, text);
}
