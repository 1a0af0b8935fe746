//! Launches that end, and who may start them again how soon.
//!
//! A manager's failures are counted on its tab, which is its seat. A Worker's are counted on its task, so that a
//! new Worker does not start with a new budget.

use nightcrew_schedules::{Backoff, Wait};

use super::step::{Step, Transition};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, LaneAction},
    ids::{TabId, TaskId},
    input::{LaunchEnd, Output},
    prompts,
    state::{Activity, Author, Down, MessageKind, Phase, Role, Status, Subject, Wanted},
};

pub(super) const RESTART: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::minutes(5) };
/// A manager that dies while idle, after living this long, is not in a loop of failures.
const HEALTHY: Wait = Wait::minutes(60);

impl Step {
    pub(super) fn launch_ended(&mut self, id: TabId, end: &LaunchEnd, output: &Output) {
        let tab = &mut self.team.tabs[&id];
        let Some(launch) = tab.launch.take() else { return };
        let was_at_rest = matches!(launch.activity, Activity::Idle | Activity::Starting) || !launch.was_ready;
        tab.cut_short |= !was_at_rest || tab.delivery.is_some();
        (tab.meter.uncounted, tab.meter.unpriced) = (0, 0);
        self.drop_transfer(id, "its launch has ended");
        self.close_notice(&Subject::Permission(id));
        self.close_notice(&Subject::Attention(id));
        self.abandon(|effect| matches!(effect, Effect::Tab { launch: nonce, .. } if *nonce == launch.nonce));
        match end {
            _ if self.team.tabs[&id].wanted == Wanted::Closed => self.closed(id),
            _ if !self.team.is_open() => self.tab_event(id, EventKind::TabClosed, "closed with its Team"),
            LaunchEnd::Died { how } if !launch.stopping => {
                let lived = Wait::between(launch.started_at, self.awake).rounded();
                let account = prompts::death(&self.team, &self.team.tabs[&id], how, lived, launch.was_ready, output);
                self.tab_event(id, EventKind::TabLost, &account);
                if launch.activity == Activity::Idle && lived >= HEALTHY {
                    self.team.tabs[&id].failures = 0;
                }
                match self.team.tabs[&id].role {
                    Role::Worker | Role::Cartographer => self.worker_died(id, launch.was_ready, account),
                    Role::Shell => self.shell_died(id, launch.was_ready, account),
                    Role::Curator => self.fail_round(&account),
                    Role::Advisor => self.fail_suggestion(&account),
                    Role::Orchestrator | Role::Planner | Role::Lead | Role::Challenger => {
                        self.manager_died(id, &account)
                    }
                }
            }
            _ => {
                self.tab_event(id, EventKind::TabStopped, "stopped, to be started again");
                if self.team.tabs[&id].shell.is_some() {
                    self.lose_commands(id, "its shell was ended by a reboot, a stop or a restart");
                }
            }
        }
    }

    fn manager_died(&mut self, id: TabId, account: &str) {
        let tab = &mut self.team.tabs[&id];
        tab.failures += 1;
        if tab.failures <= self.team.charter.settings.retries.restart {
            tab.down = Some(Down::Until(RESTART.after(tab.failures).after(self.awake)));
        } else {
            tab.down = Some(Down::Parked);
            let text = format!("{account}\nIt has failed {} times in a row, and is not started again.", tab.failures);
            self.raise_notice(Subject::Parked(id), text);
        }
    }

    /// One that never got ready has done nothing, so the host tries again. Any other is the Orchestrator's to judge.
    fn worker_died(&mut self, id: TabId, was_ready: bool, account: String) {
        self.team.tabs[&id].down = Some(Down::Parked);
        if let Some(parent) = self.team.tabs[&id].duty.as_ref().map(|duty| duty.parent.clone()) {
            self.tell_author(
                &parent,
                Author::Host,
                MessageKind::WorkerLost,
                None,
                format!("{account}\nIt had no task, and is closed."),
            );
            return self.close(id);
        }
        let Some(task) = self.team.task_held_by(&self.team.tabs[&id]).filter(|task| task.is_being_worked()) else {
            return;
        };
        let task = task.spec.id.clone();
        if self.count_failure(&task) {
            let reason = format!("its Workers failed {} times in a row. {account}", self.team.tasks[&task].failures);
            self.give_up(&task, id, Status::Blocked { reason: reason.clone() }, &reason);
        } else if was_ready {
            self.note(&task, EventKind::WorkerLost, &account);
            self.start_in_lane(&task, LaneAction::Inspect { death: account });
        } else {
            self.wait_out_failures(&task, id);
        }
    }

    /// Says whether the task's budget is spent now.
    pub(super) fn count_failure(&mut self, task: &TaskId) -> bool {
        self.team.tasks[task].failures += 1;
        self.is_spent(task)
    }

    fn is_spent(&self, task: &TaskId) -> bool {
        self.team.tasks[task].failures > self.team.charter.settings.retries.restart
    }

    /// Parks the task, as blocked or as failed. Its attempt stays open, so that a respawn has the conversation.
    pub(super) fn give_up(&mut self, task: &TaskId, worker: TabId, status: Status, account: &str) {
        let (event, kind) = match status {
            Status::Failed { .. } => (EventKind::TaskFailed, MessageKind::TaskFailed),
            _ => (EventKind::TaskBlocked, MessageKind::TaskBlocked),
        };
        let text = prompts::gave_up(task, status.word(), account, self.is_spent(task));
        let team = &self.team.charter.name;
        let detail =
            format!("{}: {account}\nTo try again: `nightcrew task respawn {task} --team {team}`", status.word());
        self.set_phase(task, Phase::Handed { session: self.team.tabs[&worker].session.clone(), launch: None });
        self.transition(task, Transition::to(status, event, detail).with_notice());
        self.tell_seat(Author::Host, kind, Some(task.clone()), text);
    }

    /// The owner's word renews the task's budget. An agent has to stay within it.
    pub(super) fn grant_retry(&mut self, id: &TaskId, by: &Author) -> Result<(), Refusal> {
        if *by == Author::Owner {
            self.team.tasks[id].failures = 0;
        }
        if !self.is_spent(id) {
            return Ok(());
        }
        Err(Code::BudgetSpent.because(
            format!("The Workers of {id} failed {} times in a row.", self.team.tasks[id].failures),
            format!("Only the owner renews the budget, with `nightcrew task respawn {id}`. Go on with other tasks."),
        ))
    }

    /// Holds the Worker's next launch back, for longer with each failure of its task.
    pub(super) fn wait_out_failures(&mut self, task: &TaskId, worker: TabId) {
        let failures = self.team.tasks[task].failures;
        self.team.tabs[&worker].down = (failures > 0).then(|| Down::Until(RESTART.after(failures).after(self.awake)));
    }
}
