//! Taking stock of a Team, before a close and after it.

use std::path::PathBuf;

use crate::{
    ids::TaskId,
    input::Outcome,
    state::{
        Canonical, Cleanup, ClosedLane, ClosedPlan, ClosedTeam, Inventory, Killed, LaneOutcome, Member, PlanState,
        Remains, Role, Status, Switch, Tab, Task, Team, Wanted,
    },
};

/// Workers that a close would cut off.
pub(super) fn workers_at_work(team: &Team) -> Vec<Killed> {
    let killed = |tab: &Tab| {
        let task = team.task_held_by(tab);
        let started = || {
            team.currently_planned().find(|task| !team.workflow().dispatches_tasks && task.status == Status::InProgress)
        };
        let task = task.or_else(started);
        let is_at_work = tab.is_in_a_turn() || task.is_some_and(|task| task.status == Status::InProgress);
        is_at_work.then(|| Killed {
            team: team.charter.name.clone(),
            worker: tab.name.clone(),
            task: task.map(|task| task.spec.id.clone()).or(tab.task.clone()),
        })
    };
    team.open_tabs().filter(|tab| matches!(tab.role, Role::Worker | Role::Challenger)).filter_map(killed).collect()
}

pub(super) fn inventory_of(team: &Team) -> ClosedTeam {
    let Team {
        charter,
        plan,
        tabs,
        queue,
        crons,
        blueprints,
        gos: _,
        screens: _,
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
        effects: _,
    } = team;
    let lasting = || {
        tabs.current()
            .values()
            .filter(|tab| tab.wanted == Wanted::Running && !tab.role.is_passing() && !tab.is_runner())
    };
    let member = |tab: &Tab| Member { name: tab.name.clone(), role: tab.role, session: tab.session.clone() };
    let unfinished = team
        .current_tasks_in_order()
        .into_iter()
        .filter(|task| task.is_planned() && !task.is_final())
        .map(|task| task.spec.id.clone());
    ClosedTeam {
        id: charter.id.clone(),
        name: charter.name.clone(),
        plan: ClosedPlan {
            state: plan.state,
            archived: plan.state == PlanState::Complete,
            unfinished: unfinished.collect(),
        },
        members: lasting().filter(|tab| tab.shell.is_none()).map(member).collect(),
        shells: lasting().filter(|tab| tab.shell.is_some()).map(|tab| tab.name.clone()).collect(),
        crons: crons
            .values()
            .map(|cron| Switch { name: cron.spec.name.clone(), enabled: cron.next_at.is_some() })
            .collect(),
        blueprints: blueprints
            .values()
            .map(|each| Switch { name: each.name.clone(), enabled: each.is_enabled })
            .collect(),
        queued: queue.values().filter(|message| tabs[&message.to].is_manager()).count(),
        checkout: matches!(charter.place.canonical, Canonical::Own { .. }).then(|| unjudged(charter.canonical())),
    }
}

/// The Team's lanes, or with `only_kept` those that are cleanup debt.
pub fn lanes_of(team: &Team, only_kept: bool) -> Vec<ClosedLane> {
    let entry = |task: &Task| {
        let lane = task.lane.as_ref().filter(|lane| !only_kept || lane.cleanup.is_some())?;
        let (team, task) = (team.charter.name.clone(), task.spec.id.clone());
        Some(ClosedLane { team, task, branch: lane.branch.clone(), remains: unjudged(lane.path.clone()) })
    };
    team.current_tasks_in_order().into_iter().filter_map(entry).collect()
}

fn unjudged(path: PathBuf) -> Remains {
    remains(path, Outcome::Failed("it has not been looked at yet".into()))
}

/// What the result of a removal, or of its rehearsal, means for a checkout.
pub fn remains(path: PathBuf, outcome: Outcome) -> Remains {
    let (outcome, reason, bytes) = match outcome {
        Outcome::Removed => (LaneOutcome::Removed, "it holds only merged work and ignored files".into(), None),
        Outcome::BranchKept => (LaneOutcome::BranchOnly, "its branch is not merged".into(), None),
        Outcome::Retained { reason, bytes } => (LaneOutcome::Retained, reason, Some(bytes)),
        Outcome::Failed(reason) => (LaneOutcome::Retained, reason, None),
        _ => (LaneOutcome::Retained, "its state is unknown".into(), None),
    };
    Remains { path, outcome, reason, bytes }
}

/// What has become of a lane, once no removal is under way.
pub fn lane_fate(team: &Team, task: &TaskId, path: PathBuf) -> Remains {
    let outcome = match team.tasks[task].lane.as_ref().map(|lane| lane.cleanup.clone()) {
        None => Outcome::Removed,
        Some(Some(Cleanup::BranchOnly)) => Outcome::BranchKept,
        Some(Some(Cleanup::Debt { reason, bytes })) => Outcome::Retained { reason, bytes },
        Some(None) => return unjudged(path),
    };
    remains(path, outcome)
}

/// Enters how the close of one of its Teams has ended.
pub(super) fn complete_inventory(inventory: &mut Inventory, team: &Team) {
    for lane in inventory.lanes.iter_mut().filter(|lane| lane.team == team.charter.name) {
        lane.remains = lane_fate(team, &lane.task, lane.remains.path.clone());
    }
    for closed in inventory.teams.iter_mut().filter(|closed| closed.id == team.charter.id) {
        let now = inventory_of(team);
        *closed = ClosedTeam { checkout: now.checkout.as_ref().map(|_| checkout_fate(team)), ..now };
    }
}

/// What has become of a closed Team's own checkout.
pub fn checkout_fate(team: &Team) -> Remains {
    let kept = team.closure().and_then(|closure| closure.kept_checkout.clone());
    remains(team.charter.canonical(), kept.map_or(Outcome::Removed, Outcome::Failed))
}
