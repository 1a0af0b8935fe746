//! After each turn a lane is held against its task's boundary. Its Worker gets no turn, and no gate runs, until that
//! is done. What crossed the boundary fails the next check, although it has been reverted by then.

use super::{step::Step, validation::BOUNDARY_GATE};
use crate::{
    api::EventKind,
    effect::{LaneAction, Outcome},
    ids::{TabId, TaskId},
    prompts,
    state::{Check, Status},
};

/// Of one attempt, between two checks.
const BREACHES: usize = 10;

impl Step {
    /// A shell's command may still be writing, and a turn follows its end. A Worker without tools writes nothing.
    pub(super) fn watch_turn(&mut self, worker: TabId) {
        let tab = &self.team.tabs[&worker];
        let task = self.team.task_held_by(tab).filter(|task| !matches!(task.status, Status::Done { .. }));
        if let Some(task) = task.filter(|_| self.team.provider_of(tab).tools && !self.team.awaits_a_command(tab)) {
            self.watch(&task.spec.id.clone());
        }
    }

    pub(super) fn watch(&mut self, id: &TaskId) {
        self.team.tasks[id].attempt.iter_mut().for_each(|attempt| attempt.watch.is_due = true);
    }

    pub(super) fn confinement(&mut self, id: &TaskId) -> LaneAction {
        let (number, task) = (self.number(), &self.team.tasks[id]);
        LaneAction::Confine {
            edit: task.spec.edit.clone(),
            read: task.spec.read.clone(),
            after_setup: task.lane.as_ref().and_then(|lane| lane.after_setup.clone()),
            files: [&task.spec.files[..], &task.spec.edit].concat(),
            recovery: self.team.charter.recovery_ref(id, number),
        }
    }

    pub(super) fn confined(&mut self, id: &TaskId, recovery: &str, outcome: Outcome) {
        let task = &mut self.team.tasks[id];
        let Some(watch) = task.attempt.as_mut().map(|attempt| &mut attempt.watch) else { return };
        (watch.is_due, watch.error) = (false, None);
        // Nothing is reverted in canonical, so each look there finds all that is still wrong.
        if task.in_place.is_some() {
            watch.breaches.clear();
        }
        let (paths, set_aside, replaced) = match outcome {
            Outcome::Failed(error) => return watch.error = Some(error),
            Outcome::Confined { paths, set_aside, replaced } => (paths, set_aside, replaced),
            _ => return,
        };
        if !paths.is_empty() {
            let text = prompts::breach(&paths, task.in_place.is_none().then_some(recovery), set_aside.as_deref());
            watch.breaches.push(text.clone());
            watch.breaches.truncate(BREACHES);
            self.note(id, EventKind::BoundaryCrossed, &text);
        }
        if let Some((kept, attempt)) = replaced.zip(self.team.tasks[id].attempt.as_ref()) {
            let text = format!(
                "The lane of task {id} got a commit here while its Worker was at work on a peer. The Worker's work has taken its place. It is kept in {kept}"
            );
            self.raise_notice(crate::state::Subject::Warning(attempt.worker), text);
        }
    }

    pub(super) fn boundary_check(&mut self, id: &TaskId) -> Check {
        let watch = self.team.tasks[id].attempt.as_mut().map(|attempt| &mut attempt.watch);
        let faults: Vec<String> =
            watch.into_iter().flat_map(|watch| watch.breaches.drain(..).chain(watch.error.clone())).collect();
        let note = if faults.is_empty() { "nothing crossed it".into() } else { faults.join("\n") };
        Check::new(BOUNDARY_GATE, "it has to keep to its editable paths", faults.is_empty(), note)
    }
}
