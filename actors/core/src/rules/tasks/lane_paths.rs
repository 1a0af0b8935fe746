//! Giving a task another path than the warm lane that it was meant to have.

use std::{collections::BTreeMap, path::PathBuf};

use super::KEY;
use crate::{
    ids::TaskId,
    rules::{step::Step, tabs, warm_lanes},
    state::Task,
};

/// A warm lane that turns out to hold work is kept, so the task that waits for it starts in a lane of its own.
pub fn move_from_kept_lanes(step: &mut Step) {
    let is_kept = |other: &Task| other.lane.as_ref().is_some_and(|lane| lane.cleanup.is_some());
    let waits_in_vain = |task: &Task| {
        step.team.awaits_its_warm_lane(task)
            && task.lane.as_ref().is_some_and(|lane| step.team.tasks_at(&lane.path).any(is_kept))
    };
    step.team.tasks.current().keys_where(waits_in_vain).iter().for_each(|id| move_to_own_path(step, id));
}

pub(super) fn move_to_own_path(step: &mut Step, id: &TaskId) {
    move_lane(step, id, step.team.config.lane_path(id));
}

fn move_lane(step: &mut Step, id: &TaskId, path: PathBuf) {
    let Some(lane) = &mut step.team.tasks_mut(KEY)[id].lane else { return };
    let old = std::mem::replace(&mut lane.path, path.clone());
    for tab in step.team.tabs.current().keys_where(|tab| tab.task.as_ref() == Some(id) && tab.folder == old) {
        tabs::move_to_folder(step, tab, path.clone());
    }
    step.abandon_effects(|effect| effect.is_for_lane(id));
}

/// Warm lanes may have changed hands since a backup was made. `found` has each one's checkout, with its branch unless it
/// is detached. Returns the tasks whose lane has gone to another.
pub fn follow_warm_lanes(step: &mut Step, found: &BTreeMap<PathBuf, Option<String>>) -> Vec<TaskId> {
    let mut displaced = Vec::new();
    for id in step.team.tasks.current().keys_where(|task| task.lane.is_some()) {
        let Some(lane) = step.team.tasks[&id].lane.clone() else { continue };
        let own = found.iter().find(|(_, branch)| branch.as_ref() == Some(&lane.branch)).map(|(path, _)| path);
        match (own, found.get(&lane.path)) {
            (Some(path), _) if *path == lane.path => {}
            (Some(path), _) => move_lane(step, &id, path.clone()),
            // Its Worker may be in the middle of a rebase.
            (None, Some(None)) if lane.base.is_some() => {}
            (None, _) if step.team.config.is_warm_path(&lane.path) => {
                move_to_own_path(step, &id);
                displaced.push(id);
            }
            (None, _) => {}
        }
    }
    for path in found.keys() {
        if step.team.tasks_at(path).next().is_none() {
            warm_lanes::bar(step, path);
        }
    }
    displaced
}
