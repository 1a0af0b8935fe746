//! Whose turns a paused plan holds back, who is at work, and which providers may stand in for an agent's own.

use jiff::Timestamp;

use super::{Author, MessageKind, Phase, PlanState, Role, Status, Tab, Task, Team};

impl Team {
    /// A paused plan starts a turn only for a message that the owner has written, or to finish such a turn.
    pub fn is_held_by_pause(&self, tab: &Tab) -> bool {
        let has_word_from_owner = || {
            let mut own = self.queued_for(tab.id).filter(|message| message.from == Author::Owner);
            own.any(|message| message.kind != MessageKind::Bounce)
                || (tab.cut_short && tab.asked_by == Some(Author::Owner))
        };
        self.plan.state == PlanState::Paused && !has_word_from_owner()
    }

    /// Whether the task takes no further step until the plan is resumed.
    pub fn is_task_held_by_pause(&self, task: &Task) -> bool {
        self.plan.state == PlanState::Paused
            && match (&task.status, &task.attempt) {
                (Status::InProgress, Some(attempt)) => {
                    let worker = &self.tabs[&attempt.worker];
                    matches!(attempt.phase, Phase::Working(_))
                        && !worker.is_in_a_turn()
                        && self.is_held_by_pause(worker)
                }
                (Status::Pending | Status::InProgress | Status::InReview { hold: None }, _) => true,
                _ => task.accepted_commit().is_some() && !self.waves.holds(&task.spec.id),
            }
    }

    /// Whether the task's Worker is at work on it. A message sets a Worker going again after it has handed in.
    pub fn is_worked_on(&self, task: &Task) -> bool {
        task.is_being_worked() || task.attempt.as_ref().is_some_and(|attempt| self.tabs[&attempt.worker].is_in_a_turn())
    }

    /// The fallbacks of the tab's role. An agent that was given a provider by name has none.
    pub fn fallbacks_for(&self, tab: &Tab) -> &[String] {
        let settings = &self.config.settings;
        let is_named = match self.task_held_by(tab) {
            Some(task) => task.spec.provider.is_some(),
            None => tab.role.takes_tasks() && tab.first_choice().provider != settings.provider_for(tab.role, None).0,
        };
        if is_named { &[] } else { settings.fallbacks_of(tab.role) }
    }

    /// If neither `provider` nor any fallback of the role may be given a turn: when the first of them may.
    pub fn unserved_until(&self, role: Role, provider: &String) -> Option<Timestamp> {
        let providers = [provider].into_iter().chain(self.config.settings.fallbacks_of(role));
        providers.map(|name| self.spending.limited_until(name)).min().flatten()
    }
}
