//! The rules Orchestrator. It takes the steps that need no judgement, through the very functions that a request
//! reaches. Whatever else a task needs is a notice, which stays for as long as its cause.

use nightcrew_schedules::Wait;

use super::{
    step::{Step, Transition},
    validation::plan_faults,
};
use crate::{
    api::{Code, EventKind, Refusal, Request},
    ids::TaskId,
    prompts::{self, clipped},
    state::{Acknowledgement, Activity, Author, Choice, Down, Origin, PlanState, Role, Seat, Status, Subject, Task},
};

/// Another Team does not say when it gives up an agent.
const LOOK_FOR_A_SEAT: Wait = Wait::seconds(5);

impl Step {
    /// No agent takes a step that is the rules'.
    pub(super) fn require_own_task(&self, by: &Author, request: &Request) -> Result<(), Refusal> {
        let is_waived =
            matches!(request, Request::TaskComplete { .. } | Request::TaskAccept { overriding: Some(_), .. });
        for task in request.tasks().iter().filter_map(|id| self.team.find_task(id)) {
            let reason = match () {
                () if *by != Author::Owner && self.team.is_ruled(task) => {
                    "belongs to a Blueprint's run, which the rules orchestrate"
                }
                () if task.is_acceptance() && is_waived => "is a run's acceptance, which only its command can give",
                () => continue,
            };
            return Err(Code::NotYours
                .because(format!("Task {} {reason}.", task.spec.id), "See `nightcrew blueprint history NAME`."));
        }
        Ok(())
    }

    pub(super) fn settle_rules(&mut self) {
        self.approve_by_rule();
        let is_hosts = |task: &Task| !task.is_final() && (self.team.is_ruled(task) || task.origin == Origin::Map);
        let mut room = self.team.charter.settings.max_workers.saturating_sub(self.team.running_tasks().len());
        let could_move = |task: &Task| room > 0 || task.status != Status::Pending || task.origin == Origin::Map;
        let tasks = self.team.tasks.current().values();
        let mut tasks: Vec<&Task> = tasks
            .filter(|task| could_move(task) && is_hosts(task) && self.require_free_to_move(task).is_ok())
            .collect();
        if tasks.is_empty() {
            return;
        }
        tasks.sort_by_key(|task| task.order);
        let mut ids: Vec<TaskId> = tasks.into_iter().map(|task| task.spec.id.clone()).collect();
        for id in &ids {
            let task = &self.team.tasks[id];
            if task.status == (Status::InReview { hold: None }) && self.team.is_ruled(task) {
                self.judge_by_rule(id);
            } else if task.origin == Origin::Map && task.status == Status::Pending {
                self.start_by_rule(id);
            } else if room > 0 && self.team.is_ready(task) && !self.team.lacks_go(task) {
                room -= usize::from(self.start_by_rule(id));
            }
        }
        // What is accepted while a wave runs makes up the next one.
        if self.team.waves.queue.is_empty() && self.team.in_canonical().is_none() && !self.has_notice(&Subject::Stage) {
            ids.retain(|id| {
                let task = &self.team.tasks[id];
                self.team.is_ruled(task) && task.accepted_commit().is_some() && !task.is_held_up()
            });
            self.queue_waves(ids);
        }
    }

    fn approve_by_rule(&mut self) {
        let is_drafting = self.team.manager(Role::Planner).is_some_and(|planner| planner.is_in_a_turn());
        if self.team.seat() != Seat::Rules
            || self.team.plan.state != PlanState::Draft
            || self.team.has_no_plan()
            || is_drafting
        {
            return;
        }
        match plan_faults(&self.team) {
            faults if faults.is_empty() => {
                self.close_notice(&Subject::Plan);
                let _ = self.approve_plan();
            }
            faults if std::mem::take(&mut self.team.plan.unannounced) => {
                self.close_notice(&Subject::Plan);
                self.raise_notice(Subject::Plan, prompts::unapproved(&self.team, &faults));
            }
            _ => {}
        }
    }

    pub(super) fn start_by_rule(&mut self, id: &TaskId) -> bool {
        let has_worker = self.team.former_worker(id).is_some_and(|tab| tab.down.is_none() || tab.remote.is_some());
        // A change in a link wakes the Team.
        let spec = &self.team.tasks[id].spec;
        if self
            .place_for(spec)
            .is_err_and(|refusal| matches!(refusal.code, Code::PeerUnreachable | Code::NotReady | Code::AtCapacity))
        {
            return false;
        }
        if self.require_budget().is_err() || self.require_startable(id).is_err() {
            return false;
        }
        if !has_worker && spec.peer.is_none() && self.require_agent_seat().is_err() {
            self.is_due(LOOK_FOR_A_SEAT.after(self.awake));
            return false;
        }
        let start = if has_worker { Self::respawn } else { Self::dispatch };
        start(self, id.clone(), &Author::Host, None).map_err(|refusal| self.block_by_host(id, refusal.message)).is_ok()
    }

    fn judge_by_rule(&mut self, id: &TaskId) {
        let task = &self.team.tasks[id];
        if task.is_green() {
            // That is refused only while a Worker is in canonical.
            let _ = self.accept(id.clone(), &Author::Host, Some(task.attempts), None);
        } else if task.spec.run.is_some() {
            self.fail_by_rule(id, format!("its checks are red:\n{}", prompts::red_checks(&task.checks)));
        } else {
            self.bounce_by_host(
                id,
                "its checks are red. Mend the cause without weakening a test.",
                &prompts::red_checks(&task.checks),
                false,
            );
        }
    }

    /// No one watches the rules, so their bounces have a budget. A command that needed a GO is not run twice.
    pub(super) fn bounce_by_host(&mut self, id: &TaskId, reason: &str, evidence: &str, is_free: bool) {
        self.team.tasks[id].free_bounces += u32::from(is_free);
        let task = &self.team.tasks[id];
        let counted = task.bounces.saturating_sub(task.free_bounces);
        let is_spent = self.team.is_ruled(task) && !is_free && counted >= self.team.charter.settings.retries.bounce;
        if task.is_acceptance() || (task.spec.run.is_some() && task.spec.go.is_some()) {
            self.fail_by_rule(id, format!("it cannot land on the destination as that is now:\n{evidence}"));
        } else if is_spent {
            let bounces = prompts::counted(counted as usize, "bounce");
            self.fail_by_rule(id, format!("it does not pass after {bounces} (retries.bounce):\n{evidence}"));
        } else {
            // Under the rules a bounce is one more turn, and brings no new corrections with it.
            let spent =
                task.attempt.as_ref().filter(|_| self.team.is_ruled(task)).map_or(0, |attempt| attempt.gate_retries);
            self.send_back(id, Author::Host, reason, evidence);
            self.team.tasks[id].attempt.iter_mut().for_each(|attempt| attempt.gate_retries = spent);
        }
    }

    fn fail_by_rule(&mut self, id: &TaskId, reason: String) {
        let detail = format!("failed: {reason}");
        self.transition(id, Transition::to(Status::Failed { reason }, EventKind::TaskFailed, detail));
    }

    pub(super) fn settle_stuck(&mut self) {
        let ruled = self.team.tasks.current().values().filter(|task| !task.is_final() && self.team.is_ruled(task));
        let stuck = self.team.notices.values().map(|notice| &notice.subject);
        let stuck: Vec<&TaskId> =
            stuck.filter_map(|subject| if let Subject::Stuck(id) = subject { Some(id) } else { None }).collect();
        let news = ruled.filter_map(|task| {
            let cause = self.what_stops(task);
            (cause.is_some() != stuck.contains(&&task.spec.id)).then(|| (task.spec.id.clone(), cause))
        });
        for (id, cause) in news.collect::<Vec<_>>() {
            let subject = Subject::Stuck(id.clone());
            match cause {
                Some(cause) => self.raise_notice(subject, prompts::stuck(&id, &clipped(&cause, 4000))),
                None => self.close_notice(&subject),
            }
        }
    }

    fn what_stops(&self, task: &Task) -> Option<String> {
        let detail = || prompts::status_detail(&self.team, task);
        let attempt = match &task.status {
            // Its cause has a notice.
            _ if task.holdup.is_some() => return None,
            // That ends its run, which has a notice of its own.
            Status::Failed { .. } if task.run_number().is_some() => return None,
            Status::Blocked { .. } | Status::Failed { .. } => {
                return Some(format!("is {}: {}", task.status.word(), detail()));
            }
            Status::Pending
                if let Err(Refusal { code: Code::PeerUnreachable, message, .. }) = self.place_for(&task.spec)
                    && self.team.is_ready(task) =>
            {
                return Some(format!("cannot start. {message}"));
            }
            Status::Pending => return self.team.dead_need(task).filter(|_| task.is_planned()).map(|_| detail()),
            _ => task.attempt.as_ref().filter(|attempt| task.is_being_worked() && !attempt.watch.is_due)?,
        };
        let worker = &self.team.tabs[&attempt.worker];
        let (name, has_mail) = (&worker.name, worker.cut_short || self.team.queued_for(worker.id).next().is_some());
        Some(match worker.activity() {
            _ if worker.down == Some(Down::Parked) => format!("has lost its Worker: {}", task.history.last()?.text),
            None | Some(Activity::Starting) => return None,
            _ if worker.is_runner()
                || self.team.is_cut_off(worker)
                || self.has_notice(&Subject::Attention(worker.id)) =>
            {
                return None;
            }
            _ if attempt.acknowledgement == Acknowledgement::Overdue => {
                format!("waits for {name}, which has not confirmed its brief.")
            }
            Some(Activity::Idle) if worker.live()?.overdue => format!("waits for {name}, which has stalled."),
            Some(Activity::Idle) if has_mail || self.team.awaits_an_answer(worker) => return None,
            _ if self.is_moving(worker) => return None,
            Some(Activity::Idle) => format!("waits for {name}, which is idle. See `nightcrew tab turns {name}`."),
            _ => format!("waits for {name}, which has stalled. See `nightcrew tab read {name}`."),
        })
    }

    /// The owner's word renews every budget of the task. `note` goes to its Worker.
    pub(super) fn answer_stuck(&mut self, id: TaskId, choice: Choice, note: Option<String>) -> Result<(), Refusal> {
        if choice == Choice::Cancel {
            return self.cancel(id, &Author::Owner).map(drop);
        }
        let has_room = self.team.running_tasks().len() < self.team.charter.settings.max_workers;
        let task = &mut self.team.tasks[&id];
        (task.failures, task.bounces, task.free_bounces) = (0, 0, 0);
        // If the rules have given its place away, it waits for the next one.
        if task.attempt.is_some() && task.spec.run.is_none() && (has_room || task.status == Status::InProgress) {
            return self.respawn(id, &Author::Owner, note).map(drop);
        }
        self.keep_note(&id, &Author::Owner, note)?;
        self.return_to_pending(&id, "the owner wants it tried again");
        Ok(())
    }
}
