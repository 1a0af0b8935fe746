//! Choosing the peer on which a Worker runs.

use super::KEY;
use crate::{
    ids::{TabId, TaskId},
    refusal::{Code, Refusal},
    rules::{step::Step, tabs},
    state::{COMMAND_PROVIDER, LinkState, PeerAccess, PeerOffer, Pod, PodStage, Remote, Role, TaskSpec, pool_and_pod},
    text::listed,
};

/// In a task's `peer`, lets the host choose.
pub const ANY_PEER: &str = "any";

pub(super) fn full_access_to<'a>(step: &'a Step, peer: &str) -> Result<&'a PeerOffer, Refusal> {
    let hint = "See `nightcrew peer list`.";
    match step.team.peers.get(peer).filter(|_| pool_and_pod(peer).is_none()) {
            None | Some(LinkState::Pod(_)) => Err(Code::UnknownPeer.because( format!("There is no peer {peer:.80}. Peers and pools: {}.", listed(step.team.peers_and_pools())),
                "The owner adds one with `nightcrew peer add NAME --ssh HOST`. To move a task: `nightcrew task edit ID --peer NAME`, where an empty name is this machine.",
            )),
            Some(LinkState::Dialling) => Err(Code::NotReady.because(format!("The link to {peer} is being made."), hint)),
            Some(LinkState::Down(why)) => {
                Err(Code::PeerUnreachable.because(format!("The peer {peer} is unreachable: {why}"), hint))
            }
            Some(LinkState::Up(offer)) if offer.access != PeerAccess::Full => {
                Err(Code::ReadOnlyPeer.because(format!("The link to {peer} is read-only."), hint))
            }
            Some(LinkState::Up(offer) | LinkState::Pool { offer, .. }) => Ok(offer),
        }
}

fn place_on(step: &Step, peer: &str, spec: &TaskSpec) -> Result<(usize, Remote), Refusal> {
    let offer = full_access_to(step, peer)?;
    let name = if spec.run.is_some() {
        COMMAND_PROVIDER.into()
    } else {
        spec.provider.as_ref().unwrap_or(&offer.default_provider).to_lowercase()
    };
    let provider = if name == COMMAND_PROVIDER {
        Some(step.team.config.settings.provider(COMMAND_PROVIDER))
    } else {
        offer.providers.get(&name)
    };
    let provider = provider.cloned().ok_or_else(|| {
        let reason = format!(
            "The peer {peer} has no provider {name:.80} installed. It has: {}.",
            listed(offer.providers.keys())
        );
        Code::UnknownProvider.because(reason, "Name one of those, or see what it lacks with `nightcrew doctor` there.")
    })?;
    // A pool takes every task, and lets it wait for a pod.
    let pod = step.team.times_of_pool(peer).map(|_| Pod {
        pool: peer.into(),
        stage: PodStage::Away,
        losses: 0,
        out_of_memory: 0,
    });
    match if pod.is_some() { 1 } else { step.team.room_on(peer, offer) } {
        0 => Err(Code::AtCapacity.because(
            format!("The peer {peer} is at its max_agents."),
            "Landing closes Workers: `nightcrew task land`.",
        )),
        room => Ok((
            room,
            Remote {
                peer: peer.into(),
                provider_name: name,
                provider,
                reading: None,
                binding: 0,
                transfer: None,
                cut_off_since: None,
                pod,
                branch: None,
            },
        )),
    }
}

/// Returns `None` for this machine. For `any`, picks the peer that has the task's lane, or else the one with the most
/// room.
pub fn place_for(step: &Step, spec: &TaskSpec) -> Result<Option<Remote>, Refusal> {
    let Some(wanted) = step.team.peer_for(spec).map(str::to_lowercase) else {
        return Ok(None);
    };
    let holder = step
        .team
        .tasks
        .get(&spec.id)
        .and_then(|task| task.lane.as_ref()?.peer.clone())
        .filter(|peer| step.team.peers.contains_key(peer) && pool_and_pod(peer).is_none());
    if let Some(peer) = if wanted == ANY_PEER { holder } else { Some(wanted.clone()) } {
        return place_on(step, &peer, spec).map(|(_, remote)| Some(remote));
    }
    let machines = step.team.peers_and_pools().filter(|peer| step.team.times_of_pool(peer).is_none());
    let (places, mut refusals): (Vec<_>, Vec<_>) =
        machines.map(|peer| place_on(step, peer, spec)).partition(Result::is_ok);
    // Prefer a temporary refusal, so that the caller retries.
    refusals.sort_by_key(|refusal| {
        refusal.as_ref().err().map(|refusal| {
            [Code::PeerUnreachable, Code::NotReady, Code::AtCapacity].iter().position(|code| *code == refusal.code)
        })
    });
    match (places.into_iter().flatten().max_by_key(|(room, _)| *room), refusals.pop()) {
        (Some((_, remote)), _) => Ok(Some(remote)),
        (None, Some(Err(refusal))) => {
            Err(Refusal { message: format!("No peer can take it. {}", refusal.message), ..refusal })
        }
        _ => full_access_to(step, ANY_PEER).map(|_| None),
    }
}

/// A Worker without a task or without tools gets no lane on the peer, only a checkout to read.
pub fn open_worker(step: &mut Step, mut remote: Remote, model: Option<String>, has_task: bool) -> TabId {
    let provider = if remote.provider_name == COMMAND_PROVIDER {
        COMMAND_PROVIDER.into()
    } else {
        format!("{}@{}", remote.provider_name, remote.peer)
    };
    remote.reading = (!has_task || !remote.provider.tools)
        .then(|| format!("{}-{}", step.team.config.place.fingerprint(), step.random_mark()));
    let id =
        tabs::open(step, Role::Worker, provider, model.or(remote.provider.model.clone()), step.team.config.canonical());
    *step.team.remote_mut(KEY, id) = Some(remote);
    id
}

/// The peer on which the attempt's Worker needs a copy of the lane.
pub fn peer_of_attempt(step: &Step, id: &TaskId) -> Option<String> {
    let remote = step.team.tabs[&step.team.tasks[id].attempt.as_ref()?.worker].remote.as_ref()?;
    remote.reading.is_none().then(|| remote.peer.clone())
}

/// Where a utility shell has to run that this agent opens. `None` for this machine.
pub fn place_shell_of(step: &Step, opener: &crate::state::Author) -> Result<Option<Remote>, Refusal> {
    let crate::state::Author::Tab(name) = opener else { return Ok(None) };
    let Some((tab, remote)) = step.team.find_open_tab(name).and_then(|tab| Some((tab, tab.remote.as_ref()?))) else {
        return Ok(None);
    };
    if !step.team.offer_of(&remote.peer).is_some_and(|offer| offer.runs_commands) {
        return Err(Code::NotOnAPeer.because(
            "The release on your machine has no utility shells for you.",
            "Run the command yourself, and end with `nightcrew report done --summary TEXT`.",
        ));
    }
    let branch = step.team.task_held_by(tab).and_then(|task| Some(task.lane.as_ref()?.branch.clone()));
    Ok(Some(Remote { binding: 0, transfer: None, cut_off_since: None, pod: None, branch, ..remote.clone() }))
}

pub fn place_shell(step: &mut Step, shell: TabId, place: Option<Remote>) {
    *step.team.remote_mut(KEY, shell) = place;
}
