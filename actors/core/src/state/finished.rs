//! Which tasks and tabs are finished, and so leave a Team's working state for its archive.

use super::{Effect, Role, Suggestion, Tab, Task, Team, archive::Row};
use crate::ids::{TabId, TaskId};

impl Row for Task {
    type Key = TaskId;
    const KIND: &str = "task";

    fn key(&self) -> TaskId {
        self.spec.id.clone()
    }
}

impl Row for Tab {
    type Key = TabId;
    const KIND: &str = "tab";

    fn key(&self) -> TabId {
        self.id
    }
}

impl Team {
    /// Only planned tasks are archived. The tasks of a Blueprint's run are deleted when its next run starts.
    fn is_finished_task(&self, task: &Task) -> bool {
        task.is_planned()
            && task.is_final()
            && task.attempt.is_none()
            && task.lane.is_none()
            && !self.has_effect(|effect| effect.is_for_lane(&task.spec.id))
    }

    /// Only Workers and shells are archived, since only they accumulate, and only once nothing is pending for them.
    fn is_finished_tab(&self, tab: &Tab) -> bool {
        let is_current = |id: &TaskId| self.tasks.current().get(id).is_some();
        matches!(tab.role, Role::Worker | Role::Shell)
            && tab.is_gone()
            && tab.transfer().is_none()
            && tab.shell.as_ref().is_none_or(|shell| shell.awaited.is_empty())
            && !matches!(tab.steering.next, Suggestion::Analyzing { .. })
            && !tab.meter.attempt.as_ref().is_some_and(|(task, _)| is_current(task))
            && !self.has_effect(|effect| matches!(effect, Effect::Tab { tab: id, .. } if *id == tab.id))
    }

    pub(crate) fn archive_what_is_finished(&mut self) {
        let tasks = self.tasks.current().keys_where(|task| self.is_finished_task(task));
        tasks.iter().for_each(|id| self.tasks.archive(id));
        let tabs = self.tabs.current().keys_where(|tab| self.is_finished_tab(tab));
        tabs.iter().for_each(|id| self.tabs.archive(id));
    }
}
