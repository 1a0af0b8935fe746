//! Simulates closing and restoring, and tests that a restore brings back what was closed.

use std::{collections::BTreeMap, sync::Arc};

use nightcrew_core::{
    FoundOnDisk, LaneOnDisk,
    api::{Caller, Code, Refusal},
    ids::TeamId,
    limits,
    registry::{self, CloseOrder, HeldTeam, RegistryWrite},
    state::{CloseState, LaneFate, Layout, Registry, Role, Scope, Status, Team, Wanted},
    views,
};
use serde_json::{Value, json};

use super::world::World;

fn held<'a>(worlds: &'a [&mut World]) -> Vec<HeldTeam<'a>> {
    worlds.iter().map(|world| (&world.team, world.context.clone())).collect()
}

fn adopt(write: RegistryWrite, registry: &mut Registry, worlds: &mut [&mut World]) -> Value {
    let rows = write.registry.changes_since(&Registry::default()).into_iter().map(|row| (row.key, row.value.unwrap()));
    *registry = Registry::from_rows(&rows.collect()).unwrap();
    assert_eq!(*registry, write.registry);
    for decision in write.teams {
        let world = worlds.iter_mut().find(|world| world.team.config.id == decision.team.config.id).unwrap();
        world.adopt(decision, true).unwrap();
    }
    write.reply
}

fn close(registry: &mut Registry, worlds: &mut [&mut World], scope: Scope, force: bool) -> Result<Value, Refusal> {
    registry.enter(&worlds[0].team.config.place);
    let workspace = registry.workspace_of(&worlds[0].team.config.place).unwrap().clone();
    let order = CloseOrder { caller: Caller::Owner, scope, force, agreed: None, workspace };
    let write = registry::close(registry, &order, &held(worlds), &[], worlds[0].context.now)?;
    Ok(adopt(write, registry, worlds))
}

fn tidy(registry: &mut Registry, worlds: &[&mut World]) -> Vec<TeamId> {
    let teams: Vec<&Team> = worlds.iter().map(|world| &world.team).collect();
    let write = registry::finish_closes(registry, &teams, worlds[0].context.now);
    *registry = write.registry;
    write.forgotten
}

pub fn on_disk(team: &Team, world: &World) -> FoundOnDisk {
    let lanes = team.tasks.values().filter_map(|task| {
        let is_there = world.repository.lanes.contains_key(&task.lane.as_ref()?.path);
        Some((task.spec.id.clone(), LaneOnDisk { has_folder: is_there, has_branch: is_there }))
    });
    FoundOnDisk { lanes: lanes.collect(), ..FoundOnDisk::default() }
}

fn restore(registry: &mut Registry, worlds: &mut [&mut World], id: &str) -> Result<Value, Refusal> {
    let on_disk = |world: &&mut World| (world.team.config.id.clone(), on_disk(&world.team, world));
    let write = registry::restore(registry, id, &held(worlds), &worlds.iter().map(on_disk).collect(), Vec::new())?;
    Ok(adopt(write, registry, worlds))
}

impl World {
    pub fn close_by_host(&mut self) {
        let mut registry = self.registry.clone();
        registry.enter(&self.team.config.place);
        let write =
            registry::close_finished(&registry, &[(&self.team, self.context.clone())], &[], self.context.now).unwrap();
        adopt(write, &mut registry, &mut [self]);
        self.registry = registry;
    }

    /// Closes the Team if it is open, and restores it if its close has ended.
    pub fn close_or_restore(&mut self) {
        let (mut registry, force) = (self.registry.clone(), self.dice.percent(70));
        match self.team.closure().map(|closure| closure.id.clone()) {
            None => drop(close(&mut registry, &mut [self], Scope::Team, force)),
            Some(id) => {
                let is_at_rest = self.team.is_at_rest();
                assert!(
                    !is_at_rest || self.holders.values().all(|holder| !holder.is_alive),
                    "a close leaves a process"
                );
                tidy(&mut registry, &[self]);
                assert_eq!(restore(&mut registry, &mut [self], &id).is_ok(), is_at_rest);
            }
        }
        self.registry = registry;
    }
}

/// The task was dispatched and then held up. The host starts it again as soon as `max_workers` has room.
fn awaits_a_place(team: &Team, id: &nightcrew_core::ids::TaskId) -> bool {
    team.tasks[id].redispatch == Some(nightcrew_core::state::Redispatch::Due)
}

/// The parts of a Team that have to be the same after a restore. A task that was in progress counts as pending.
fn lasting(team: &Team, before: &Team) -> Value {
    // Tasks that the host starts or stops by itself are left out, since they move on at the restore.
    let is_lasting = |task: &&nightcrew_core::state::Task| {
        task.is_planned()
            && !team.is_run_by_rules(task)
            && task.spec.run.is_none()
            && !awaits_a_place(before, &task.spec.id)
    };
    let tasks = team.tasks.values().filter(is_lasting).map(|task| {
        let status = if task.status == Status::InProgress { &Status::Pending } else { &task.status };
        json!([
            task.spec,
            status.kind(),
            task.accepted_commit(),
            task.attempts,
            task.failures,
            task.checks,
            task.checklist,
            task.report
        ])
    });
    let is_a_workers_shell = |tab: &&nightcrew_core::state::Tab| {
        let opener = tab.shell.as_ref().and_then(|shell| team.tab_named(&shell.opener.to_string()).ok());
        opener.and_then(|worker| worker.task.as_ref()).is_some_and(|id| !is_lasting(&&team.tasks[id]))
    };
    let tabs = team
        .tabs
        .values()
        .filter(|tab| !is_a_workers_shell(tab))
        .filter(|tab| {
            tab.wanted == Wanted::Running
                && !tab.role.is_one_turn()
                && tab.task.as_ref().is_none_or(|id| is_lasting(&&team.tasks[id]))
        })
        .map(|tab| {
            let shell = tab.shell.as_ref().map(|shell| json!([shell.opener, shell.program, shell.bound, shell.last]));
            json!([
                tab.id,
                tab.name,
                tab.role,
                tab.session,
                tab.provider,
                tab.model,
                tab.task,
                shell,
                tab.steering.goal,
                tab.steering.revision,
                tab.steering.suggests
            ])
        });
    let crons =
        team.crons.values().map(|cron| json!([cron.spec, cron.creator, cron.recipient, cron.next_at.is_some()]));
    let (plan, curator) = (&team.plan, &team.curator);
    json!({
        "charter": *team.config,
        "plan": [json!(plan.goal), json!(plan.state), json!(plan.planner), json!(plan.paused_by_owner), json!(team.seat())],
        "curator": [json!(curator.settings), json!(curator.cadence), json!(curator.rounds)],
        "tasks": tasks.collect::<Vec<_>>(),
        "tabs": tabs.collect::<Vec<_>>(),
        "crons": crons.collect::<Vec<_>>(),
        "blueprints": team.blueprints.values().map(|each| json!([each.name, each.tasks, each.acceptance, each.is_enabled])).collect::<Vec<_>>(),
        "cartographer": team.open_tab_with_role(Role::Cartographer).map(|tab| &tab.session),
        "waves": team.waves.queue.iter().flatten().filter(|id| is_lasting(&&team.tasks[id])).collect::<Vec<_>>(),
    })
}

fn somewhere_in_a_storm(seed: u64, name: &str) -> World {
    let mut world = World::new(seed, false);
    let config = Arc::make_mut(&mut world.team.config);
    (config.id, config.name) = (TeamId(name.into()), name.into());
    // A restore may move an agent to a fallback, which begins a new conversation.
    config.settings.roles.clear();
    world.store_whole();
    (0..world.dice.below(250)).for_each(|_| _ = world.step());
    world.calm_down();
    world.catch_up();
    world
}

#[test]
fn a_workspace_that_is_closed_and_restored_is_as_it_was() {
    let mut seen = BTreeMap::new();
    for seed in 0..300 {
        let [mut one, mut two] =
            [(seed, "one"), (seed + 1000, "two")].map(|(seed, name)| somewhere_in_a_storm(seed, name));
        let (worlds, mut registry) = (&mut [&mut one, &mut two], Registry::default());
        let before = [0, 1].map(|index| worlds[index].team.clone());
        registry.enter(&before[0].config.place);
        let tab_order =
            before.iter().flat_map(|team| views::team(team, Default::default()).tabs).map(|tab| tab.id).rev().collect();
        let layout = Layout { tab_order, panels: [("view".into(), "plan".into())].into() };
        registry = registry::arrange_workspace(&registry, "/repo/src".as_ref(), layout).unwrap().registry;
        let workspaces = registry.workspaces.clone();

        let is_busy = before
            .iter()
            .any(|team| team.tasks.values().any(|task| task.is_planned() && task.status == Status::InProgress));
        if is_busy {
            assert_eq!(close(&mut registry, worlds, Scope::Workspace, false).unwrap_err().code, Code::TeamBusy);
        }
        close(&mut registry, worlds, Scope::Workspace, true).unwrap();
        worlds.iter_mut().for_each(|world| world.catch_up());
        assert!(tidy(&mut registry, worlds).is_empty() && registry.workspaces.is_empty());
        let inventory = registry.closes[&1].clone();
        assert_eq!(inventory.state, CloseState::Closed, "seed {seed}");
        assert!(worlds.iter().flat_map(|world| world.holders.values()).all(|holder| !holder.is_alive));

        restore(&mut registry, worlds, "c1").unwrap();
        let restored = [0, 1].map(|index| worlds[index].team.clone());
        restore(&mut registry, worlds, "C1").unwrap();
        assert_eq!(registry.workspaces, workspaces);
        for ((before, after), world) in before.iter().zip(&restored).zip(worlds.iter()) {
            assert!(world.team == *after, "seed {seed}: a second restore changes something");
            assert_eq!(lasting(before, before), lasting(after, before), "seed {seed}");
            assert!(after.armed.is_empty());
            let mut for_managers = before.queue.values().filter(|message| {
                matches!(
                    before.tabs[&message.to].role,
                    Role::Orchestrator | Role::Planner | Role::Lead | Role::Challenger
                )
            });
            // A close starts the wait for neglected tasks over, which then brings a new reminder.
            let is_lost = |message: &&nightcrew_core::state::Message| {
                let is_reminder = matches!(message.occasion, Some(nightcrew_core::state::Occasion::Neglect(_)));
                after.queue.get(&message.id) != Some(message) && !after.is_moot(message) && !is_reminder
            };
            assert_eq!(for_managers.find(is_lost), None, "seed {seed}");
            let is_the_hosts = |task| after.is_run_by_rules(task) || awaits_a_place(before, &task.spec.id);
            assert!(after.planned().all(|task| task.attempt.is_none() || is_the_hosts(task)));
            assert!(after.tabs.values().filter(|tab| tab.shell.is_some()).all(|tab| tab.launch.is_none()));
            let is_at_rest = |id| after.tasks[id].is_planned() && !is_the_hosts(&after.tasks[id]);
            for lane in inventory.lanes.iter().filter(|lane| lane.team == after.config.name && is_at_rest(&lane.task)) {
                let is_kept = lane.remains.outcome != LaneFate::Removed;
                assert_eq!(after.tasks[&lane.task].lane.is_some(), is_kept);
                assert_eq!(world.repository.lanes.contains_key(&lane.remains.path), is_kept);
                *seen.entry(lane.remains.outcome.to_string()).or_insert(0) += 1;
            }
            let kinds =
                after.open_tabs().map(|tab| tab.role.to_string()).chain(after.crons.values().map(|_| "cron".into()));
            kinds.for_each(|kind| *seen.entry(kind).or_insert(0) += 1);
        }
    }
    for kind in ["orchestrator", "cartographer", "lead", "planner", "worker", "shell", "cron", "removed", "retained"] {
        assert!(seen.get(kind) >= Some(&10), "too few seeds have a {kind}: {seen:?}");
    }
}

#[test]
fn recently_closed_is_bounded_and_a_team_that_falls_off_it_is_forgotten_unless_it_has_a_lane() {
    let has_work = |world: &World| {
        world
            .team
            .tasks
            .values()
            .any(|task| task.accepted_commit().is_some() || task.status == Status::InReview { hold: None })
    };
    let mut with_lane = (0..).map(|seed| somewhere_in_a_storm(seed, "kept")).find(has_work).unwrap();
    let mut others: Vec<World> = (0..=limits::CLOSES).map(|number| World::new(number as u64, false)).collect();
    let mut registry = Registry::default();
    for (number, world) in [&mut with_lane].into_iter().chain(&mut others).enumerate() {
        Arc::make_mut(&mut world.team.config).id = TeamId(number.to_string());
        world.calm_down();
        close(&mut registry, &mut [world], Scope::Team, true).unwrap();
        world.catch_up();
    }
    let worlds: Vec<&mut World> = [&mut with_lane].into_iter().chain(&mut others).collect();
    assert_eq!(tidy(&mut registry, &worlds), [TeamId("1".into())]);
    assert_eq!(registry.recently_closed().count(), limits::CLOSES);
    assert_eq!(registry::close_named(&registry, "c1").unwrap_err().code, Code::UnknownClose);
}
