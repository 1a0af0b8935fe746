//! When a task is ready: it is pending, and all that it needs has landed. Readiness is derived, and never stored.

use super::{Status, Task, Team, team::in_order};
use crate::ids::TaskId;

impl Team {
    pub fn unmet_needs<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a TaskId> {
        let is_there = |need: &Task| need.has_delivered() && self.revert_of(need).is_none();
        task.spec.needs.iter().filter(move |need| !self.find_task(&need.0).is_some_and(is_there))
    }

    /// A dependency of the task that has ended without landing or was reverted, and so will never be met.
    pub fn dead_need<'a>(&'a self, task: &'a Task) -> Option<&'a TaskId> {
        let is_dead = |task: &Task| match task.has_delivered() {
            true => self.is_reverted(task),
            false => task.status == Status::Cancelled || task.lane.as_ref().is_some_and(|lane| lane.cleanup.is_some()),
        };
        self.unmet_needs(task).find(|need| self.find_task(&need.0).is_some_and(is_dead))
    }

    pub fn is_ready(&self, task: &Task) -> bool {
        task.status == Status::Pending && !task.is_a_builders_lane() && self.unmet_needs(task).next().is_none()
    }

    pub fn ready_tasks(&self) -> Vec<TaskId> {
        in_order(self.currently_planned())
            .into_iter()
            .filter(|task| self.is_ready(task) && !self.lacks_go(task))
            .map(|task| task.spec.id.clone())
            .collect()
    }
}
