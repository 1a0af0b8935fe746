//! Warm lanes: which path a new lane gets, when one is prepared ahead, and when one is given up.
//!
//! Owns: `warm`.
//!
//! - At most `warm_lanes` paths are warm, in use or idle. Other lanes have their task's own path.
//! - Two tasks have one path only while a landed one leaves it. The other waits.
//! - A closed Team has no warm lane.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use nightcrew_schedules::Wait;

use crate::{
    api::EventKind,
    ids::TaskId,
    rules::{preconditions::disk_shortage, step::Step},
    state::{Effect, Phase, PlanState, Status, Task, TaskOrigin, Team, WarmLanes},
};

super::step::write_key!(WarmLanes);

/// Nothing else wakes a Team that has finished, while another may need the room on the disk.
const LOOK_AT_THE_DISK: Wait = Wait::minutes(5);

/// The path for the lane of a task that has none.
pub fn path_for(team: &Team, id: &TaskId) -> PathBuf {
    let warm = || {
        let is_free = |path: &&PathBuf| team.tasks_at(path).next().is_none();
        let idle = team.warm.idle.iter().filter(|(path, _)| is_free(path)).max_by_key(|(_, bytes)| **bytes);
        being_left(team).or(idle.map(|(path, _)| path.clone())).or_else(|| unused_path(team))
    };
    can_be_warm(team, &team.tasks[id]).then(warm).flatten().unwrap_or_else(|| team.config.lane_path(id))
}

fn can_be_warm(team: &Team, task: &Task) -> bool {
    team.config.settings.warm_lanes > 0
        && task.origin != TaskOrigin::Map
        && task.in_place.is_none()
        && !task.is_acceptance()
        && team.peer_for(&task.spec).is_none()
}

/// The lane of a task that has just landed. It is free in a moment, and has the newest build output.
fn being_left(team: &Team) -> Option<PathBuf> {
    let landed = team.tasks.current().values().filter(|task| task.is_merged()).filter_map(|task| task.lane.as_ref());
    let is_busy = |path: &Path| {
        team.open_tabs()
            .any(|tab| tab.folder == path && (tab.is_in_a_turn() || team.queued_for(tab.id).next().is_some()))
    };
    landed
        .filter(|lane| lane.base.is_some() && lane.cleanup.is_none() && team.config.is_warm_path(&lane.path))
        .find(|lane| team.tasks_at(&lane.path).count() == 1 && !is_busy(&lane.path))
        .map(|lane| lane.path.clone())
}

/// A lane that was kept as debt blocks its path, but does not count.
fn warm_paths(team: &Team) -> BTreeSet<&PathBuf> {
    let lanes = team.tasks.current().values().filter_map(|task| task.lane.as_ref());
    let in_use = lanes.filter(|lane| lane.cleanup.is_none() && team.config.is_warm_path(&lane.path));
    in_use.map(|lane| &lane.path).chain(team.warm.idle.keys()).collect()
}

fn unused_path(team: &Team) -> Option<PathBuf> {
    let warm = warm_paths(team);
    let is_unused = |path: &PathBuf| {
        !warm.contains(path)
            && !team.warm.barred.contains(path)
            && !team.is_tending(path)
            && team.tasks_at(path).next().is_none()
    };
    let has_room = warm.len() < team.config.settings.warm_lanes.into();
    (1..).take_while(|_| has_room).map(|number| team.config.warm_path(number)).find(is_unused)
}

pub fn tend(step: &mut Step) {
    let is_taken = |path: &&PathBuf| step.team.tasks_at(path).next().is_some();
    for path in step.team.warm.idle.keys().filter(is_taken).cloned().collect::<Vec<_>>() {
        step.team.warm_mut(KEY).idle.remove(&path);
    }
    let is_short = disk_shortage(step).is_some();
    if step.team.warm.idle.is_empty() {
        if !is_short {
            prepare_ahead(step);
        }
        return;
    }
    let surplus = warm_paths(&step.team).len().saturating_sub(step.team.config.settings.warm_lanes.into());
    let (count, why) =
        if is_short { (usize::MAX, "the disk is low") } else { (surplus, "there are more than warm_lanes") };
    let idle = step.team.warm.idle.keys().rev().filter(|path| !step.team.is_tending(path));
    let paths: Vec<PathBuf> = idle.take(count).cloned().collect();
    for path in &paths {
        step.team.warm_mut(KEY).idle.remove(path);
        step.event(EventKind::WarmLaneGivenUp, format!("the warm lane {} is given up, since {why}", path.display()));
    }
    if !paths.is_empty() {
        step.start_effect(Effect::GiveUpWarmLanes { paths });
    }
    step.due_or_schedule(LOOK_AT_THE_DISK.after(step.awake));
}

/// While a Worker thinks, `setup` runs for a task that has not started.
fn prepare_ahead(step: &mut Step) {
    let team = &step.team;
    if team.config.settings.warm_lanes == 0 || team.config.settings.setup.is_none() {
        return;
    }
    let tasks = || team.tasks.current().values();
    let working = tasks().filter(|task| matches!(task.phase(), Some(Phase::Working(_))));
    let newest = working.filter_map(|task| Some(task.lane.as_ref()?.number)).max().unwrap_or(0);
    let is_wanted = newest > team.warm.prepared_after
        && team.plan.state == PlanState::Active
        && !team.has_effect(|effect| matches!(effect, Effect::WarmUp { .. }))
        && tasks().any(|task| task.status == Status::Pending && task.lane.is_none() && can_be_warm(team, task));
    if let Some(path) = is_wanted.then(|| unused_path(team)).flatten() {
        let warm = step.team.warm_mut(KEY);
        warm.prepared_after = newest;
        warm.idle.insert(path.clone(), 0);
        step.start_effect(Effect::WarmUp { path });
    }
}

/// `bytes` is `None` if the lane could not be set up.
pub fn warmed_up(step: &mut Step, path: PathBuf, bytes: Option<u64>) {
    match bytes {
        Some(bytes) => output_kept(step, path, bytes),
        None => {
            step.team.warm_mut(KEY).idle.remove(&path);
            step.start_effect(Effect::GiveUpWarmLanes { paths: vec![path] });
        }
    }
}

pub fn output_kept(step: &mut Step, path: PathBuf, bytes: u64) {
    step.event(EventKind::WarmLaneReady, format!("{} is warm for the next task", path.display()));
    step.team.warm_mut(KEY).idle.insert(path, bytes);
}

/// For a close. It also covers the paths that a Team from a backup has forgotten.
pub fn give_up_all(step: &mut Step) {
    let (config, WarmLanes { idle, barred, .. }) = (&step.team.config, &step.team.warm);
    let usual = (1..=config.settings.warm_lanes).map(|number| config.warm_path(number.into()));
    let paths: BTreeSet<PathBuf> = usual.chain(idle.keys().chain(barred).cloned()).collect();
    if !paths.is_empty() {
        step.team.warm_mut(KEY).idle.clear();
        step.start_effect(Effect::GiveUpWarmLanes { paths: paths.into_iter().collect() });
    }
}

/// For a restore from a backup: something unknown is checked out at the path.
pub fn bar(step: &mut Step, path: &Path) {
    let warm = step.team.warm_mut(KEY);
    warm.idle.remove(path);
    warm.barred.insert(path.into());
}
