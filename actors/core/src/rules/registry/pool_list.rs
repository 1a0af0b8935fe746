//! Adding and removing a pool.

use std::path::{Component, Path};

use super::RegistryWrite;
use crate::{
    ids::is_plain_name,
    limits,
    refusal::{Code, Refusal},
    rules::peers::ANY_PEER,
    state::{HERE, Pool, PoolOrder, Registry, Team},
    text::listed,
};

/// The Workers that have a pod of the pool, or would ask for one.
fn workers_of(pool: &str, all: &[&Team]) -> Vec<String> {
    let of = |team: &&Team| {
        let tabs = team.tabs.current().values().filter(|tab| !tab.is_gone() && !team.is_at_rest());
        let own = tabs.filter(|tab| tab.pod().is_some_and(|pod| pod.pool == pool));
        own.map(|tab| format!("{} of Team {}", tab.name, team.config.name)).collect::<Vec<_>>()
    };
    all.iter().flat_map(of).collect()
}

/// What can be refused before a trial pod is made.
pub fn require_sound_pool(registry: &Registry, order: &PoolOrder, all: &[&Team]) -> Result<(), Refusal> {
    let (name, usage) = (&order.name, "`nightcrew pool add NAME --image IMAGE`");
    if !is_plain_name(name) || [ANY_PEER, HERE].contains(&name.as_str()) {
        let reason =
            format!("A pool's name has up to {} letters, digits, - and _, and is neither any nor here.", limits::NAME);
        return Err(Code::BadName.because(reason, format!("Try {usage}.")));
    }
    if registry.peers.get(name).is_some() {
        return Err(Code::NameTaken.because(format!("{name} is a peer."), "Choose another name."));
    }
    limits::require_text("image", &order.image, usage)?;
    let is_inside = |path: &&String| {
        !path.is_empty() && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
    };
    if let Some(path) = order.carry.iter().find(|path| !is_inside(path)) {
        return Err(Code::BadRequest.because(
            format!("{path:.80} is no path inside the pod's home folder."),
            "Give one like .agent/sessions.",
        ));
    }
    let has_moved = registry
        .pools
        .get(name)
        .is_some_and(|old| (&old.order.context, &old.order.namespace) != (&order.context, &order.namespace));
    match workers_of(name, all) {
        workers if has_moved && !workers.is_empty() => Err(Code::NameTaken.because(
            format!("That is another context or namespace, and {name} has {}.", listed(workers)),
            format!("Choose another name, or give those up with `nightcrew pool remove {name}`."),
        )),
        _ => Ok(()),
    }
}

pub fn add_pool(registry: &Registry, pool: Pool, all: &[&Team]) -> Result<RegistryWrite, Refusal> {
    require_sound_pool(registry, &pool.order, all)?;
    let mut write = RegistryWrite::of(registry.clone());
    write.registry.pools.insert(pool.order.name.clone(), pool);
    Ok(write)
}

/// Removing a pool deletes its pods, so that needs the owner's confirmation while it has Workers.
pub fn remove_pool(registry: &Registry, name: &str, confirmed: bool, all: &[&Team]) -> Result<RegistryWrite, Refusal> {
    let (name, mut write) = (name.to_lowercase(), RegistryWrite::of(registry.clone()));
    if write.registry.pools.remove(&name).is_none() {
        let known = listed(registry.pools.iter().map(|(name, _)| name));
        return Err(Code::UnknownPeer
            .because(format!("There is no pool {name:.80}. Pools: {known}."), "See `nightcrew pool list`."));
    }
    match workers_of(&name, all) {
        workers if workers.is_empty() || confirmed => Ok(write),
        workers => Err(Code::NeedsConfirmation.because(
            format!("Removing {name} deletes the pods of {}, with any work that has not come home.", listed(workers)),
            format!("Confirm with `nightcrew pool remove {name} --yes`."),
        )),
    }
}
