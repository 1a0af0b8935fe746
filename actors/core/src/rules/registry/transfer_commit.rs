//! Transferring a remote Worker to another parent. One transaction takes the tab from one Team and gives it to the
//! other, so that it never has two parents, or none.

use super::write::{HeldTeam, RegistryWrite};
use crate::{
    api::{Caller, EventKind},
    ids::{TabId, TeamId},
    refusal::Refusal,
    rules::{decision, peers, tabs},
    state::{Registry, Team},
};

/// Records on the Worker's tab that a transfer has begun, and returns that tab's id with the write.
pub fn intend_transfer(
    registry: &Registry,
    (from, context): &HeldTeam<'_>,
    to: &Team,
    caller: &Caller,
    name: &str,
) -> Result<(RegistryWrite, TabId), Refusal> {
    let mut step = decision::begin((*from).clone(), context.clone());
    let tab = peers::begin_transfer(&mut step, to, caller, name)?;
    Ok((RegistryWrite { teams: vec![decision::finish(step)], ..RegistryWrite::of(registry.clone()) }, tab))
}

/// A tab whose transfer has its receipt and can be completed, with the Team that it goes to.
pub fn due_transfer(team: &Team) -> Option<(TabId, &TeamId)> {
    team.tabs
        .current()
        .values()
        .find_map(|tab| tab.transfer().filter(|transfer| transfer.has_receipt).map(|transfer| (tab.id, &transfer.to)))
}

/// Moves the tab to its new parent. `to` is `None` if the parent is in the same Team. Repeating the call does nothing.
pub fn complete_transfer(
    registry: &Registry,
    (from, context): &HeldTeam<'_>,
    to: Option<&HeldTeam<'_>>,
) -> RegistryWrite {
    let target = to.map_or(*from, |(team, _)| team);
    let Some((id, _)) = due_transfer(from).filter(|(_, wanted)| **wanted == target.config.id) else {
        return RegistryWrite::of(registry.clone());
    };
    let (mut source, mut destination) = (
        decision::begin((*from).clone(), context.clone()),
        to.map(|(team, context)| decision::begin((*team).clone(), context.clone())),
    );
    peers::clear_transfer(&mut source, id);
    match &mut destination {
        _ if from.tabs[&id].live().is_none() => {
            source.tab_event(id, EventKind::TransferDropped, "it is not transferred, since it is being stopped")
        }
        None => tabs::hand_to_orchestrator(&mut source, id),
        Some(destination) => {
            let tab = tabs::give_away(&mut source, id, &target.config.name);
            tabs::take_in(destination, tab);
        }
    }
    let teams = [source].into_iter().chain(destination).map(decision::finish);
    RegistryWrite { teams: teams.collect(), ..RegistryWrite::of(registry.clone()) }
}
