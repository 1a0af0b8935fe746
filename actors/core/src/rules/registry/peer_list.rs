//! Adding and removing a peer.

use super::write::RegistryWrite;
use crate::{
    ids::is_plain_name,
    limits,
    refusal::{Code, Refusal},
    rules::peers,
    state::{Peer, Registry, Team},
    text::listed,
};

/// The Workers and the lanes that are on a peer.
fn held_on(peer: &str, all: &[&Team]) -> Vec<String> {
    let of = |team: &&Team| {
        let members = team
            .tabs
            .current()
            .values()
            .filter(|tab| tab.launch.is_some() && tab.remote.as_ref().is_some_and(|remote| remote.peer == peer));
        let lanes = team
            .tasks
            .current()
            .values()
            .filter(|task| task.lane.as_ref().is_some_and(|lane| lane.peer.as_deref() == Some(peer)));
        let all = members.map(|tab| tab.name.clone()).chain(lanes.map(|task| format!("the lane of {}", task.spec.id)));
        all.map(|what| format!("{what} of Team {}", team.config.name)).collect::<Vec<_>>()
    };
    all.iter().flat_map(of).collect()
}

pub fn add_peer(registry: &Registry, peer: Peer, all: &[&Team]) -> Result<RegistryWrite, Refusal> {
    if !is_plain_name(&peer.name) || peer.name == peers::ANY_PEER {
        let reason = format!("A peer's name has up to {} letters, digits, - and _, and is not any.", limits::NAME);
        return Err(Code::BadName.because(reason, "Try `nightcrew peer add tower --ssh HOST`."));
    }
    if registry.pools.get(&peer.name).is_some() {
        return Err(Code::NameTaken.because(format!("{} is a pool.", peer.name), "Choose another name."));
    }
    limits::require_text("command", &peer.command, "`nightcrew peer add NAME --command COMMAND`")?;
    let (name, held) = (&peer.name, held_on(&peer.name, all));
    if registry.peers.get(name).is_some_and(|old| old.identity != peer.identity) && !held.is_empty() {
        return Err(Code::NameTaken.because(
            format!(
                "That link leads to another machine, or calls under another name, and {name} has {}.",
                listed(held)
            ),
            format!("Choose another name, or give those up with `nightcrew peer remove {name}`."),
        ));
    }
    let mut write = RegistryWrite::of(registry.clone());
    write.registry.peers.insert(peer.name.clone(), peer);
    Ok(write)
}

/// Removing a peer gives up the Workers and lanes that are on it, so that needs the owner's confirmation.
pub fn remove_peer(registry: &Registry, name: &str, confirmed: bool, all: &[&Team]) -> Result<RegistryWrite, Refusal> {
    let (name, mut write) = (name.to_lowercase(), RegistryWrite::of(registry.clone()));
    if write.registry.peers.remove(&name).is_none() {
        let known = listed(registry.peers.iter().map(|(name, _)| name));
        return Err(Code::UnknownPeer
            .because(format!("There is no peer {name:.80}. Peers: {known}."), "See `nightcrew peer list`."));
    }
    match held_on(&name, all) {
        held if held.is_empty() || confirmed => Ok(write),
        held => Err(Code::NeedsConfirmation.because(
            format!(
                "Removing {name} gives up {}. Its Workers count as lost, and nothing there is stopped or brought home.",
                listed(held)
            ),
            format!("Confirm with `nightcrew peer remove {name} --yes`."),
        )),
    }
}
