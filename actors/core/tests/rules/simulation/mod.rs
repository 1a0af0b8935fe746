//! A deterministic simulation: the real core in a fake world, driven by a seed.
//!
//! The first phase, the storm, injects faults: agents die, hang, loop, lie and answer late, providers go down,
//! effects' results are lost,
//! repeated and reordered, the daemon restarts, the machine reboots and the clock jumps. The invariants are checked
//! after every decision. In the second phase, the calm, the faults stop, and the Team has to finish, be paused, show
//! the owner a notice, or wait out a blocker as it was told to.
//!
//! `NIGHTCREW_SEEDS=20000` runs more seeds, and `NIGHTCREW_SEED=17` runs one and prints its events.

mod agents;
mod backups;
mod closing;
pub mod dice;
mod evidence;
mod forge;
mod history;
mod invariants;
mod landing_order;
mod machine;
mod outages;
mod owners_say;
mod peers;
mod phone;
mod pools;
mod providers;
mod sandbox;
mod shells;
mod side_work;
mod steering;
mod trace;
mod world;

use std::{env, panic, thread};

use nightcrew_core::{
    api::EventKind,
    state::{PlanState, Subject, WarmLanes},
};

use self::world::World;

const STORM_STEPS: usize = 300;
const CALM_STEPS: usize = 5000;

fn live_through(seed: u64) -> World {
    let mut world = World::new(seed, env::var_os("NIGHTCREW_SEED").is_some());
    (0..STORM_STEPS).for_each(|_| _ = world.step());
    world.trace_views();
    demand_progress(&mut world);
    let WarmLanes { idle, .. } = &world.team.warm;
    assert!(idle.len() <= world.team.config.settings.warm_lanes.into(), "too many warm lanes: {idle:?}");
    let is_known = |path| {
        idle.contains_key(path) || world.team.tasks.values().any(|task| task.lane.iter().any(|lane| lane.path == *path))
    };
    assert!(world.repository.shelves.iter().all(is_known), "build output is forgotten on the disk");
    world
}

fn demand_progress(world: &mut World) {
    world.calm_down();
    let has_come_to_rest = (0..CALM_STEPS).any(|_| !world.have_a_say() && !world.step());
    world.trace_views();
    let (team, state) = (&world.team, world.team.plan.state);
    // The providers serve again, so a notice about an account is no excuse for standing still.
    let needs_the_owner = team
        .notices
        .values()
        .any(|notice| !notice.subject.only_informs() && !matches!(notice.subject, Subject::Account(_)));
    assert!(
        state.has_ended()
            || state == PlanState::Paused
            || needs_the_owner
            || team.tasks.values().any(|task| team.curator.blocks(&task.spec.id)),
        "silently stuck: {}",
        world.waits()
    );
    let is_told = state == PlanState::Paused || needs_the_owner;
    assert!(
        team.blueprints.values().all(|blueprint| blueprint.running.is_none()) || is_told,
        "a run is silently stuck: {}",
        world.waits()
    );
    let is_free_to_move = matches!(state, PlanState::Active) && team.in_canonical().is_none();
    assert!(
        !is_free_to_move || team.tasks.values().all(|task| !task.is_held_up()),
        "a holdup outlasts its cause: {}",
        world.waits()
    );
    assert!(!world.has_a_silent_loop(), "a Worker loops in silence: {}", world.waits());
    // A hung or looping agent is probed for ever. Nothing else may go on without end.
    assert!(has_come_to_rest || world.is_only_watching(), "never at rest: {}", world.waits());
}

#[test]
fn every_seed_keeps_the_invariants_and_gets_somewhere() {
    let number = |name: &str| env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let seeds: Vec<u64> = number("NIGHTCREW_SEED")
        .map_or_else(|| (0..number("NIGHTCREW_SEEDS").unwrap_or(1000)).collect(), |seed| vec![seed]);
    let run = |seed: &u64| {
        let world = panic::catch_unwind(|| live_through(*seed));
        let world = world.inspect_err(|_| eprintln!("to see it again: NIGHTCREW_SEED={seed}")).ok()?;
        Some((world.team.plan.state, world.kinds, world.trace.digest()))
    };
    let share = seeds.len().div_ceil(thread::available_parallelism().map_or(1, usize::from));
    let ends: Vec<_> = thread::scope(|scope| {
        let parts: Vec<_> = seeds
            .chunks(share)
            .map(|part| scope.spawn(move || part.iter().filter_map(run).collect::<Vec<_>>()))
            .collect();
        parts.into_iter().flat_map(|part| part.join().unwrap()).collect()
    });
    assert_eq!(seeds.len() - ends.len(), 0, "so many seeds have failed; their numbers are above");

    // A simulation in which little happens would pass all of the above, so check that the seeds cover enough.
    if seeds.len() >= trace::PINNED_SEEDS {
        use EventKind::*;
        trace::compare_with_pinned(&ends.iter().map(|(.., digest)| digest.clone()).collect::<Vec<_>>());
        let complete = ends.iter().filter(|(state, ..)| *state == PlanState::Complete).count();
        println!("{complete} of {} plans are complete", ends.len());
        assert!(complete * 2 > ends.len());
        for kind in [
            TaskHeldUp,
            GitSlow,
            GitRepaired,
            GateFlaky,
            SettingsChanged,
            TaskLanded,
            TaskReverted,
            TaskBounced,
            TaskCorrected,
            TaskFailed,
            WorkerLost,
            TabStalled,
            TabStopped,
            WaveSplit,
            WaveWaiting,
            LaneRetained,
            WarmLaneReady,
            WarmLaneGivenUp,
            ReportRefused,
            CommandTimedOut,
            ServerReady,
            CronFired,
            RoundEnded,
            RoundFailed,
            Heartbeat,
            NotifyFailed,
            TeamRestored,
            LimitOver,
            ProviderSwitched,
            TaskRunaway,
            TurnHalted,
            JobsEnded,
            BudgetSpent,
            PermissionAnswered,
            BoundaryCrossed,
            PlanDelivered,
            ReviewRequested,
            GoalRound,
            SuggestionChanged,
            BlueprintEnded,
            MapOrdered,
            GoAnswered,
            ChecklistChanged,
            MessageDropped,
            PlanOffered,
            PlanAccounted,
            QuestionAnswered,
            SpecChanged,
            TaskWeakened,
            SecondReview,
            RepositoryChanged,
            SandboxRenewed,
        ] {
            assert!(ends.iter().any(|(_, kinds, _)| kinds.contains(&kind)), "no seed got as far as {kind:?}");
        }
    }
}
