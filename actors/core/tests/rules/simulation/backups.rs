//! Simulates a store that is lost in the storm, and comes back from an earlier backup.

use nightcrew_core::{
    input::Input,
    registry::{self, SinceBackup},
    state::{PlanState, Team},
};

use super::{closing::on_disk, demand_progress, invariants::Ledger, world::World};
use crate::bench::{from_rows, rows_of};

impl World {
    fn restore_from(&mut self, backup: Team) {
        let is_known = |nonce| {
            backup.tabs.current().values().filter_map(|tab| tab.launch.as_ref()).any(|launch| launch.nonce == nonce)
        };
        self.holders.retain(|nonce, _| is_known(nonce.clone()));
        let mut landings = self.repository.landed_tasks.clone();
        landings.retain(|id, _| backup.tasks.get(id).is_some_and(|task| !task.is_final()));
        let lanes = self.repository.branches.iter().filter(|(path, _)| self.repository.lanes.contains_key(*path));
        let looked_for = registry::branches_to_look_for(&backup).into_iter();
        let is_made = |branch: &String| lanes.clone().any(|(_, own)| own == branch);
        let new_lanes = looked_for.filter(|(_, branch)| is_made(branch)).map(|(task, _)| task.spec.id.clone());
        let warm = lanes.clone().filter(|(path, _)| backup.config.is_warm_path(path));
        let since = SinceBackup {
            backup_at: self.context.now,
            events: None,
            sources: self.repository.history.sources_of(&landings),
            landings: Ok(landings),
            new_lanes: new_lanes.map(|id| (id, "base".into())).collect(),
            warm_checkouts: warm.map(|(path, branch)| (path.clone(), Some(branch.clone()))).collect(),
            on_disk: on_disk(&backup, self),
            ended_tabs: 0,
        };
        let (decision, _) = registry::restore_from_backup(&backup, &since, self.context.clone());
        self.team = from_rows(rows_of(&decision.team));
        self.ledger = Ledger::after_a_restore(&self.team);
        // As the restore's notice says, a message that was queued in the backup and has been sent since arrives twice.
        self.holders
            .values()
            .filter_map(|holder| holder.inbox.as_ref())
            .for_each(|(_, text)| self.ledger.may_repeat(text));
        self.results.clear();
        self.store_whole();
        self.apply(Input::Tick).unwrap();
    }
}

#[test]
fn a_team_from_a_backup_lands_nothing_twice_and_gets_somewhere() {
    let (mut complete, mut caught_up) = (0, 0);
    let only = std::env::var("NIGHTCREW_SEED").ok().map(|seed| seed.parse().unwrap());
    for seed in only.map_or(0..200, |seed| seed..seed + 1) {
        println!("to see it again: NIGHTCREW_SEED={seed}");
        let mut world = World::new(seed, only.is_some());
        (0..world.dice.below(150)).for_each(|_| _ = world.step());
        let (backup, registry) = (world.team.clone(), world.registry.clone());
        let landed = world.repository.landed_tasks.len();
        (0..world.dice.below(400)).for_each(|_| _ = world.step());
        caught_up += usize::from(world.repository.landed_tasks.len() > landed);

        world.registry = registry;
        world.restore_from(backup);
        demand_progress(&mut world);
        complete += usize::from(world.team.plan.state == PlanState::Complete);
    }
    assert!(only.is_some() || (complete > 100 && caught_up > 20), "{complete} are complete, {caught_up} had landings");
}
