//! Closing a Team or a workspace, and when that is refused.

use jiff::Timestamp;

use super::{
    inventory::{inventory_of, lanes_of, workers_at_work},
    write::{HeldTeam, RegistryWrite},
};
use crate::{
    api::{Caller, RequestKind},
    ids::TeamId,
    refusal::{Code, Refusal},
    rules::{
        decision, permissions,
        preconditions::{require_open, transfer_unsettled},
        step::json,
        team,
    },
    state::{
        Canonical, CloseState, CloseStep, Closure, Inventory, KilledWorker, Registry, Scope, Team, Timeouts, Workspace,
    },
};

#[derive(Clone, Debug)]
pub struct CloseOrder {
    pub caller: Caller,
    pub scope: Scope,
    pub force: bool,
    /// The [`Inventory::affected`] of the preview that the owner agreed to, if there was one.
    pub agreed: Option<Vec<String>>,
    pub workspace: Workspace,
}

/// The Team `only` if it is given, or else all open Teams of the workspace.
pub fn teams_to_close<'a>(order: &CloseOrder, only: Option<&TeamId>, all: &[&'a Team]) -> Vec<&'a Team> {
    let is_meant = |team: &&Team| match only {
        Some(id) => team.config.id == *id,
        None => team.is_open() && team.config.place.git_folder == order.workspace.git_folder,
    };
    all.iter().copied().filter(is_meant).collect()
}

/// The inventory that closing these Teams would produce, or why the close is refused. The fates of its lanes are not
/// known yet.
pub fn preview_close(order: &CloseOrder, teams: &[&Team], now: Timestamp) -> Result<Inventory, Refusal> {
    let CloseOrder { caller, scope, force, workspace, .. } = order.clone();
    let kind = if scope == Scope::Team { RequestKind::TeamClose } else { RequestKind::WorkspaceClose };
    for team in teams {
        permissions::authorize(team, &caller, kind)?;
        require_open(team)?;
    }
    let killed: Vec<KilledWorker> = teams.iter().flat_map(|team| workers_at_work(team)).collect();
    if !force && !killed.is_empty() {
        return Err(busy(scope, &killed));
    }
    let window = teams.iter().map(|team| team.config.settings.timeouts.undo).max();
    let undo_window = window.unwrap_or(Timeouts::default().undo);
    Ok(Inventory {
        version: Inventory::VERSION,
        id: String::new(),
        number: 0,
        scope,
        state: CloseState::Preview,
        closed_at: now,
        closed_by: if caller == Caller::Owner { "owner" } else { "orchestrator" }.into(),
        undo_until: undo_window.past(now),
        undo_window,
        workspace,
        teams: teams.iter().map(|team| inventory_of(team)).collect(),
        killed,
        lanes: teams.iter().flat_map(|team| lanes_of(team, false)).collect(),
    })
}

fn busy(scope: Scope, killed: &[KilledWorker]) -> Refusal {
    let line = |KilledWorker { team, worker, task }: &KilledWorker| {
        format!(
            "\n- {worker} of Team {team}{}",
            task.as_ref().map(|task| format!(", at task {task}")).unwrap_or_default()
        )
    };
    let hint = match scope {
        Scope::Team => {
            "Wait for them, or kill them with `nightcrew team close --force`. Lanes that hold work are kept."
        }
        Scope::Workspace => {
            "Wait for them, or kill them with `nightcrew workspace close --force`. Lanes that hold work are kept."
        }
    };
    Code::TeamBusy.because(
        format!("Nothing is closed, since work is in progress:{}", killed.iter().map(line).collect::<String>()),
        hint,
    )
}

/// If another Team uses this Team's own checkout, returns that as the reason to keep it.
pub fn checkout_in_use(team: &Team, others: &[&Team]) -> Option<String> {
    let own = team.config.canonical();
    let uses = |other: &&&Team| {
        other.config.id != team.config.id
            && (other.config.place.canonical == Canonical::At(own.clone()) || other.config.place.repository == own)
    };
    others.iter().find(uses).map(|other| format!("Team {} works in it", other.config.name))
}

/// Begins to close the `held` Teams. `all` are all of the daemon's Teams. The reply is the inventory, whose lanes
/// [`super::finish_closes`] fills in later.
pub fn close(
    registry: &Registry,
    order: &CloseOrder,
    held: &[HeldTeam<'_>],
    all: &[&Team],
    now: Timestamp,
) -> Result<RegistryWrite, Refusal> {
    close_as(None, registry, order, held, all, now)
}

/// Closes a Team whose work for the forge has ended, if it still wants that. Workers are ended, and their lanes kept.
pub fn close_finished(
    registry: &Registry,
    held: &[HeldTeam<'_>],
    all: &[&Team],
    now: Timestamp,
) -> Result<RegistryWrite, Refusal> {
    let workspace = held
        .first()
        .filter(|(team, _)| team.wants_to_close())
        .and_then(|(team, _)| registry.workspace_of(&team.config.place));
    let Some(workspace) = workspace.cloned() else { return Ok(RegistryWrite::of(registry.clone())) };
    let order = CloseOrder { caller: Caller::Owner, scope: Scope::Team, force: true, agreed: None, workspace };
    close_as(Some("host"), registry, &order, held, all, now)
}

/// `by` replaces the name of the order's caller.
fn close_as(
    by: Option<&str>,
    registry: &Registry,
    order: &CloseOrder,
    held: &[HeldTeam<'_>],
    all: &[&Team],
    now: Timestamp,
) -> Result<RegistryWrite, Refusal> {
    let teams: Vec<&Team> = held.iter().map(|(team, _)| *team).collect();
    teams.iter().try_for_each(|team| require_accounted_for(team, all))?;
    let number = registry.closes.values().next_back().map_or(1, |newest| newest.number + 1);
    let preview = preview_close(order, &teams, now)?;
    let closed_by = by.map_or(preview.closed_by.clone(), Into::into);
    // Without a Team, nothing would come to finish the close.
    let state = if held.is_empty() { CloseState::Closed } else { CloseState::Closing };
    let inventory = Inventory { id: format!("c{number}"), number, state, closed_by, ..preview };
    if order.agreed.as_ref().is_some_and(|agreed| inventory.affected().iter().any(|stake| !agreed.contains(stake))) {
        let reason = "Nothing is closed, since a Team or a Worker has started that the preview did not show.";
        return Err(Code::NeedsConfirmation.because(reason, "Run the command again, to see it."));
    }
    let mut write = RegistryWrite::of(registry.clone());
    for (team, context) in held {
        let closure = Closure {
            id: inventory.id.clone(),
            step: CloseStep::EndingProcesses,
            kept_checkout: checkout_in_use(team, all),
            by_orchestrator: order.caller != Caller::Owner,
        };
        let mut step = decision::begin((*team).clone(), context.clone());
        team::begin_close(&mut step, closure, &inventory.closed_by);
        write.teams.push(decision::finish(step));
    }
    if order.scope == Scope::Workspace {
        write.registry.workspaces.remove(&Workspace::key(&order.workspace.git_folder));
    }
    let closes = &mut write.registry.closes;
    closes.keys_where(|earlier| earlier.undo_until > now).iter().for_each(|earlier| closes[earlier].undo_until = now);
    write.reply = json(&inventory);
    closes.insert(number, inventory);
    Ok(write)
}

/// Refuses to close a Team with an unsettled transfer, or with Workers or lanes on a peer that is unreachable.
pub fn require_accounted_for(team: &Team, all: &[&Team]) -> Result<(), Refusal> {
    let arriving = all
        .iter()
        .flat_map(|other| other.tabs.current().values())
        .filter(|tab| tab.transfer().is_some_and(|transfer| transfer.to == team.config.id));
    if let Some(tab) = team.tabs.current().values().filter(|tab| tab.transfer().is_some()).chain(arriving).next() {
        return Err(transfer_unsettled(tab));
    }
    let leaving = team.effects.values().find_map(|pending| {
        if let crate::state::Effect::HandOver { worker, .. } = &pending.effect { Some(worker) } else { None }
    });
    if let Some(worker) = leaving {
        return Err(transfer_unsettled(worker));
    }
    let members = team
        .tabs
        .current()
        .values()
        .filter(|tab| !tab.is_gone() && team.is_cut_off(tab))
        .filter_map(|tab| Some(&tab.remote.as_ref()?.peer));
    let mut peers = members.chain(team.tasks.current().values().filter_map(|task| task.lane.as_ref()?.peer.as_ref()));
    peers.find(|peer| team.knows_peer(peer) && team.offer_of(peer).is_none()).map_or(Ok(()), |peer| {
        Err(Code::PeerUnreachable.because(
            format!(
                "Nothing is closed, since Team {} has Workers or lanes on {peer}, which is unreachable.",
                team.config.name
            ),
            match crate::state::pool_and_pod(peer) {
Some((pool, _)) => format!("Try again when it is back, delete that pod, or give all of them up with `nightcrew pool remove {pool}`."),
None => format!("Try again when it is back, or give them up with `nightcrew peer remove {peer}`."),
},
        ))
    })
}
