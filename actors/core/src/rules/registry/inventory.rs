//! Builds a close's inventory of Teams and lanes, and updates it when the close has finished.

use std::path::PathBuf;

use jiff::Timestamp;

use super::write::RegistryWrite;
use crate::{
    ids::TaskId,
    input::{HostFailure, Removal},
    limits,
    state::{
        Canonical, CheckoutFate, Cleanup, CloseState, ClosedLane, ClosedPlan, ClosedTeam, Inventory, KilledWorker,
        LaneFate, Member, NamedToggle, PlanState, Registry, Role, Status, Tab, Task, Team, Wanted,
    },
};

/// The Workers whose work a close would interrupt.
pub(super) fn workers_at_work(team: &Team) -> Vec<KilledWorker> {
    let killed = |tab: &Tab| {
        let task = team.task_held_by(tab);
        let started = || {
            team.currently_planned().find(|task| !team.workflow().dispatches_tasks && task.status == Status::InProgress)
        };
        let task = task.or_else(started);
        let is_at_work = tab.is_in_a_turn() || task.is_some_and(|task| task.status == Status::InProgress);
        is_at_work.then(|| KilledWorker {
            team: team.config.name.clone(),
            worker: tab.name.clone(),
            task: task.map(|task| task.spec.id.clone()).or(tab.task.clone()),
        })
    };
    team.open_tabs().filter(|tab| matches!(tab.role, Role::Worker | Role::Challenger)).filter_map(killed).collect()
}

pub(super) fn inventory_of(team: &Team) -> ClosedTeam {
    let Team {
        config,
        plan,
        tabs,
        queue,
        crons,
        blueprints,
        gos: _,
        screens: _,
        last_word: _,
        warm: _,
        armed: _,
        peers: _,
        life: _,
        waves: _,
        curator: _,
        counter: _,
        spending: _,
        tasks: _,
        notices: _,
        surroundings: _,
        repository: _,
        pull_request: _,
        effects: _,
    } = team;
    let lasting = || {
        tabs.current()
            .values()
            .filter(|tab| tab.wanted == Wanted::Running && !tab.role.is_one_turn() && !tab.runs_a_command())
    };
    let member = |tab: &Tab| Member { name: tab.name.clone(), role: tab.role, session: tab.session.clone() };
    let unfinished = team
        .current_tasks_in_order()
        .into_iter()
        .filter(|task| task.is_planned() && !task.is_final())
        .map(|task| task.spec.id.clone());
    ClosedTeam {
        id: config.id.clone(),
        name: config.name.clone(),
        plan: ClosedPlan {
            state: plan.state,
            archived: plan.state == PlanState::Complete,
            unfinished: unfinished.collect(),
        },
        members: lasting().filter(|tab| tab.shell.is_none()).map(member).collect(),
        shells: lasting().filter(|tab| tab.shell.is_some()).map(|tab| tab.name.clone()).collect(),
        crons: crons
            .values()
            .map(|cron| NamedToggle { name: cron.spec.name.clone(), enabled: cron.next_at.is_some() })
            .collect(),
        blueprints: blueprints
            .values()
            .map(|each| NamedToggle { name: each.name.clone(), enabled: each.is_enabled })
            .collect(),
        queued: queue.values().filter(|message| tabs[&message.to].is_manager()).count(),
        checkout: matches!(config.place.canonical, Canonical::Own { .. }).then(|| unjudged(config.canonical())),
    }
}

/// The Team's lanes, or with `only_kept` just those that an earlier removal had to keep.
pub fn lanes_of(team: &Team, only_kept: bool) -> Vec<ClosedLane> {
    let entry = |task: &Task| {
        let lane = task.lane.as_ref().filter(|lane| !only_kept || lane.cleanup.is_some())?;
        let (team, task) = (team.config.name.clone(), task.spec.id.clone());
        Some(ClosedLane { team, task, branch: lane.branch.clone(), remains: unjudged(lane.path.clone()) })
    };
    team.current_tasks_in_order().into_iter().filter_map(entry).collect()
}

fn unjudged(path: PathBuf) -> CheckoutFate {
    kept(path, "it has not been looked at yet".into())
}

/// The fate of a checkout that is kept for `reason`.
pub fn kept(path: PathBuf, reason: String) -> CheckoutFate {
    CheckoutFate { path, outcome: LaneFate::Retained, reason, bytes: None }
}

/// Converts the result of a removal, or of its dry run, into the checkout's fate.
pub fn remains(path: PathBuf, removal: Removal) -> CheckoutFate {
    let (outcome, reason, bytes) = match removal {
        Removal::Removed => (LaneFate::Removed, "it holds only merged work and ignored files".into(), None),
        Removal::BranchKept => (LaneFate::BranchOnly, "its branch is not merged".into(), None),
        Removal::Retained { reason, bytes } => (LaneFate::Retained, reason, Some(bytes)),
        Removal::Failed(HostFailure(reason)) => (LaneFate::Retained, reason, None),
    };
    CheckoutFate { path, outcome, reason, bytes }
}

/// What has become of a lane, once no removal is under way.
pub fn lane_fate(team: &Team, task: &TaskId, path: PathBuf) -> CheckoutFate {
    // An archived task has no lane.
    let removal =
        match team.tasks.current().get(task).and_then(|task| task.lane.as_ref()).map(|lane| lane.cleanup.clone()) {
            None => Removal::Removed,
            Some(Some(Cleanup::BranchOnly)) => Removal::BranchKept,
            Some(Some(Cleanup::Debt { reason, bytes })) => Removal::Retained { reason, bytes },
            Some(None) => return unjudged(path),
        };
    remains(path, removal)
}

/// Records in the inventory what became of this Team and its lanes.
pub(super) fn complete_inventory(inventory: &mut Inventory, team: &Team) {
    for lane in inventory.lanes.iter_mut().filter(|lane| lane.team == team.config.name) {
        lane.remains = lane_fate(team, &lane.task, lane.remains.path.clone());
    }
    for closed in inventory.teams.iter_mut().filter(|closed| closed.id == team.config.id) {
        let now = inventory_of(team);
        *closed = ClosedTeam { checkout: now.checkout.as_ref().map(|_| checkout_fate(team)), ..now };
    }
}

/// What has become of a closed Team's own checkout.
pub fn checkout_fate(team: &Team) -> CheckoutFate {
    let path = team.config.canonical();
    match team.closure().and_then(|closure| closure.kept_checkout.clone()) {
        Some(reason) => kept(path, reason),
        None => remains(path, Removal::Removed),
    }
}

/// Completes each inventory whose Teams have finished closing, trims Recently Closed, and lists the Teams to delete.
pub fn finish_closes(registry: &Registry, closed: &[&Team], now: Timestamp) -> RegistryWrite {
    let mut write = RegistryWrite::of(registry.clone());
    let closes = &mut write.registry.closes;
    let newest = closes.values().next_back().map(|newest| newest.number);
    for number in closes.keys_where(|inventory| inventory.state == CloseState::Closing) {
        let inventory = &mut closes[&number];
        let own: Vec<&&Team> =
            closed.iter().filter(|team| inventory.has(&team.config.id) && team.is_at_rest()).collect();
        if own.len() == inventory.teams.len() {
            own.into_iter().for_each(|team| complete_inventory(inventory, team));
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
    write.forgotten = closed.iter().filter(is_spent).map(|team| team.config.id.clone()).collect();
    write
}
