//! Bringing each tab's processes in line with what is wanted of it.

use std::path::PathBuf;

use nightcrew_schedules::{Backoff, Wait};

use super::{
    Answer,
    step::{Step, Transition},
};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, LaneAction, LaunchOrder, Outcome, TabAction},
    ids::{Nonce, TabId},
    input::{LaunchEnd, Output},
    prompts,
    state::{Activity, Author, Down, Launch, Memory, MessageKind, Phase, Role, Status, Subject, Tab, Wanted},
};

pub(super) const RESTART: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::minutes(5) };

impl Step {
    pub(super) fn open_tab(&mut self, role: Role, provider: String, model: Option<String>, folder: PathBuf) -> TabId {
        let id = TabId(self.number());
        let mut name = role.to_string();
        if role == Role::Worker {
            self.team.counter.workers += 1;
            name = format!("{role}-{}", self.team.counter.workers);
        }
        let tab = Tab {
            id,
            name,
            role,
            provider,
            model,
            folder,
            task: None,
            session: self.new_session(),
            memory: Memory::New,
            wanted: Wanted::Running,
            launch: None,
            last_launch: None,
            down: None,
            failures: 0,
            resting_until: None,
            cut_short: false,
            delivery: None,
            asked_by: None,
        };
        self.team.tabs.insert(id, tab);
        id
    }

    pub(super) fn close_tab(&mut self, by: &Author, name: &str, confirmed: bool) -> Result<Answer, Refusal> {
        let tab = self.team.tab_named(name)?;
        let (id, role) = (tab.id, tab.role);
        if role == Role::Orchestrator && *by != Author::Owner {
            return Err(Code::NotOwner
                .because("Only the owner closes the Orchestrator.", "Ask with `nightcrew send owner TEXT`."));
        }
        if tab.wanted == Wanted::Closed {
            return Ok(Answer::Tab(id));
        }
        let task = self.team.task_held_by(tab).map(|task| (task.spec.id.clone(), task.status == Status::InProgress));
        let loss = match &task {
            Some((task, true)) => Some(format!("ends its attempt, and returns {task} to pending with its lane")),
            _ if role == Role::Orchestrator => Some("puts you in the Orchestrator's seat".to_owned()),
            _ => tab.is_in_a_turn().then(|| "cuts its turn short".to_owned()),
        };
        if let Some(loss) = loss.filter(|_| !confirmed) {
            let hint = format!("Confirm with `nightcrew tab close {} --yes`.", tab.name);
            return Err(Code::NeedsConfirmation.because(format!("Closing {} {loss}.", tab.name), hint));
        }
        if let Some((task, is_in_progress)) = task {
            if is_in_progress {
                let detail = format!("its Worker was closed by {by}");
                self.transition(&task, Transition::to(Status::Pending, EventKind::TaskReleased, detail));
            }
            self.finalize_attempt(&task, Wanted::Closed);
        }
        self.close(id);
        if role == Role::Orchestrator {
            self.event(EventKind::SeatChanged, "the owner has the Orchestrator's seat");
        }
        Ok(Answer::Tab(id))
    }

    pub(super) fn close(&mut self, id: TabId) {
        if self.team.tabs[&id].wanted == Wanted::Closed {
            return;
        }
        let tab = &mut self.team.tabs[&id];
        (tab.wanted, tab.down) = (Wanted::Closed, None);
        self.close_notice(&Subject::Attention(id));
        self.close_notice(&Subject::Parked(id));
        self.stop(id);
        if self.team.tabs[&id].is_gone() {
            self.closed(id);
        }
    }

    /// The queue is emptied only now, since a launch can still confirm a message on its way out.
    fn closed(&mut self, id: TabId) {
        self.team.tabs[&id].delivery = None;
        self.return_messages(id);
        self.tab_event(id, EventKind::TabClosed, "closed");
    }

    pub(super) fn relaunch(&mut self, id: TabId) {
        let tab = &mut self.team.tabs[&id];
        (tab.down, tab.resting_until) = (None, None);
        self.stop(id);
    }

    fn stop(&mut self, id: TabId) {
        let Some(launch) = self.team.tabs[&id].launch.as_mut().filter(|launch| !launch.stopping) else { return };
        launch.stopping = true;
        if launch.held {
            self.order(id, TabAction::Stop);
        }
    }

    fn order(&mut self, tab: TabId, action: TabAction) {
        if let Some(launch) = self.team.tabs[&tab].launch.as_ref().map(|launch| launch.nonce.clone()) {
            self.start(Effect::Tab { tab, launch, action });
        }
    }

    pub(super) fn settle_launches(&mut self) {
        for id in self.team.tabs.keys_where(|tab| tab.wanted != Wanted::Closed) {
            let tab = &self.team.tabs[&id];
            let has_mail = tab.live().is_some() && self.team.queued_for(id).next().is_some();
            let is_finished = tab.wanted == Wanted::Retired && !tab.is_in_a_turn() && !has_mail;
            match (tab.launch.is_some(), tab.down) {
                _ if is_finished => self.close(id),
                (true, _) => self.watch_the_time(id),
                (false, Some(Down::Parked)) => {}
                (false, Some(Down::Until(moment))) if !self.is_due(moment) => {}
                (false, _) => self.launch(id),
            }
        }
    }

    fn launch(&mut self, id: TabId) {
        let tab = &self.team.tabs[&id];
        let is_preparing = self.team.task_held_by(tab).is_some_and(|task| task.phase() == Some(&Phase::Preparing));
        if is_preparing || !self.team.plan.canonical_ready {
            return;
        }
        if !self.team.provider_of(tab).resumes && tab.memory != Memory::New {
            self.team.tabs[&id].session = self.new_session();
            self.team.tabs[&id].memory = Memory::Cleared;
        }
        let nonce = Nonce(self.random_mark());
        let role_text = prompts::role(&self.team, &self.team.tabs[&id]);
        let tab = &mut self.team.tabs[&id];
        let replaces = tab.last_launch.replace(nonce.clone());
        let order = LaunchOrder {
            folder: tab.folder.clone(),
            task: tab.task.clone(),
            session: tab.session.clone(),
            role_text,
            replaces,
        };
        tab.down = None;
        tab.launch = Some(Launch {
            nonce,
            started_at: self.now,
            folder: tab.folder.clone(),
            held: false,
            pid: None,
            cursor: 0,
            was_ready: false,
            activity: Activity::Starting,
            since: self.now,
            overdue: false,
            stopping: false,
        });
        let text = format!("starting {}", tab.provider);
        self.tab_event(id, EventKind::TabLaunched, text);
        self.order(id, TabAction::Launch(order));
        self.watch_the_time(id);
    }

    /// Starting and waiting for a background job each have a limit, past which someone is told once.
    fn watch_the_time(&mut self, id: TabId) {
        let timeouts = self.team.charter.settings.timeouts;
        let tab = &self.team.tabs[&id];
        let Some(&Launch { activity, since, overdue: false, .. }) = tab.live() else { return };
        let limit = match activity {
            Activity::Starting => timeouts.startup,
            Activity::Background if tab.role == Role::Worker => timeouts.background,
            _ => return,
        };
        if !self.is_due(limit.after(since)) {
            return;
        }
        let tab = &mut self.team.tabs[&id];
        tab.launch.iter_mut().for_each(|launch| launch.overdue = true);
        if activity == Activity::Starting {
            self.order(id, TabAction::ReadOutput);
        } else {
            let (task, text) = (tab.task.clone(), prompts::long_background(&tab.name, limit));
            self.tell_seat(Author::Host, MessageKind::Stalled, task, text);
        }
    }

    pub(super) fn tab_action_done(&mut self, id: TabId, nonce: &Nonce, action: &TabAction, outcome: Outcome) {
        let Some(launch) = self.team.tabs[&id].launch.as_mut().filter(|launch| launch.nonce == *nonce) else { return };
        match (action, outcome) {
            (TabAction::Launch(_), Outcome::Failed(error)) => {
                self.launch_ended(
                    id,
                    &LaunchEnd::Died { how: format!("could not be started: {error}") },
                    &Output::Empty,
                );
            }
            (TabAction::Launch(_), _) => {
                launch.held = true;
                if launch.stopping {
                    self.order(id, TabAction::Stop);
                }
            }
            (TabAction::ReadOutput, Outcome::Output(output)) if launch.activity == Activity::Starting => {
                let waited = Wait::between(launch.started_at, self.now).rounded();
                let what = prompts::never_ready(waited, &output);
                self.raise_notice(Subject::Attention(id), prompts::attention(&self.team, &self.team.tabs[&id], &what));
            }
            // What came of a delivery or a stop is the provider's to say.
            _ => {}
        }
    }

    pub(super) fn launch_ended(&mut self, id: TabId, end: &LaunchEnd, output: &Output) {
        let tab = &mut self.team.tabs[&id];
        let Some(launch) = tab.launch.take() else { return };
        let was_in_a_turn = launch.was_ready && !matches!(launch.activity, Activity::Idle | Activity::Starting);
        tab.cut_short |= was_in_a_turn;
        self.close_notice(&Subject::Attention(id));
        self.abandon(|effect| matches!(effect, Effect::Tab { launch: nonce, .. } if *nonce == launch.nonce));
        match end {
            _ if self.team.tabs[&id].wanted == Wanted::Closed => self.closed(id),
            LaunchEnd::Died { how } if !launch.stopping => {
                let waited = Wait::between(launch.started_at, self.now).rounded();
                let account = prompts::death(&self.team, &self.team.tabs[&id], how, waited, launch.was_ready, output);
                self.tab_event(id, EventKind::TabLost, &account);
                self.died(id, launch.was_ready, account);
            }
            _ => self.tab_event(id, EventKind::TabStopped, "stopped, to be started again"),
        }
    }

    fn died(&mut self, id: TabId, was_ready: bool, account: String) {
        let tab = &mut self.team.tabs[&id];
        tab.failures += 1;
        tab.down = Some(Down::Parked);
        if tab.role != Role::Worker {
            if tab.failures <= self.team.charter.settings.retries.restart {
                tab.down = Some(Down::Until(RESTART.after(tab.failures).after(self.now)));
            } else {
                let text =
                    format!("{account}\nIt has failed {} times in a row, and is not started again.", tab.failures);
                self.raise_notice(Subject::Parked(id), text);
            }
            return;
        }
        let at_work =
            self.team.task_held_by(&self.team.tabs[&id]).filter(|task| matches!(task.phase(), Some(Phase::Working(_))));
        let Some(task) = at_work.map(|task| task.spec.id.clone()) else { return };
        if was_ready {
            self.note(&task, EventKind::WorkerLost, &account);
            self.start_in_lane(&task, LaneAction::Inspect { death: account });
        } else {
            self.block_by_host(&task, account);
        }
    }
}
