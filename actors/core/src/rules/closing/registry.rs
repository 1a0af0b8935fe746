//! Decisions about the registry and several Teams at once. Each is stored whole, in one transaction.

use std::{collections::BTreeMap, path::Path};

use jiff::Timestamp;
use serde_json::Value;

use super::{Bearings, inventory, require_open};
use crate::{
    Caller, Context, Decision,
    api::{Closing, Code, Refusal, Request, view::RestoredView},
    authorize,
    ids::TeamId,
    limits,
    prompts::listed,
    rules::{Answer, json, step::Step},
    state::{
        Canonical, CloseState, CloseStep, Closure, Inventory, Killed, Layout, Peer, Registry, Scope, Team, Workspace,
    },
};

#[derive(Clone, Debug)]
pub struct Ruling {
    pub registry: Registry,
    pub teams: Vec<Decision>,
    /// Closed Teams that nothing can restore any more, and that have no lane. Their rows are to be deleted.
    pub forgotten: Vec<TeamId>,
    pub reply: Value,
}

/// A Team that takes no other input until the ruling is stored.
pub type Held<'a> = (&'a Team, Context);

#[derive(Clone, Debug)]
pub struct CloseOrder {
    pub caller: Caller,
    pub scope: Scope,
    pub force: bool,
    /// The [`Inventory::stakes`] of the preview that the owner agreed to, if there was one.
    pub agreed: Option<Vec<String>>,
    pub workspace: Workspace,
}

impl Ruling {
    pub fn of(registry: Registry) -> Self {
        Self { registry, teams: Vec::new(), forgotten: Vec::new(), reply: Value::Null }
    }
}

/// The one Team that is named, or else the workspace's open ones.
pub fn closed_by<'a>(order: &CloseOrder, only: Option<&TeamId>, all: &[&'a Team]) -> Vec<&'a Team> {
    let is_meant = |team: &&Team| match only {
        Some(id) => team.charter.id == *id,
        None => team.is_open() && team.charter.place.git_folder == order.workspace.git_folder,
    };
    all.iter().copied().filter(is_meant).collect()
}

/// What a close of these Teams would list, or why it is refused. Its lanes are not judged yet.
pub fn preview(order: &CloseOrder, teams: &[&Team], now: Timestamp) -> Result<Inventory, Refusal> {
    let CloseOrder { caller, scope, force, workspace, .. } = order.clone();
    for team in teams {
        authorize(team, &caller, &Request::close(scope, Closing { force, confirmed: true, agreed: None }))?;
        require_open(team)?;
    }
    let killed: Vec<Killed> = teams.iter().flat_map(|team| inventory::at_work(team)).collect();
    if !force && !killed.is_empty() {
        return Err(busy(scope, &killed));
    }
    let window = teams.iter().map(|team| team.charter.settings.timeouts.undo).max();
    let undo_window = window.unwrap_or(crate::state::Timeouts::default().undo);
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
        teams: teams.iter().map(|team| inventory::of(team)).collect(),
        killed,
        lanes: teams.iter().flat_map(|team| inventory::lanes(team, false)).collect(),
    })
}

fn busy(scope: Scope, killed: &[Killed]) -> Refusal {
    let line = |Killed { team, worker, task }: &Killed| {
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

/// Why the checkout that a Team made for itself has to stay, whatever it holds.
pub fn checkout_in_use(team: &Team, others: &[&Team]) -> Option<String> {
    let own = team.charter.canonical();
    let uses = |other: &&&Team| {
        other.charter.id != team.charter.id
            && (other.charter.place.canonical == Canonical::At(own.clone()) || other.charter.place.repository == own)
    };
    others.iter().find(uses).map(|other| format!("Team {} works in it", other.charter.name))
}

/// `all` are the daemon's Teams. The reply is the inventory, whose lanes [`tidy`] fills in later.
pub fn close(
    registry: &Registry,
    order: &CloseOrder,
    held: &[Held<'_>],
    all: &[&Team],
    now: Timestamp,
) -> Result<Ruling, Refusal> {
    let teams: Vec<&Team> = held.iter().map(|(team, _)| *team).collect();
    teams.iter().try_for_each(|team| crate::transfer::require_accounted_for(team, all))?;
    let number = registry.closes.values().next_back().map_or(1, |newest| newest.number + 1);
    let inventory =
        Inventory { id: format!("c{number}"), number, state: CloseState::Closing, ..preview(order, &teams, now)? };
    if order.agreed.as_ref().is_some_and(|agreed| inventory.stakes().iter().any(|stake| !agreed.contains(stake))) {
        let reason = "Nothing is closed, since a Team or a Worker has started that the preview did not show.";
        return Err(Code::NeedsConfirmation.because(reason, "Run the command again, to see it."));
    }
    let mut ruling = Ruling::of(registry.clone());
    for (team, context) in held {
        let closure = Closure {
            id: inventory.id.clone(),
            step: CloseStep::EndingProcesses,
            kept_checkout: checkout_in_use(team, all),
            by_orchestrator: order.caller != Caller::Owner,
        };
        let mut step = Step::new((*team).clone(), *context);
        step.begin_close(closure, &inventory.closed_by);
        ruling.teams.push(step.finish(Ok(Answer::Value(Value::Null))));
    }
    if order.scope == Scope::Workspace {
        ruling.registry.workspaces.remove(&Workspace::key(&order.workspace.git_folder));
    }
    let closes = &mut ruling.registry.closes;
    closes.keys_where(|earlier| earlier.undo_until > now).iter().for_each(|earlier| closes[earlier].undo_until = now);
    ruling.reply = json(&inventory);
    closes.insert(number, inventory);
    Ok(ruling)
}

/// Finishes each inventory whose Teams have come to rest, and keeps Recently Closed to its size.
pub fn tidy(registry: &Registry, closed: &[&Team], now: Timestamp) -> Ruling {
    let mut ruling = Ruling::of(registry.clone());
    let closes = &mut ruling.registry.closes;
    let newest = closes.values().next_back().map(|newest| newest.number);
    for number in closes.keys_where(|inventory| inventory.state == CloseState::Closing) {
        let inventory = &mut closes[&number];
        let own: Vec<&&Team> =
            closed.iter().filter(|team| inventory.has(&team.charter.id) && team.is_at_rest()).collect();
        if own.len() == inventory.teams.len() {
            own.into_iter().for_each(|team| inventory::complete(inventory, team));
            inventory.state = CloseState::Closed;
            if Some(number) == newest {
                inventory.undo_until = inventory.undo_window.past(now);
            }
        }
    }
    for state in [CloseState::Closed, CloseState::Restored] {
        let numbers = closes.keys_where(|inventory| inventory.state == state);
        numbers.iter().rev().skip(limits::CLOSES).for_each(|number| drop(closes.remove(number)));
    }
    let is_listed =
        |team: &Team| closes.values().any(|inventory| team.closure().is_some_and(|closure| closure.id == inventory.id));
    let is_spent = |team: &&&Team| {
        team.is_at_rest() && !is_listed(team) && team.tasks.current().values().all(|task| task.lane.is_none())
    };
    ruling.forgotten = closed.iter().filter(is_spent).map(|team| team.charter.id.clone()).collect();
    ruling
}

/// The close with this id, or the newest that has a Team of this name.
pub fn named<'a>(registry: &'a Registry, name: &str) -> Result<&'a Inventory, Refusal> {
    let name = name.trim();
    let by_id = registry.closes.values().find(|inventory| inventory.id.eq_ignore_ascii_case(name));
    let has_team = |inventory: &&Inventory| inventory.teams.iter().any(|team| team.name.eq_ignore_ascii_case(name));
    by_id.or_else(|| registry.recently_closed().chain(registry.closes.values().rev()).find(has_team)).ok_or_else(|| {
        let known = listed(registry.recently_closed().map(|inventory| &inventory.id));
        Code::UnknownClose
            .because(format!("Recently Closed has no \"{name:.80}\". It has: {known}."), "See `nightcrew closed`.")
    })
}

/// The close that an undo is about, if it is not too late for that.
pub fn undoable<'a>(registry: &'a Registry, name: Option<&str>, now: Timestamp) -> Result<&'a Inventory, Refusal> {
    let inventory = match name {
        Some(name) => named(registry, name)?,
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

/// `held` are the inventory's Teams, and `taken` has the names of the open ones.
pub fn restore(
    registry: &Registry,
    id: &str,
    held: &[Held<'_>],
    bearings: &BTreeMap<TeamId, Bearings>,
    mut taken: Vec<String>,
) -> Result<Ruling, Refusal> {
    let inventory = named(registry, id)?;
    let mut ruling = Ruling::of(registry.clone());
    let mut view =
        RestoredView { id: inventory.id.clone(), teams: Vec::new(), stopped_shells: Vec::new(), warnings: Vec::new() };
    let mut agents = 0;
    for closed in &inventory.teams {
        let Some((team, context)) = held.iter().find(|(team, _)| team.charter.id == closed.id) else {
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
                let mut step =
                    Step::new((*team).clone(), Context { other_agents: context.other_agents + agents, ..*context });
                let warnings = step.restore(&bearings.get(&closed.id).cloned().unwrap_or_default(), &taken);
                let name = step.team.charter.name.clone();
                view.warnings.extend(warnings.iter().map(|warning| format!("Team {name}: {warning}")));
                agents += step.team.agents();
                taken.push(name.clone());
                view.teams.push(name);
                view.stopped_shells.extend(closed.shells.clone());
                ruling.teams.push(step.finish(Ok(Answer::Value(Value::Null))));
            }
        }
    }
    if inventory.state != CloseState::Restored {
        ruling.registry.merge(&inventory.workspace);
    }
    // An unreadable Team keeps its entry, and so its chance.
    if inventory.teams.len() == held.len() {
        ruling.registry.closes[&inventory.number].state = CloseState::Restored;
    }
    Ok(Ruling { reply: json(view), ..ruling })
}

pub fn workspace_at<'a>(registry: &'a Registry, folder: Option<&Path>) -> Result<&'a Workspace, Refusal> {
    folder.and_then(|folder| registry.workspace_at(folder)).ok_or_else(|| {
        Code::UnknownWorkspace.because(
            "This folder is in no open workspace.",
            "Go to one, or name one of its Teams with --team. See `nightcrew status`.",
        )
    })
}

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
        all.map(|what| format!("{what} of Team {}", team.charter.name)).collect::<Vec<_>>()
    };
    all.iter().flat_map(of).collect()
}

pub fn add_peer(registry: &Registry, peer: Peer, all: &[&Team]) -> Result<Ruling, Refusal> {
    if !crate::ids::is_plain_name(&peer.name) || peer.name == crate::rules::remote::ANY {
        let reason = format!("A peer's name has up to {} letters, digits, - and _, and is not any.", limits::NAME);
        return Err(Code::BadName.because(reason, "Try `nightcrew peer add tower --ssh HOST`."));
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
    let mut ruling = Ruling::of(registry.clone());
    ruling.registry.peers.insert(peer.name.clone(), peer);
    Ok(ruling)
}

/// What it still runs for this machine is given up, so that takes the owner's confirmation.
pub fn remove_peer(registry: &Registry, name: &str, confirmed: bool, all: &[&Team]) -> Result<Ruling, Refusal> {
    let (name, mut ruling) = (name.to_lowercase(), Ruling::of(registry.clone()));
    if ruling.registry.peers.remove(&name).is_none() {
        let known = listed(registry.peers.iter().map(|(name, _)| name));
        return Err(Code::UnknownPeer
            .because(format!("There is no peer {name:.80}. Peers: {known}."), "See `nightcrew peer list`."));
    }
    match held_on(&name, all) {
        held if held.is_empty() || confirmed => Ok(ruling),
        held => Err(Code::NeedsConfirmation.because(
            format!(
                "Removing {name} gives up {}. Its Workers count as lost, and nothing there is stopped or brought home.",
                listed(held)
            ),
            format!("Confirm with `nightcrew peer remove {name} --yes`."),
        )),
    }
}

pub fn arrange(registry: &Registry, folder: &Path, layout: Layout) -> Result<Ruling, Refusal> {
    let key = Workspace::key(&workspace_at(registry, Some(folder))?.git_folder);
    limits::require_text("layout", &json(&layout).to_string(), "`nightcrew status`")?;
    let mut ruling = Ruling::of(registry.clone());
    ruling.registry.workspaces[&key].layout = layout;
    Ok(ruling)
}
