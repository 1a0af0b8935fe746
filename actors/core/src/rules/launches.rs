//! Bringing each tab's processes in line with what is wanted of it.

use std::path::PathBuf;

use super::{
    Answer,
    step::{Step, Transition},
};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, LaunchOrder, Outcome, TabAction},
    ids::{Nonce, TabId},
    input::{LaunchEnd, Output},
    limits, prompts,
    state::{Activity, Author, Down, Launch, Memory, Phase, Pulse, Role, Status, Subject, Tab, Wanted},
};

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
            unfinished: Vec::new(),
            delivery: None,
            meter: Default::default(),
            asked_by: None,
            shell: None,
            duty: None,
            remote: None,
            steering: Default::default(),
        };
        self.team.tabs.insert(tab);
        id
    }

    /// A passing role has the same tab each time, with a new conversation, so that it adds nothing to the Team's state.
    pub(super) fn open_afresh(&mut self, role: Role, provider: String, model: Option<String>) -> TabId {
        let Some(id) = self.team.tabs.current().keys_where(|tab| tab.role == role).pop() else {
            return self.open_tab(role, provider, model, self.team.charter.canonical());
        };
        let (session, tab) = (self.new_session(), &mut self.team.tabs[&id]);
        *tab = Tab {
            provider,
            model,
            session,
            memory: Memory::New,
            wanted: Wanted::Running,
            failures: 0,
            resting_until: None,
            cut_short: false,
            asked_by: None,
            ..tab.clone()
        };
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
        if tab.transfer().is_some() {
            return Err(super::transfer::unsettled(tab));
        }
        let task = self.team.task_held_by(tab).map(|task| (task.spec.id.clone(), task.status == Status::InProgress));
        let loss = match &task {
            Some((task, true)) => Some(format!("ends its attempt, and leaves {task} without a Worker, with its lane")),
            _ if role == Role::Orchestrator => Some("puts you in the Orchestrator's seat".to_owned()),
            _ if role.is_passing() => None,
            _ => tab.is_in_a_turn().then(|| "ends what it is doing".to_owned()),
        };
        if let Some(loss) = loss.filter(|_| !confirmed) {
            let hint = format!("Confirm with `nightcrew tab close {} --yes`.", tab.name);
            return Err(Code::NeedsConfirmation.because(format!("Closing {} {loss}.", tab.name), hint));
        }
        if let Some((task, is_in_progress)) = task {
            if is_in_progress {
                let (detail, held) = (format!("its Worker was closed by {by}"), &self.team.tasks[&task]);
                // The host would start a pending one again at once.
                let change = match self.team.is_ruled(held) || !held.is_planned() {
                    true => Transition::to(Status::Blocked { reason: detail.clone() }, EventKind::TaskBlocked, detail),
                    false => Transition::to(Status::Pending, EventKind::TaskReleased, detail),
                };
                self.transition(&task, change);
            }
            self.finalize_attempt(&task, Wanted::Closed);
        }
        self.close(id);
        if role == Role::Orchestrator {
            self.event(EventKind::SeatChanged, "the owner has the Orchestrator's seat");
        }
        Ok(Answer::Tab(id))
    }

    pub(super) fn interrupt(&mut self, name: &str) -> Result<Answer, Refusal> {
        let runner = self.team.find_open_tab(name).filter(|tab| tab.is_runner());
        let tab = runner.map_or_else(|| self.team.open_agent_named(name), Ok)?;
        let id = tab.id;
        if tab.role.is_passing() {
            let role = tab.role;
            return Err(Code::ReadOnlyTab
                .because(format!("The {role} takes no input."), format!("End it with `nightcrew tab close {role}`.")));
        }
        if !tab.can_be_interrupted() {
            return Err(Code::WrongStatus
                .because(format!("{} has no turn that can be interrupted.", tab.name), "See `nightcrew why`."));
        }
        self.order(id, TabAction::Interrupt);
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
        self.close_notice(&Subject::Goal(id));
        self.team.armed.remove(&id);
        self.drop_suggestion(id);
        self.close_belongings(id);
        self.stop(id);
        if self.team.tabs[&id].is_gone() {
            self.closed(id);
        }
    }

    /// The queue is emptied only now, since a launch can still confirm a message on its way out.
    pub(super) fn closed(&mut self, id: TabId) {
        self.team.tabs[&id].delivery = None;
        self.team.tabs[&id].unfinished.clear();
        self.return_messages(id);
        if self.team.tabs[&id].shell.is_some() {
            self.lose_commands(id, "its shell was closed");
        }
        self.vacate(id);
        self.tab_event(id, EventKind::TabClosed, "closed");
        self.team.screens.retain(|(tab, _)| *tab != id);
        self.team.screens.extend(self.team.tabs[&id].last_launch.clone().map(|launch| (id, launch)));
        if self.team.screens.len() > limits::SCREENS {
            let (_, launch) = self.team.screens.remove(0);
            self.start(Effect::Forget { launch });
        }
    }

    pub(super) fn relaunch(&mut self, id: TabId) {
        let tab = &mut self.team.tabs[&id];
        (tab.down, tab.resting_until) = (None, None);
        self.stop(id);
    }

    pub(super) fn stop(&mut self, id: TabId) {
        let Some(launch) = self.team.tabs[&id].launch.as_mut().filter(|launch| !launch.stopping) else { return };
        launch.stopping = true;
        if launch.held {
            self.order(id, TabAction::Stop);
        }
        self.close_notice(&Subject::Permission(id));
    }

    pub(super) fn order(&mut self, tab: TabId, action: TabAction) {
        if let Some(launch) = self.team.tabs[&tab].launch.as_ref().map(|launch| launch.nonce.clone()) {
            self.start(Effect::Tab { tab, launch, action });
        }
    }

    pub(super) fn settle_launches(&mut self) {
        for id in self.team.tabs.current().keys_where(|tab| tab.wanted != Wanted::Closed) {
            let tab = &self.team.tabs[&id];
            let has_mail = tab.live().is_some() && self.team.queued_for(id).next().is_some();
            let is_finished = tab.wanted == Wanted::Retired && !tab.is_in_a_turn() && !has_mail;
            match (tab.launch.is_some(), tab.down) {
                _ if is_finished => self.close(id),
                (true, _) => self.watch_the_time(id),
                (false, Some(Down::Parked | Down::Stopped)) => {}
                (false, Some(Down::Until(moment))) if !self.is_due(moment) => {}
                (false, Some(Down::AwaitsRoom(moment))) if !self.is_due(moment) || !self.has_room_for(id) => {}
                (false, _) => self.launch(id),
            }
        }
    }

    fn launch(&mut self, id: TabId) {
        let tab = &self.team.tabs[&id];
        let is_preparing = self.team.task_held_by(tab).is_some_and(|task| task.phase() == Some(&Phase::Preparing));
        if is_preparing || self.team.is_cut_off(tab) || !self.team.plan.canonical_ready {
            return;
        }
        let resumes = tab.shell.is_none() && self.team.provider_of(tab).resumes;
        if matches!(tab.memory, Memory::Whole | Memory::Compacted) && !resumes {
            self.team.tabs[&id].session = self.new_session();
            self.team.tabs[&id].memory = Memory::Cleared;
        }
        let nonce = Nonce(self.random_mark());
        let tab = &self.team.tabs[&id];
        let role_text = if tab.shell.is_none() { prompts::role(&self.team, tab) } else { String::new() };
        let is_in_place = self.team.task_held_by(tab).is_some_and(|task| task.in_place.is_some());
        let tab = &mut self.team.tabs[&id];
        let replaces = tab.last_launch.replace(nonce.clone());
        let order = LaunchOrder {
            folder: tab.folder.clone(),
            task: tab.task.clone(),
            session: tab.session.clone(),
            has_past: (tab.memory != Memory::New || tab.delivery.is_some()) && resumes,
            model: tab.model.clone(),
            role_text,
            is_in_place,
            replaces,
        };
        tab.down = None;
        tab.launch = Some(Launch {
            nonce,
            started_at: self.awake,
            folder: tab.folder.clone(),
            held: false,
            pid: None,
            cursor: 0,
            was_ready: false,
            activity: Activity::Starting,
            since: self.awake,
            pulse: Pulse::default(),
            overdue: false,
            halted_at: None,
            question: None,
            has_input: false,
            stopping: false,
        });
        let text = format!("starting {}", tab.provider);
        self.tab_event(id, EventKind::TabLaunched, text);
        self.order(id, TabAction::Launch(order));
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
            (TabAction::Launch(_), Outcome::NoRoom) => self.wait_for_room(id),
            (TabAction::Launch(_), _) => {
                launch.held = true;
                if launch.stopping {
                    self.order(id, TabAction::Stop);
                }
            }
            (TabAction::ReadOutput, Outcome::Output(output)) => self.still_not_ready(id, &output),
            (TabAction::Health { run, .. }, outcome) => self.health_checked(id, *run, &outcome),
            (TabAction::CheckAccess, outcome) => self.access_checked(id, outcome),
            (TabAction::Rebind { .. }, outcome) => self.rebound(id, outcome),
            (TabAction::Probe, outcome) => self.probed(id, &outcome),
            // What came of a delivery or a stop is the provider's to say.
            _ => {}
        }
    }
}
