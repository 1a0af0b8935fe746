//! Simulates squashes and reverts, and what must hold of them.

use std::collections::{BTreeMap, BTreeSet};

use nightcrew_core::{
    api::{Caller, Event, EventKind, PlanRequest},
    ids::TaskId,
    input::Merge,
    state::{Candidate, LandingMethod, Squash, Task, Team},
};

use super::world::World;

/// What the simulated repository knows besides its merges.
#[derive(Default)]
pub struct History {
    /// For each task, the source of its newest squash or revert in the stage.
    sources: BTreeMap<TaskId, String>,
    /// The lane tips that were last staged as squashes.
    squashed: BTreeSet<String>,
}

impl History {
    /// What comes of a candidate that does not conflict. `head` is the stage's commit.
    pub fn commit(&mut self, lane: &Candidate, head: &str) -> Merge {
        if lane.method == LandingMethod::Merge {
            self.sources.remove(&lane.task);
            self.squashed.remove(&lane.commit);
            return Merge::Made(head.into());
        }
        self.sources.insert(lane.task.clone(), lane.commit.clone());
        self.squashed.extend((lane.method == LandingMethod::Squash).then(|| lane.commit.clone()));
        Merge::Squashed(Squash { source: lane.commit.clone(), landing: head.into(), is_empty: false })
    }

    pub fn sources_of(&self, landings: &BTreeMap<TaskId, String>) -> BTreeMap<TaskId, String> {
        self.sources.clone().into_iter().filter(|(id, _)| landings.contains_key(id)).collect()
    }

    /// Whether git could prove that a tip which has landed is on the destination, given the Team's `squashes`.
    pub fn is_proven(&self, tip: usize, squashes: &[Squash]) -> bool {
        !self.squashed.contains(&tip.to_string()) || squashes.iter().any(|squash| squash.source == tip.to_string())
    }
}

impl World {
    /// Mostly picks a task that has landed. The rest is refused.
    pub fn revert_a_task(&mut self) {
        let landed = self.team.tasks.values().filter(|task| task.is_merged()).map(|task| task.spec.id.0.clone());
        let id = self.dice.pick(&landed.collect::<Vec<_>>()).unwrap_or_else(|| self.any_task());
        let _ = self.ask(Caller::Owner, PlanRequest::TaskRevert { id, reason: None });
    }
}

/// Checks the events of one decision. `reverted` has the tasks that earlier ones have reverted.
pub fn check(reverted: &mut BTreeSet<TaskId>, team: &Team, events: &[Event]) {
    for (kind, task) in events.iter().filter_map(|event| Some((event.kind, team.tasks.get(event.task.as_ref()?)?))) {
        let id = &task.spec.id;
        match kind {
            EventKind::TaskReverted => {
                assert!(team.revert_of(task).is_some_and(Task::is_merged), "{id} is reverted without a landing");
                assert!(reverted.insert(id.clone()), "{id} is reverted twice");
            }
            EventKind::TaskDispatched if task.attempts == 1 => {
                assert!(!task.spec.needs.iter().any(|need| reverted.contains(need)), "{id} starts without its need")
            }
            _ => {}
        }
    }
}
