//! Giving a task to a Worker, and taking it away again. A task never has more than one open attempt.

use std::path::PathBuf;

use super::{
    Answer,
    remote::ANY,
    step::{Step, Transition},
};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, LaneAction},
    ids::{TabId, TaskId},
    limits,
    prompts::{self, listed},
    state::{
        Acknowledgement, Activity, Attempt, Author, ClaimKind, Down, Lane, MessageKind, Origin, Phase, RUNNER, Record,
        Role, Status, Tab, Task, Wanted,
    },
};

impl Step {
    pub(super) fn dispatch(&mut self, id: TaskId, by: &Author, note: Option<String>) -> Result<Answer, Refusal> {
        // Whoever mended a failed setup dispatches the task next, and cannot know that the host was faster.
        if self.team.tasks[&id].redispatch == Some(crate::state::Redispatch::Made) {
            self.team.tasks[&id].redispatch = None;
            self.keep_note(&id, by, note)?;
            return Ok(Answer::Task(id));
        }
        let task = &self.team.tasks[&id];
        if let (Status::InProgress | Status::InReview { .. }, Some(attempt)) = (&task.status, &task.attempt) {
            let worker = &self.team.tabs[&attempt.worker];
            let hint = match worker.down {
                Some(Down::Parked) if task.status == Status::InProgress => {
                    format!("It is lost: `nightcrew task respawn {id}`.")
                }
                _ => format!("Its report is pushed to you. To see where it stands: `nightcrew task show {id}`."),
            };
            let reason = format!("Task {id} is {} and held by {}.", task.status.word(), worker.name);
            return Err(Code::AlreadyDispatched.because(reason, hint));
        }
        self.require_startable(&id)?;
        if self.team.lacks_go(&self.team.tasks[&id]) {
            return self.wait_for_go(id);
        }
        self.grant_retry(&id, by)?;
        self.finalize_attempt(&id, Wanted::Closed);
        if self.team.tasks[&id].spec.peer.is_none() {
            self.require_agent_seat()?;
        }
        let worker = match self.team.tasks[&id].origin {
            Origin::Map => self.cartographer_for(&id),
            _ => self.worker_for(&id)?,
        };
        self.team.tabs[&worker].folder = self.folder_of(&id);
        self.wait_out_failures(&id, worker);
        self.keep_note(&id, by, note)?;
        self.begin_attempt(&id, worker);
        Ok(Answer::Task(id))
    }

    fn worker_for(&mut self, id: &TaskId) -> Result<TabId, Refusal> {
        let spec = &self.team.tasks[id].spec;
        if let Some(remote) = self.place_for(spec)? {
            self.require_editable_files(id, &remote.provider)?;
            return Ok(self.open_remote_worker(remote, spec.model.clone(), true));
        }
        let (provider, model) = self.team.charter.settings.cast(Role::Worker, Some(spec));
        if provider != RUNNER {
            self.require_editable_files(id, self.team.charter.settings.provider(&self.known_provider(&provider)?))?;
        }
        Ok(self.open_tab(Role::Worker, provider, model, self.folder_of(id)))
    }

    fn folder_of(&self, id: &TaskId) -> PathBuf {
        if self.team.tasks[id].in_place.is_some() {
            self.team.charter.canonical()
        } else {
            self.team.charter.lane_path(id)
        }
    }

    /// Starts the attempt's Worker again, in the same lane and, where the provider can, the same conversation.
    pub(super) fn respawn(&mut self, id: TaskId, by: &Author, note: Option<String>) -> Result<Answer, Refusal> {
        // A command has no conversation to go on with.
        let task = &self.team.tasks[&id];
        if task.spec.run.is_some()
            || task.attempt.as_ref().is_some_and(|attempt| self.team.tabs[&attempt.worker].is_runner())
        {
            if task.status == Status::InProgress {
                self.return_to_pending(&id, "its command is run again");
            }
            return self.dispatch(id, by, note);
        }
        let former =
            task.attempt.as_ref().map(|attempt| &self.team.tabs[&attempt.worker]).or(self.team.former_worker(&id));
        // A Worker stays on its machine, so another one has to take a task that is to move.
        let stays = |tab: &Tab| match (&tab.remote, &task.spec.peer) {
            (Some(remote), Some(peer)) => {
                self.team.peers.contains_key(&remote.peer)
                    && [&remote.peer, ANY].iter().any(|name| name.eq_ignore_ascii_case(peer))
            }
            (remote, peer) => remote.is_none() && peer.is_none(),
        };
        if former.is_some_and(|tab| !stays(tab)) {
            if task.status == Status::InProgress {
                self.return_to_pending(&id, "it goes to another machine");
            }
            return self.dispatch(id, by, note);
        }
        let named = task.spec.provider.as_ref().map(|name| name.to_lowercase());
        if let Some((tab, named)) = former
            .zip(named)
            .filter(|(tab, named)| tab.remote.as_ref().map_or(&tab.provider, |remote| &remote.provider_name) != named)
        {
            return Err(Code::WrongStatus.because(
                format!("A respawn keeps {} and its provider {}, and task {id} now names {named}.", tab.name, tab.provider),
                format!("For a new Worker in the same lane: `nightcrew task block {id} --reason TEXT`, then `nightcrew task dispatch {id}`."),
            ));
        }
        let Some(attempt) = &task.attempt else {
            if task.attempts == 0 {
                return Err(wrong_status(task, "respawned", &format!("Start it with `nightcrew task dispatch {id}`.")));
            }
            return match self.team.former_worker(&id).map(|tab| tab.id) {
                Some(worker) => self.take_up_again(id, worker, by, note),
                None => self.dispatch(id, by, note),
            };
        };
        let worker = attempt.worker;
        let tab = &self.team.tabs[&worker];
        if task.status != Status::InProgress {
            self.require_startable(&id)?;
        } else if !task.is_being_worked() || (tab.live().is_none() && tab.down != Some(Down::Parked)) {
            let reason = format!("{} is about to start, or its gates are running.", tab.name);
            return Err(Code::WorkerBusy.because(reason, format!("See `nightcrew task show {id}`.")));
        }
        if tab.down == Some(Down::Parked) && tab.remote.is_none() {
            self.require_agent_seat()?;
        }
        // Ending a Worker in its turn counts against the task too, or a hung one could be restarted for ever.
        let is_cut_off = tab.is_in_a_turn() && *by != Author::Owner;
        self.grant_retry(&id, by)?;
        self.team.tasks[&id].failures += u32::from(is_cut_off);
        let detail = format!("{} respawned{}", self.team.tabs[&worker].name, reopened(&self.team.tasks[&id]));
        let claim = self.team.tasks[&id].open_claim().filter(|claim| claim.kind == ClaimKind::Done).cloned();
        self.team.tasks[&id].attempt.iter_mut().for_each(|attempt| attempt.carried = claim.clone());
        self.resume_work(&id);
        // Whatever ended the Worker may have taken its lane too.
        self.set_phase(&id, Phase::Preparing);
        self.transition(&id, Transition::to(Status::InProgress, EventKind::TaskRespawned, detail));
        self.relaunch(worker);
        self.wait_out_failures(&id, worker);
        self.team.tabs[&worker].cut_short = true;
        if let Some(note) = note {
            limits::require_text("note", &note, "`nightcrew task respawn ID --note TEXT`")?;
            self.queue(by.clone(), worker, MessageKind::Message, Some(id.clone()), note);
        }
        Ok(Answer::Task(id))
    }

    /// A new attempt, in the conversation that a restore brought back.
    fn take_up_again(
        &mut self,
        id: TaskId,
        worker: TabId,
        by: &Author,
        note: Option<String>,
    ) -> Result<Answer, Refusal> {
        self.require_startable(&id)?;
        self.grant_retry(&id, by)?;
        if self.team.tabs[&worker].down == Some(Down::Parked) && self.team.tabs[&worker].remote.is_none() {
            self.require_agent_seat()?;
        }
        self.keep_note(&id, by, note)?;
        self.move_into_lane(&id, worker);
        Ok(Answer::Task(id))
    }

    fn move_into_lane(&mut self, id: &TaskId, worker: TabId) {
        self.team.tabs[&worker].folder = self.folder_of(id);
        self.relaunch(worker);
        self.begin_attempt(id, worker);
    }

    /// Gives the task to a Worker that is free. It counts as unconfirmed until that Worker has taken the brief.
    pub(super) fn reassign(&mut self, id: TaskId, by: &Author, name: &str) -> Result<Answer, Refusal> {
        let tab = self.team.open_agent_named(name)?;
        let task = &self.team.tasks[&id];
        if tab.remote.is_some() || task.spec.peer.is_some() {
            return Err(Code::NotOnAPeer.because(
                "A task is not reassigned to or from a peer.",
                format!("For a new Worker: `nightcrew task dispatch {id}`."),
            ));
        }
        if !task.is_planned() || task.spec.run.is_some() || self.team.lacks_go(task) {
            return Err(wrong_status(
                task,
                "given to a Worker",
                &format!("It is no agent task of the plan's, or lacks its GO. See `nightcrew task show {id}`."),
            ));
        }
        let fresh = format!("For a new Worker: `nightcrew task respawn {id}`.");
        if tab.role != Role::Worker {
            return Err(Code::NotWorker.because(format!("{} is no Worker.", tab.name), fresh));
        }
        if !tab.live().is_some_and(|launch| launch.was_ready && launch.activity != Activity::Unknown) {
            return Err(Code::WorkerNotLive.because(format!("{} is not known to be alive.", tab.name), fresh));
        }
        let former = self.team.task_held_by(tab);
        if tab.is_in_a_turn()
            || former.is_some_and(|task| matches!(task.status, Status::InProgress | Status::InReview { .. }))
        {
            return Err(Code::WorkerBusy.because(format!("{} is not finished with its own task.", tab.name), fresh));
        }
        let (worker, former) = (tab.id, former.map(|task| task.spec.id.clone()));
        self.require_editable_files(&id, self.team.provider_of(tab))?;
        let task = &self.team.tasks[&id];
        if let Some(holder) =
            task.attempt.as_ref().map(|attempt| &self.team.tabs[&attempt.worker]).filter(|tab| tab.is_in_a_turn())
        {
            let reason = format!("{} is still in a turn in the lane of {id}.", holder.name);
            return Err(
                Code::WorkerBusy.because(reason, format!("End it first: `nightcrew tab close {} --yes`.", holder.name))
            );
        }
        if task.status == Status::InProgress {
            self.require_approved()?;
        } else {
            self.require_startable(&id)?;
        }
        self.grant_retry(&id, by)?;
        if let Some(former) = former {
            self.finalize_attempt(&former, Wanted::Running);
        }
        let tab = &mut self.team.tabs[&worker];
        (tab.task, tab.duty) = (None, None);
        self.finalize_attempt(&id, Wanted::Closed);
        self.move_into_lane(&id, worker);
        Ok(Answer::Task(id))
    }

    pub(super) fn require_startable(&self, id: &TaskId) -> Result<(), Refusal> {
        let task = &self.team.tasks[id];
        if !matches!(task.status, Status::Pending | Status::Blocked { .. } | Status::Failed { .. }) {
            return Err(wrong_status(task, "started", "See what is ready with `nightcrew plan show`."));
        }
        self.require_free_to_move(task)?;
        self.require_room()?;
        if task.in_place.is_some() {
            self.require_canonical_for(id)?;
        }
        if task.origin == Origin::Map {
            let other = self
                .team
                .manager(Role::Cartographer)
                .and_then(|tab| self.team.task_held_by(tab))
                .filter(|held| held.spec.id != *id);
            return other.map_or(Ok(()), |other| {
                Err(Code::WorkerBusy.because(
                    format!("The Cartographer still holds {}.", other.spec.id),
                    "Land it with `nightcrew task land`.",
                ))
            });
        }
        if let Some(need) = self.team.dead_need(task) {
            let hint = format!("Give it the needs that remain, or none: `nightcrew task edit {id} --needs`.");
            return Err(
                Code::NotReady.because(format!("Task {id} needs {need}, which has ended without landing."), hint)
            );
        }
        if self.team.unmet_needs(task).next().is_some() {
            let reason = format!("Task {id} needs work that has not landed: {}.", listed(self.team.unmet_needs(task)));
            return Err(Code::NotReady.because(reason, "Accepted work lands with `nightcrew task land`."));
        }
        let running = self.team.running_tasks();
        let most = self.team.charter.settings.max_workers;
        if running.len() >= most {
            let reason = format!("max_workers is {most}, and these tasks are in progress: {}.", listed(&running));
            return Err(
                Code::AtCapacity.because(reason, format!("After the next report: `nightcrew task dispatch {id}`."))
            );
        }
        Ok(())
    }

    pub(super) fn require_agent_seat(&self) -> Result<(), Refusal> {
        let is_full = self.team.agents() + self.other_agents >= self.team.charter.settings.max_agents;
        if is_full { Err(self.too_many_agents()) } else { Ok(()) }
    }

    pub(super) fn too_many_agents(&self) -> Refusal {
        Code::AtCapacity.because(
            format!("max_agents is {}, and other Teams have {} of those, which leaves no room for a Worker.", self.team.charter.settings.max_agents, self.other_agents),
            "Landing closes Workers: `nightcrew task land`. The owner sees every Team's agents, idle ones too, with `nightcrew status`, and ends one with `nightcrew tab close TAB --team NAME --yes`.",
        )
    }

    pub(super) fn known_provider(&self, name: &str) -> Result<String, Refusal> {
        let providers = &self.team.charter.settings.providers;
        Some(name.to_lowercase()).filter(|name| providers.contains_key(name)).ok_or_else(|| {
            let reason = format!("There is no provider {name:.80}. Providers: {}.", listed(providers.keys()));
            Code::UnknownProvider.because(reason, "Name one: `nightcrew run GOAL --provider NAME`.")
        })
    }

    pub(super) fn manager_provider(&self, name: &str) -> Result<String, Refusal> {
        let name = self.known_provider(name)?;
        if self.team.charter.settings.providers[&name].tools {
            return Ok(name);
        }
        let hint = "It can be a Worker's: `nightcrew run GOAL --provider NAME --worker-provider NAME`.";
        Err(Code::NeedsTools
            .because(format!("The provider {name} has no tools, and a manager has to run commands."), hint))
    }

    pub(super) fn keep_note(&mut self, id: &TaskId, by: &Author, note: Option<String>) -> Result<(), Refusal> {
        let Some(note) = note else { return Ok(()) };
        limits::require_text("note", &note, "`nightcrew task dispatch ID --note TEXT`")?;
        self.note(id, EventKind::PlanEdited, &format!("note from {by}: {note}"));
        Ok(())
    }

    fn begin_attempt(&mut self, id: &TaskId, worker: TabId) {
        let (path, branch) = (self.team.charter.lane_path(id), self.team.charter.lane_branch(id));
        let accepted_run = Some(&self.team.tasks[id]).filter(|task| task.is_acceptance()).and_then(Task::run_number);
        self.list_run_branches(|run| Some(run) == accepted_run);
        let number = self.number();
        self.team.tabs[&worker].task = Some(id.clone());
        let task = &mut self.team.tasks[id];
        task.attempts += 1;
        self.team.tabs[&worker].meter.attempt = Some((id.clone(), task.attempts));
        match &mut task.in_place {
            Some(in_place) => in_place.base = None,
            None => drop(task.lane.get_or_insert(Lane::new(path, branch, number))),
        }
        task.attempt = Some(Attempt {
            number: task.attempts,
            worker,
            started_at: self.now,
            phase: Phase::Preparing,
            acknowledgement: Acknowledgement::Awaited { since: None },
            skills: Vec::new(),
            files: Vec::new(),
            edits: Vec::new(),
            carried: None,
            report_retries: 0,
            gate_retries: 0,
            watch: Default::default(),
        });
        let place = if task.in_place.is_some() { " in canonical" } else { "" };
        let detail = format!("dispatched to {}{place}{}", self.team.tabs[&worker].name, reopened(task));
        self.transition(id, Transition::to(Status::InProgress, EventKind::TaskDispatched, detail));
    }

    /// The attempt's Worker takes the task up again, with whole retry budgets.
    pub(super) fn resume_work(&mut self, id: &TaskId) {
        if let Some(attempt) = &mut self.team.tasks[id].attempt {
            attempt.phase = Phase::Working(None);
            (attempt.report_retries, attempt.gate_retries) = (0, 0);
        }
    }

    /// A result that was handed in goes back to work, with the Worker that has it.
    pub(super) fn reopen(&mut self, id: &TaskId, why: &str) {
        let detail = format!("{why}{}", reopened(&self.team.tasks[id]));
        self.resume_work(id);
        self.transition(id, Transition::to(Status::InProgress, EventKind::TaskReopened, detail));
    }

    pub(super) fn return_to_pending(&mut self, id: &TaskId, why: &str) {
        let detail = format!("{why}{}", reopened(&self.team.tasks[id]));
        self.transition(id, Transition::to(Status::Pending, EventKind::TaskReleased, detail));
        self.finalize_attempt(id, Wanted::Closed);
    }

    /// Ends the open attempt for good, if there is one. `worker` is what is wanted of its Worker afterwards.
    pub(super) fn finalize_attempt(&mut self, id: &TaskId, worker: Wanted) {
        let former = self.team.former_worker(id).map(|tab| tab.id);
        match (self.end_attempt(id).or(former), worker) {
            (Some(tab), _) if self.team.tabs[&tab].role == Role::Cartographer => self.rest_cartographer(tab),
            (Some(tab), Wanted::Closed) => self.close(tab),
            (Some(tab), _) => {
                self.team.tabs[&tab].wanted = worker;
                self.close_belongings(tab);
            }
            (None, _) => {}
        }
    }

    /// Returns its Worker, which is left as it is.
    pub(super) fn end_attempt(&mut self, id: &TaskId) -> Option<TabId> {
        let attempt = self.team.tasks[id].attempt.take()?;
        self.abandon(|effect| {
            effect.is_for_lane(id)
                && !matches!(effect, Effect::Lane { action: LaneAction::Remove { .. } | LaneAction::Recall { .. }, .. })
        });
        let worker = attempt.worker;
        self.records.push(Record::Attempt { task: id.clone(), attempt, ended_at: self.now });
        Some(worker)
    }

    /// Marks a Worker whose provider has not confirmed the brief in time. The task stays with it.
    pub(super) fn settle_acknowledgements(&mut self) {
        let limit = self.team.charter.settings.timeouts.acknowledge;
        for id in self.team.tasks.current().keys_where(|task| task.status == Status::InProgress) {
            let Some(attempt) = &self.team.tasks[&id].attempt else { continue };
            let (Acknowledgement::Awaited { since: Some(since) }, worker) = (attempt.acknowledgement, attempt.worker)
            else {
                continue;
            };
            if self.team.tabs[&worker].live().is_some()
                && !self.team.is_cut_off(&self.team.tabs[&worker])
                && self.is_due(limit.after(since))
            {
                self.acknowledge(&id, Acknowledgement::Overdue);
                self.task_event(&id, EventKind::TaskUnconfirmed, format!("the brief is unconfirmed after {limit}"));
                let text = prompts::unconfirmed(&id, &self.team.tabs[&worker].name, limit);
                self.tell_seat(Author::Host, MessageKind::Unconfirmed, Some(id), text);
            }
        }
    }

    pub(super) fn acknowledge(&mut self, id: &TaskId, state: Acknowledgement) {
        let Some(attempt) = &mut self.team.tasks[id].attempt else { return };
        if attempt.acknowledgement != Acknowledgement::Given {
            attempt.acknowledgement = state;
            if state == Acknowledgement::Given {
                self.task_event(id, EventKind::TaskAcknowledged, "the Worker has its brief");
            }
        }
    }
}

pub(super) fn reopened(task: &Task) -> String {
    match &task.status {
        Status::Blocked { reason } | Status::Failed { reason } => format!("; it was {}: {reason}", task.status.word()),
        _ => String::new(),
    }
}

pub(super) fn wrong_status(task: &Task, verb: &str, hint: &str) -> Refusal {
    Code::WrongStatus.because(format!("Task {} is {}, so it cannot be {verb}.", task.spec.id, task.status.word()), hint)
}
