//! Giving a Worker that this machine has started to a Team on a peer. Its process stays here, as that peer's guest.
//!
//! The Worker leaves its Team first, and is kept in an effect until the peer has answered. So it never has two parents.
//! If the peer refuses it, it comes back.

use super::{
    KEY,
    placement::full_access_to,
    transfer_to_new_parent::{live_orchestrator, require_own_taskless_worker},
};
use crate::{
    api::EventKind,
    input::PeerFailure,
    refusal::{Code, Refusal},
    rules::{
        messages,
        preconditions::require_open,
        step::{Answer, Step},
        tabs,
    },
    state::{Activity, Author, Effect, LinkState, MessageKind, PeerAccess, PeerOffer, Remote, Role, Tab, Team},
};

pub fn leave_for_peer(step: &mut Step, by: &Author, name: &str, peer: &str, to: String) -> Result<Answer, Refusal> {
    let (tab, peer, see) = (step.team.open_agent_named(name)?, peer.to_lowercase(), "See `nightcrew status`.");
    require_own_taskless_worker(tab, by)?;
    if tab.builders_lane().is_some() {
        return Err(Code::HasTask.because(format!("{} has a lane, and stays with it.", tab.name), see));
    }
    if tab.remote.is_some() || step.team.times_of_pool(&peer).is_some() {
        return Err(
            Code::BadRequest.because("Only a Worker that runs on this machine can go to a Team on another.", see)
        );
    }
    full_access_to(step, &peer)?;
    if tab.activity() != Some(Activity::Idle) || tab.is_in_a_turn() || step.team.queued_for(tab.id).next().is_some() {
        return Err(Code::WorkerBusy.because(
            format!("{} is not idle, or has not taken all of its messages.", tab.name),
            "See `nightcrew why`.",
        ));
    }
    let id = tab.id;
    let (worker, transfer) = (Box::new(tabs::give_away(step, id, &format!("{to} on {peer}"))), step.random_mark());
    step.start_effect(Effect::HandOver { peer, to, transfer, worker });
    Ok(Answer::Tab(id))
}

pub fn handed_over(step: &mut Step, peer: &str, worker: Tab, result: Result<(), PeerFailure>) {
    let Err(PeerFailure(why)) = result else {
        return step.event(EventKind::TransferSettled, format!("{peer} has taken {} in", worker.name));
    };
    let (former, parent) =
        (worker.name.clone(), worker.taskless.as_ref().map_or(Author::Owner, |own| own.parent.clone()));
    let id = tabs::add_running(step, worker);
    let text = format!("{peer} has not taken {former}, which is back as {}: {why}", step.team.tabs[&id].name);
    step.tab_event(id, EventKind::TransferDropped, &text);
    messages::tell_author(step, &parent, Author::Host, MessageKind::Plan, None, text);
}

/// The peer through which this Team would reach a Worker of the machine with this identity.
pub fn way_to_join<'a>(team: &'a Team, identity: &str) -> Result<(&'a String, &'a PeerOffer), Refusal> {
    require_open(team)?;
    if live_orchestrator(team).is_none() {
        return Err(Code::NoOrchestrator
            .because(format!("Team {} has no live Orchestrator.", team.config.name), "See `nightcrew status` there."));
    }
    let leads_there = |(name, link): (&'a String, &'a LinkState)| match link {
        LinkState::Up(offer)
            if offer.access == PeerAccess::Full && offer.identity.split('/').next() == Some(identity) =>
        {
            Some((name, offer))
        }
        _ => None,
    };
    team.peers.iter().find_map(leads_there).ok_or_else(|| {
        Code::ReadOnlyPeer.because(
            "The other machine has no link with full access to this one, and a transfer needs one each way.",
            "Add this machine there, with `nightcrew peer add NAME --ssh HOST`.",
        )
    })
}

pub fn join_from_peer(step: &mut Step, identity: &str, worker: Tab) -> Result<Answer, Refusal> {
    let (peer, offer) = way_to_join(&step.team, identity)?;
    let provider = offer
        .providers
        .get(&worker.provider)
        .filter(|_| worker.role == Role::Worker && worker.taskless.is_some() && worker.launch.is_some());
    let provider = provider.cloned().ok_or_else(|| {
        Code::UnknownProvider.because(
            format!("{peer} does not offer the provider {:.80} to others.", worker.provider),
            "Name it in the owner's config there.",
        )
    })?;
    let (peer, provider_name) = (peer.clone(), worker.provider.clone());
    let reading = Some(format!("{}-{}", step.team.config.place.fingerprint(), step.random_mark()));
    let provider_there = format!("{provider_name}@{peer}");
    let remote = Remote {
        peer,
        provider_name,
        provider,
        reading,
        binding: 0,
        transfer: None,
        cut_off_since: None,
        pod: None,
        branch: None,
    };
    let id = tabs::add_running(
        step,
        Tab { provider: provider_there, stands_in_for: None, task: None, shell: None, ..worker },
    );
    *step.team.remote_mut(KEY, id) = Some(remote);
    tabs::hand_to_orchestrator(step, id);
    Ok(Answer::Tab(id))
}
