//! Writing messages. Each is stored under its true author before anyone is answered.

use super::{Answer, authority::Caller, json, step::Step};
use crate::{
    api::{Code, EventKind, Refusal, view::SentView},
    ids::{MessageId, TabId, TaskId},
    limits,
    prompts::clipped,
    state::{Author, Down, InboxEntry, Message, MessageKind, Record, Role, Seat},
};

impl Step {
    pub(super) fn send(&mut self, caller: &Caller, to: &str, text: String) -> Result<Answer, Refusal> {
        limits::require_text("message", &text, "`nightcrew send TAB TEXT`")?;
        let from = caller.author(&self.team)?;
        let sender = caller.tab(&self.team)?;
        let task = sender.and_then(|tab| tab.task.clone());
        let leader = self.team.workflow().leader.to_string();
        let to_seat = to.eq_ignore_ascii_case("orchestrator") || to.eq_ignore_ascii_case(&leader);
        let to = if to_seat { &leader } else { to };
        let has_no_agent_parent = self.team.leader().is_none()
            || sender.and_then(|tab| self.team.task_held_by(tab)).is_some_and(|task| self.team.is_ruled(task))
            || sender.and_then(|tab| tab.duty.as_ref()).is_some_and(|duty| duty.parent == Author::Owner);
        let to_owner = to.eq_ignore_ascii_case("owner") || (to_seat && has_no_agent_parent);
        let tab = if to_owner { None } else { Some(self.team.open_agent_named(to)?) };
        let reaches_seat = to_seat || (to_owner && has_no_agent_parent);
        if sender.is_some_and(|tab| tab.role.takes_tasks()) && !reaches_seat {
            let reason = "A Worker writes only to its Orchestrator.";
            return Err(Code::NotManager.because(reason, "Use `nightcrew send orchestrator TEXT`."));
        }
        if sender.is_some_and(|tab| tab.role == Role::Shell) && !reaches_seat && !to_owner {
            let reason = "A shell writes only to the Orchestrator or the owner.";
            return Err(Code::NotManager.because(reason, "Use `nightcrew send orchestrator TEXT`."));
        }
        if tab.is_some_and(|tab| tab.role == Role::Curator) && sender.is_none_or(|tab| tab.role != Role::Orchestrator) {
            return Err(read_only_curator());
        }
        if tab.zip(sender).is_some_and(|(tab, sender)| tab.id == sender.id) {
            return Err(Code::BadRequest.because("That is your own tab.", "See the others with `nightcrew status`."));
        }
        if tab.is_some_and(|tab| tab.role == Role::Advisor) {
            return Err(Code::ReadOnlyTab.because(
                "The advisor takes messages only from the host.",
                "See what it suggests with `nightcrew next show TAB`.",
            ));
        }
        let written_to = tab.map(|tab| tab.name.clone()).or(to_seat.then(|| to.to_lowercase()));
        let written_to = written_to.filter(|_| from == Author::Owner);
        let sent = match tab {
            None => SentView {
                id: self.tell_owner(from, MessageKind::Message, task, text),
                to: "owner".into(),
                state: "delivered".into(),
                is_lost: false,
            },
            Some(tab) if tab.transfer().is_some() => return Err(super::transfer::unsettled(tab)),
            Some(tab) if self.team.queued_for(tab.id).count() >= limits::QUEUE => {
                let reason = format!("{} messages are waiting for {} already.", limits::QUEUE, tab.name);
                return Err(Code::QueueFull.because(reason, format!("See why with `nightcrew tab read {}`.", tab.name)));
            }
            Some(tab) => {
                let (id, to, is_lost) = (tab.id, tab.name.clone(), tab.down == Some(Down::Parked));
                self.team.tabs[&id].down.take_if(|down| *down == Down::Stopped);
                SentView {
                    id: self.queue(from, id, MessageKind::Message, task, text).0,
                    to,
                    is_lost,
                    state: "queued".into(),
                }
            }
        };
        written_to.iter().for_each(|name| self.owner_wrote_to(name));
        Ok(Answer::Value(json(sent)))
    }

    pub(super) fn queue(
        &mut self,
        from: Author,
        to: TabId,
        kind: MessageKind,
        task: Option<TaskId>,
        text: String,
    ) -> MessageId {
        let id = MessageId(self.number());
        self.tab_event(to, EventKind::MessageQueued, format!("{kind} {id} from {from} is queued"));
        self.team.queue.insert(id, Message { id, at: self.now, from, to, kind, task, text });
        id
    }

    /// To the Orchestrator, or to the inbox where the owner has that seat. The rules read no messages: they go by the
    /// state, and pass on what is more than a step of it.
    pub(super) fn tell_seat(&mut self, from: Author, kind: MessageKind, task: Option<TaskId>, text: String) {
        if task.as_ref().map_or(self.team.seat() == Seat::Rules, |id| self.team.is_ruled(&self.team.tasks[id])) {
            if matches!(kind, MessageKind::Answer | MessageKind::WorkerLost | MessageKind::Checklist) {
                self.tell_owner(from, kind, task, text);
            }
            return;
        }
        match self.team.leader().map(|tab| tab.id) {
            Some(tab) => drop(self.queue(from, tab, kind, task, text)),
            None => drop(self.tell_owner(from, kind, task, text)),
        }
    }

    pub(super) fn tell_owner(&mut self, from: Author, kind: MessageKind, task: Option<TaskId>, text: String) -> u64 {
        let (id, team) = (self.number(), self.team.charter.name.clone());
        self.event(EventKind::InboxMessage, format!("{kind} from {from}: {text}"));
        self.records.push(Record::Inbox(InboxEntry {
            id,
            at: self.now,
            team,
            from: from.to_string(),
            kind,
            task,
            text,
        }));
        id
    }

    /// To whoever wrote something, if they are still there to be told. Returns the message if it had to be queued.
    pub(super) fn tell_author(
        &mut self,
        author: &Author,
        from: Author,
        kind: MessageKind,
        task: Option<TaskId>,
        text: String,
    ) -> Option<MessageId> {
        match author {
            Author::Host | Author::Cron(_) => None,
            Author::Owner => {
                self.tell_owner(from, kind, task, text);
                None
            }
            Author::Tab(name) => self
                .team
                .open_agent_named(name)
                .map(|tab| tab.id)
                .ok()
                .map(|tab| self.queue(from, tab, kind, task, text)),
        }
    }

    /// Empties a closed tab's queue. What was meant for the Orchestrator goes to its successor, the owner.
    pub(super) fn return_messages(&mut self, tab: TabId) {
        let (name, role) = (self.team.tabs[&tab].name.clone(), self.team.tabs[&tab].role);
        for id in self.team.queue.keys_where(|message| message.to == tab) {
            let Some(message) = self.team.queue.remove(&id) else { continue };
            self.tab_event(
                tab,
                EventKind::MessageUndelivered,
                format!("{} {id} from {} was not delivered", message.kind, message.from),
            );
            if role == Role::Orchestrator {
                self.tell_owner(message.from, message.kind, message.task, message.text);
            } else if message.kind == MessageKind::Message {
                let text =
                    format!("{name} was closed before it confirmed your message:\n{}", clipped(&message.text, 2000));
                self.tell_author(&message.from, Author::Host, MessageKind::Undelivered, message.task, text);
            }
        }
    }
}

pub(super) fn read_only_curator() -> Refusal {
    Code::ReadOnlyTab.because(
        "The Curator takes messages only from the host and from an agent Orchestrator.",
        "Watch it with `nightcrew tab watch curator`, or use `nightcrew send orchestrator TEXT`.",
    )
}
