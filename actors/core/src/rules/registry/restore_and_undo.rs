//! Restoring the Teams of a close, and checking whether a close can still be undone.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::write::{HeldTeam, RegistryWrite};
use crate::{
    api::view::RestoredView,
    ids::TeamId,
    refusal::{Code, Refusal},
    rules::{
        decision,
        step::{Context, json},
        team,
        team::FoundOnDisk,
    },
    state::{CloseState, Inventory, Registry},
    text::listed,
};

/// The close with this id, or the newest that has a Team of this name.
pub fn close_named<'a>(registry: &'a Registry, name: &str) -> Result<&'a Inventory, Refusal> {
    let name = name.trim();
    let by_id = registry.closes.values().find(|inventory| inventory.id.eq_ignore_ascii_case(name));
    let has_team = |inventory: &&Inventory| inventory.teams.iter().any(|team| team.name.eq_ignore_ascii_case(name));
    by_id.or_else(|| registry.recently_closed().chain(registry.closes.values().rev()).find(has_team)).ok_or_else(|| {
        let known = listed(registry.recently_closed().map(|inventory| &inventory.id));
        Code::UnknownClose
            .because(format!("Recently Closed has no \"{name:.80}\". It has: {known}."), "See `nightcrew closed`.")
    })
}

/// The named close, or else the newest. Refuses if its undo deadline has passed or a later close has followed it.
pub fn undoable<'a>(registry: &'a Registry, name: Option<&str>, now: Timestamp) -> Result<&'a Inventory, Refusal> {
    let inventory = match name {
        Some(name) => close_named(registry, name)?,
        None => registry.recently_closed().next().ok_or_else(|| {
            Code::UnknownClose.because("There is no close to undo or to restore.", "See `nightcrew closed`.")
        })?,
    };
    let why = match registry.closes.values().next_back() {
        _ if inventory.state == CloseState::Restored => return Ok(inventory),
        Some(newest) if newest.number != inventory.number => format!("{} was closed after it", newest.id),
        _ if inventory.state == CloseState::Closed && now > inventory.undo_until => {
            format!("its deadline was {:.0}", inventory.undo_until)
        }
        _ => return Ok(inventory),
    };
    let id = &inventory.id;
    Err(Code::UndoExpired
        .because(format!("It is too late to undo {id}: {why}."), format!("Nothing is lost: `nightcrew restore {id}`.")))
}

/// Reopens the Teams of the close `id`. `held` are those Teams, and `taken` has the names of the open Teams.
pub fn restore(
    registry: &Registry,
    id: &str,
    held: &[HeldTeam<'_>],
    found: &BTreeMap<TeamId, FoundOnDisk>,
    mut taken: Vec<String>,
) -> Result<RegistryWrite, Refusal> {
    let inventory = close_named(registry, id)?;
    let mut write = RegistryWrite::of(registry.clone());
    let mut view =
        RestoredView { id: inventory.id.clone(), teams: Vec::new(), stopped_shells: Vec::new(), warnings: Vec::new() };
    let mut agents = 0;
    for closed in &inventory.teams {
        let Some((team, context)) = held.iter().find(|(team, _)| team.config.id == closed.id) else {
            view.warnings.push(format!("Team {} cannot be read from the store.", closed.name));
            continue;
        };
        match team.closure() {
            None => {}
            Some(later) if later.id != inventory.id => {
                view.warnings
                    .push(format!("Team {} was closed again since: `nightcrew restore {}`", closed.name, later.id));
            }
            Some(_) if !team.is_at_rest() => {
                return Err(Code::StillClosing.because(
                    format!("Team {} is still being closed or cleaned.", closed.name),
                    "See `nightcrew closed`.",
                ));
            }
            Some(_) => {
                let mut step = decision::begin(
                    (*team).clone(),
                    Context { other_agents: context.other_agents + agents, ..context.clone() },
                );
                let warnings = team::restore(&mut step, &found.get(&closed.id).cloned().unwrap_or_default(), &taken);
                let name = step.team.config.name.clone();
                view.warnings.extend(warnings.iter().map(|warning| format!("Team {name}: {warning}")));
                agents += step.team.agents();
                taken.push(name.clone());
                view.teams.push(name);
                view.stopped_shells.extend(closed.shells.clone());
                write.teams.push(decision::finish(step));
            }
        }
    }
    if inventory.state != CloseState::Restored {
        write.registry.merge(&inventory.workspace);
    }
    // If a Team could not be read, the close stays in Recently Closed, so that the restore can be tried again.
    if inventory.teams.len() == held.len() {
        write.registry.closes[&inventory.number].state = CloseState::Restored;
    }
    Ok(RegistryWrite { reply: json(view), ..write })
}
