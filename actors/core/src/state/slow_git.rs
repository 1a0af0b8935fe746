//! Git commands that take long: who waits for one, and when it has to hurry.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Effect, Pending, Task, Team};

/// A git command that has run for so long that the owner is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlowGit {
    /// The command, and the hook that it waits for.
    pub command: String,
    /// When it is ended.
    pub until: Timestamp,
}

impl Team {
    /// Whether someone waits for this effect to end, so that its git commands get only a few seconds each.
    pub fn hurries(&self, pending: &Pending) -> bool {
        let is_cancelled = matches!(pending.effect, Effect::Advance { .. }) && !self.waves.cancels.is_empty();
        pending.abandoned || !self.is_open() || is_cancelled
    }

    /// The slow git command that the task waits for.
    pub fn slow_git_of(&self, task: &Task) -> Option<&SlowGit> {
        self.effects_awaited_by(task).find_map(|pending| pending.slow_git.as_ref())
    }

    pub(crate) fn waits_for_gates(&self, task: &Task) -> bool {
        self.effects_awaited_by(task).any(|pending| pending.waits_for_gates)
    }

    fn effects_awaited_by(&self, task: &Task) -> impl Iterator<Item = &Pending> {
        let id = &task.spec.id;
        self.effects.values().filter(move |pending| match pending.effect {
            Effect::Stage { .. } | Effect::Advance { .. } => self.waves.holds(id),
            _ => pending.effect.is_for_lane(id) && !task.is_final(),
        })
    }
}
