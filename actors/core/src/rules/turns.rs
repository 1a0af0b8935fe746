//! What a provider's facts mean. A tab's activity changes here and nowhere else.

use super::{deaths::RESTART, step::Step};
use crate::{
    Caller,
    api::EventKind,
    effect::TabAction,
    ids::{Nonce, SessionId, TabId},
    input::{Fact, TurnEnd},
    prompts::{self, clipped},
    state::{Activity, Author, Choice, Mandate, Memory, MessageKind, Pulse, Record, Role, Subject, Turn},
};

/// Characters of a reply that a turn's record keeps.
const KEPT_REPLY: usize = 70_000;

impl Step {
    pub(super) fn observe(&mut self, id: TabId, nonce: &Nonce, cursor: u64, fact: Fact) {
        let current = self.team.tabs.get(&id).and_then(|tab| tab.launch.as_ref());
        if !current.is_some_and(|launch| launch.nonce == *nonce && cursor > launch.cursor) {
            return;
        }
        let tab = &mut self.team.tabs[&id];
        let Some(launch) = &mut tab.launch else { return };
        launch.cursor = cursor;
        let is_leaving = launch.stopping;
        match fact {
            Fact::Ended { end, output } => self.launch_ended(id, &end, &output),
            Fact::Taken { delivery } => self.confirm(id, &delivery),
            Fact::Process { pid } => launch.pid = Some(pid),
            Fact::SessionChanged { session } => {
                let is_at_start = !launch.was_ready;
                self.session_changed(id, session, is_at_start);
            }
            Fact::Spooled { claim } => self.report_from_spool(&Caller::Launch(nonce.clone()), claim),
            Fact::Torn { kept } => {
                let text = format!(
                    "A line in the journal of {} could not be read, so one fact or report is missing. The line is in {kept}.",
                    tab.name
                );
                self.raise_notice(Subject::Warning(id), text);
                if !is_leaving {
                    self.set_activity(id, Activity::Unknown, EventKind::TabUnknown, "a fact about it is missing");
                }
            }
            Fact::ModelChanged { model } => {
                let text = format!("now uses the model {model}");
                tab.model = Some(model);
                self.tab_event(id, EventKind::ModelChanged, text);
            }
            Fact::Typed => launch.has_input = true,
            Fact::Compacted => tab.memory = Memory::Compacted,
            Fact::Dropped if tab.memory == Memory::New => {}
            Fact::Dropped => tab.memory = Memory::Cleared,
            Fact::ResetsAt(at) => tab.meter.resets_at = Some(at),
            Fact::Used(used) => {
                self.count_use(id, used);
                if used.tokens.is_some_and(|tokens| tokens.output > 0) {
                    self.got_through(id);
                }
            }
            Fact::Folder { path } => tab.folder = path,
            Fact::CommandEnded { run, result } => {
                tab.failures = 0;
                self.command_ended(id, run, result);
            }
            _ if is_leaving => {}
            Fact::CommandStarted { run, command, at } => self.command_started(id, run, command, at),
            Fact::Ready => {
                (launch.was_ready, launch.has_input) = (true, false);
                self.set_activity(id, Activity::Idle, EventKind::TabReady, "ready");
            }
            Fact::TurnStarted => {
                // A turn that no message and no job of its own began was typed.
                let typed_in = (launch.activity == Activity::Idle && tab.delivery.is_none()).then(|| tab.name.clone());
                (launch.halted_at, tab.meter.resets_at, tab.cut_short) = (None, None, false);
                // A program can also wake itself, so only the owner's keys make such a turn the owner's.
                if tab.delivery.is_none() && std::mem::take(&mut launch.has_input) {
                    tab.steering.mandate = Mandate::Owner;
                } else if typed_in.is_some() {
                    tab.steering.mandate = Mandate::None;
                }
                self.drop_suggestion(id);
                self.count_turn(id);
                typed_in.iter().for_each(|name| self.owner_wrote_to(name));
                match self.team.tabs[&id].is_runner() {
                    true => self.set_activity(id, Activity::Working, EventKind::CommandStarted, "began its command"),
                    false => self.set_activity(id, Activity::Working, EventKind::TurnStarted, "began a turn"),
                }
            }
            Fact::Working => {
                launch.has_input = false;
                self.set_activity(id, Activity::Working, EventKind::TurnResumed, "works again");
            }
            Fact::Background => {
                self.set_activity(id, Activity::Background, EventKind::TurnWaiting, "waits for a background job");
            }
            Fact::Waiting { what } => {
                self.needs_a_person(id, Activity::Waiting, EventKind::TabWaiting, &format!("waits for you at {what}"))
            }
            Fact::Asks { question, what } => {
                launch.question = Some(question);
                self.ask_permission(id, &what);
            }
            Fact::Unknown { why } => self.needs_a_person(
                id,
                Activity::Unknown,
                EventKind::TabUnknown,
                &format!("is in an unknown state: {why}"),
            ),
            Fact::TurnEnded { end, reply } => self.turn_ended(id, end, reply),
        }
    }

    fn session_changed(&mut self, id: TabId, session: SessionId, is_at_start: bool) {
        let tab = &mut self.team.tabs[&id];
        let (former, memory) = (std::mem::replace(&mut tab.session, session), tab.memory);
        if memory == Memory::New {
            return;
        }
        tab.memory = Memory::Cleared;
        if is_at_start && memory != Memory::Cleared {
            let text = format!(
                "The conversation {former} of {} could not be restored. It goes on in a new one, and is told where its work stands.",
                tab.name
            );
            self.raise_notice(Subject::Warning(id), text);
        }
        self.tab_event(id, EventKind::SessionChanged, format!("began a new conversation after {former}"));
    }

    pub(super) fn set_activity(&mut self, id: TabId, activity: Activity, kind: EventKind, text: &str) {
        if let Some(launch) = &mut self.team.tabs[&id].launch {
            (launch.activity, launch.since, launch.overdue) = (activity, self.awake, false);
            launch.pulse = Pulse::default();
        }
        if activity != Activity::Waiting {
            self.close_notice(&Subject::Permission(id));
        }
        if !matches!(activity, Activity::Waiting | Activity::Unknown) {
            self.close_notice(&Subject::Attention(id));
        }
        self.tab_event(id, kind, text);
    }

    fn needs_a_person(&mut self, id: TabId, activity: Activity, kind: EventKind, what: &str) {
        self.set_activity(id, activity, kind, what);
        self.call_owner(id, what);
    }

    fn ask_permission(&mut self, id: TabId, what: &str) {
        let what = format!("asks for permission:\n{}", prompts::set_off(&clipped(what, 2000)));
        self.set_activity(id, Activity::Waiting, EventKind::TabWaiting, &what);
        // Each question has a notice of its own, so that no answer can go to another than the one that was read.
        self.close_notice(&Subject::Permission(id));
        let text = format!(
            "{} {what}\nAnswer with `nightcrew notice answer {} allow`, or deny.",
            self.team.tabs[&id].name,
            self.next_notice_name()
        );
        self.raise_notice(Subject::Permission(id), text);
    }

    pub(super) fn permit(&mut self, id: TabId, choice: Choice) {
        if let Some(question) = self.team.tabs[&id].launch.as_mut().and_then(|launch| launch.question.take()) {
            self.tab_event(id, EventKind::PermissionAnswered, format!("the owner answers {choice}"));
            self.order(id, TabAction::Permit { question, allows: choice == Choice::Allow });
        }
    }

    /// No one can help a Curator, since its terminal takes no keys.
    pub(super) fn call_owner(&mut self, id: TabId, what: &str) {
        match self.team.tabs[&id].role {
            Role::Curator => self.fail_round(&format!("the Curator {what}")),
            Role::Advisor => self.fail_suggestion(&format!("the advisor {what}")),
            _ => self.raise_notice(Subject::Attention(id), prompts::attention(&self.team, &self.team.tabs[&id], what)),
        }
    }

    fn turn_ended(&mut self, id: TabId, end: TurnEnd, reply: String) {
        let reading = if end == TurnEnd::Completed { self.read_reply(id, &reply) } else { None };
        let was_overdue = self.team.tabs[&id].live().is_some_and(|launch| launch.overdue);
        self.set_activity(id, Activity::Idle, EventKind::TurnEnded, &format!("turn {end}"));
        self.watch_turn(id);
        if self.team.tabs[&id].is_runner() {
            return self.command_task_ended(id, end, was_overdue, &reply);
        }
        let tab = &mut self.team.tabs[&id];
        let was_halted = tab.launch.as_mut().and_then(|launch| launch.halted_at.take()).is_some();
        // Such a turn is no failure. It goes on later, and whoever asked for it is answered then.
        let is_put_off = end == TurnEnd::Limited || (was_halted && end == TurnEnd::Interrupted);
        let was_a_round = matches!(tab.steering.mandate, Mandate::Round(_))
            && tab.unfinished.iter().all(|message| message.kind == MessageKind::Round);
        let asked_by = tab.asked_by.take_if(|_| !is_put_off);
        tab.cut_short |= is_put_off;
        match end {
            TurnEnd::Completed => {
                (tab.failures, tab.unfinished) = (0, Vec::new());
                self.got_through(id);
                self.doubt_budget(id);
            }
            TurnEnd::Failed => {
                tab.failures += 1;
                tab.resting_until = Some(RESTART.after(tab.failures).after(self.awake));
            }
            TurnEnd::Limited => self.hit_limit(id, &reply),
            TurnEnd::Interrupted => {}
        }
        self.steer_after_turn(id, end, is_put_off);
        if end == TurnEnd::Completed {
            self.want_suggestion(id, &reply);
        }
        let tab = &self.team.tabs[&id];
        let at_work = self.team.task_held_by(tab).filter(|task| task.is_being_worked());
        match (end, at_work.map(|task| task.spec.id.clone())) {
            _ if tab.role == Role::Curator => self.curator_turn_ended(id, end, &reply),
            _ if tab.role == Role::Advisor => self.advisor_turn_ended(end, &reply),
            _ if is_put_off => {}
            (TurnEnd::Interrupted, _)
                if tab.role == Role::Challenger
                    && !self.team.plan.state.has_ended()
                    && self.team.plan.pair.as_ref().is_some_and(|pair| pair.leg == crate::state::Leg::Executing) =>
            {
                self.raise_notice(
                    Subject::Attention(id),
                    prompts::attention(&self.team, tab, "was interrupted in its plan, and waits for your next word"),
                );
            }
            (TurnEnd::Interrupted, Some(_)) => {
                let what = "was interrupted in its task, and waits for your next word";
                self.raise_notice(Subject::Attention(id), prompts::attention(&self.team, tab, what));
            }
            (_, Some(task)) => match reading {
                Some(reading) => self.act_on_reply(&task, id, reading, &reply),
                None => self.weigh_turn(&task, id, end, &reply),
            },
            // The next round is its retry, if there is one.
            (TurnEnd::Failed, None) if was_a_round => self.team.tabs[&id].unfinished.clear(),
            (TurnEnd::Failed, None) if !tab.role.takes_tasks() => self.manager_turn_failed(id, &reply),
            (_, None) => self.pass_on_reply(id, asked_by, &reply),
        }
        if end == TurnEnd::Completed {
            self.close_notice(&Subject::Parked(id));
        }
        self.records
            .push(Record::Turn { tab: id, turn: Turn { at: self.now, end, reply: clipped(&reply, KEPT_REPLY) } });
    }

    /// An answer goes up, to the owner or from a Worker. One that went down would start an endless exchange.
    fn pass_on_reply(&mut self, id: TabId, asked_by: Option<Author>, reply: &str) {
        let tab = &self.team.tabs[&id];
        let asker =
            asked_by.filter(|asker| *asker == Author::Owner || tab.role.takes_tasks() || tab.role == Role::Challenger);
        if let Some(asker) = asker.filter(|_| !reply.trim().is_empty()) {
            self.tell_author(
                &asker,
                Author::Tab(tab.name.clone()),
                MessageKind::Answer,
                tab.task.clone(),
                reply.to_owned(),
            );
        }
    }

    fn manager_turn_failed(&mut self, id: TabId, reply: &str) {
        let tab = &mut self.team.tabs[&id];
        if tab.failures <= self.team.charter.settings.retries.restart {
            tab.cut_short = true;
        } else {
            let text =
                format!("{} failed {} turns in a row, the last with: {}", tab.name, tab.failures, clipped(reply, 1200));
            self.raise_notice(Subject::Parked(id), text);
        }
    }
}
