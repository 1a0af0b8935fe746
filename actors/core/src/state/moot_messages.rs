//! Which queued messages have been overtaken by events, so that a turn for them would be spent on false words.

use super::{
    Acknowledgement, Author, Down, Message, MessageKind, Occasion, PairPhase, PlanState, Status, Tab, Task, Team,
};

impl Team {
    /// What the owner wrote, and what an agent wrote with `send`, is never moot.
    pub fn is_moot(&self, message: &Message) -> bool {
        use MessageKind::*;
        // A finished task counts as gone, whether or not it has been archived yet.
        let task = message.task.as_ref().and_then(|id| self.tasks.current().get(id)).filter(|task| !task.is_final());
        let task_is = |holds: &dyn Fn(&Task) -> bool| message.task.is_none() || task.is_some_and(holds);
        let is_for_its_worker = |task: &Task| self.worker_of(task).is_some_and(|tab| tab.id == message.to);
        let holds = match (&message.occasion, message.kind) {
            (Some(occasion), _) => self.still_holds(occasion, task, &self.tabs[&message.to]),
            (None, Report) => task_is(&|task| self.report_awaits_an_answer(task)),
            (None, TaskBlocked | TaskFailed) => {
                task_is(&|task| matches!(task.status, Status::Blocked { .. } | Status::Failed { .. }))
            }
            (None, WorkerLost) => task_is(&|task| {
                task.status == Status::InProgress
                    && self.worker_of(task).is_some_and(|tab| tab.down == Some(Down::Parked))
            }),
            (None, Unconfirmed) => task_is(&|task| {
                task.attempt.as_ref().is_some_and(|attempt| attempt.acknowledgement == Acknowledgement::Overdue)
            }),
            (None, Runaway) => task_is(&|task| self.is_worked_on(task) || task.status == Status::InProgress),
            (None, HeldUp) => self.tasks.current().values().any(|task| task.holdup.is_some()),
            (None, Bounce | Correction) => task_is(&|task| task.status == Status::InProgress),
            (None, Plan) => task_is(&is_for_its_worker),
            // The Worker's report lists its items too.
            (None, Checklist) => task_is(&|task| is_for_its_worker(task) || task.status == Status::InProgress),
            (None, Review) => self.plan.pair.as_ref().is_some_and(|pair| pair.phase == PairPhase::Review),
            (None, Release) => self.plan.release.as_ref().is_some_and(|release| !release.ok),
            (None, Account) => self.plan.end.untold.is_some(),
            (None, Heartbeat) => self.plan.state == PlanState::Active,
            _ => true,
        };
        !holds && (message.from != Author::Owner || message.kind == Bounce)
    }

    pub fn worker_of(&self, task: &Task) -> Option<&Tab> {
        task.attempt.as_ref().map(|attempt| &self.tabs[&attempt.worker])
    }

    fn still_holds(&self, occasion: &Occasion, task: Option<&Task>, to: &Tab) -> bool {
        let plan = &self.plan;
        match occasion {
            Occasion::Stall(tab) => {
                self.tabs.current().get(tab).and_then(Tab::live).is_some_and(|launch| launch.overdue)
            }
            // Any change of a task clears `reminded`.
            Occasion::Standstill => plan.standstill.reminded,
            Occasion::Neglect(ids) => ids.iter().any(|id| self.curator.neglected.contains_key(id)),
            Occasion::Draft => plan.state == PlanState::Draft && !plan.awaits_the_owner(),
            // A Worker whose turn has ended has its report judged only after the next one.
            Occasion::SpecChange { before, .. } => match self.task_held_by(to) {
                Some(held) => {
                    held.status == Status::InProgress && (*before != plan.goal_and_spec() || !to.is_in_a_turn())
                }
                None => !to.role.takes_tasks() && *before != plan.goal_and_spec(),
            },
            Occasion::PlanChange => !plan.state.has_ended(),
            Occasion::Landings(ids) => {
                let is_open = |id| self.tasks.current().get(id).is_some_and(|task| !task.is_final());
                ids.iter().any(is_open) || self.currently_planned().any(|task| self.is_ready(task))
            }
            Occasion::TaskIs(status) => task.is_some_and(|task| task.status.kind() == *status),
        }
    }

    /// Whether the task's last report has had neither a verdict nor, if it says blocked or failed, an answer.
    fn report_awaits_an_answer(&self, task: &Task) -> bool {
        let is_answered = |worker: &Tab| {
            worker.is_in_a_turn() || self.queued_for(worker.id).any(|message| message.kind == MessageKind::Message)
        };
        match &task.status {
            Status::InReview { hold } => hold.is_none(),
            Status::Blocked { reason } | Status::Failed { reason } => {
                task.report.as_ref().is_some_and(|report| report.claim.summary == *reason)
                    && !self.worker_of(task).is_some_and(is_answered)
            }
            _ => false,
        }
    }
}
