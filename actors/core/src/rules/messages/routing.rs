//! Queueing a message for a tab, the Orchestrator's seat, the owner or an earlier author.

use super::KEY;
use crate::{
    api::EventKind,
    ids::{MessageId, TabId, TaskId},
    rules::step::Step,
    state::{Author, InboxEntry, Message, MessageKind, Occasion, Record, Role, Seat},
    text::clipped,
};

pub fn queue(
    step: &mut Step,
    from: Author,
    to: TabId,
    kind: MessageKind,
    task: Option<TaskId>,
    text: String,
) -> MessageId {
    let id = MessageId(step.next_number());
    step.tab_event(to, EventKind::MessageQueued, format!("{kind} {id} from {from} is queued"));
    step.team.queue_mut(KEY).insert(id, Message { id, at: step.now, from, to, kind, task, text, occasion: None });
    id
}

/// Says why a message was written, if it was queued. See `Team::is_moot`.
pub fn note_occasion(step: &mut Step, id: Option<MessageId>, occasion: Occasion) {
    id.into_iter().for_each(|id| step.team.queue_mut(KEY)[&id].occasion = Some(occasion.clone()));
}

pub fn reword(step: &mut Step, id: MessageId, text: String) {
    step.team.queue_mut(KEY)[&id].text = text;
}

/// Takes a message out of the queue, because it was delivered or is no longer needed.
pub fn dequeue(step: &mut Step, id: MessageId) -> Option<Message> {
    step.team.queue_mut(KEY).remove(&id)
}

/// Writes to the Orchestrator, or to the owner's inbox if the owner has that seat. The rules Orchestrator reads the
/// state and not messages, so under it only what a person should read goes on, to the owner.
pub fn tell_seat(step: &mut Step, from: Author, kind: MessageKind, task: Option<TaskId>, text: String) {
    route_to_seat(step, from, kind, task, text);
}

/// Like [`tell_seat`], for a message of the host's that holds only as long as its occasion.
pub fn tell_seat_while(step: &mut Step, occasion: Occasion, kind: MessageKind, task: Option<TaskId>, text: String) {
    let id = route_to_seat(step, Author::Host, kind, task, text);
    note_occasion(step, id, occasion);
}

fn route_to_seat(
    step: &mut Step,
    from: Author,
    kind: MessageKind,
    task: Option<TaskId>,
    text: String,
) -> Option<MessageId> {
    let about = task.as_ref().and_then(|id| step.team.tasks.get(id));
    if about.map_or(step.team.seat() == Seat::Rules, |task| step.team.is_run_by_rules(task)) {
        if matches!(kind, MessageKind::Answer | MessageKind::WorkerLost | MessageKind::Checklist) {
            tell_owner(step, from, kind, task, text);
        }
        return None;
    }
    match step.team.leader().map(|tab| tab.id) {
        Some(tab) => Some(queue(step, from, tab, kind, task, text)),
        None => {
            tell_owner(step, from, kind, task, text);
            None
        }
    }
}

pub fn tell_owner(step: &mut Step, from: Author, kind: MessageKind, task: Option<TaskId>, text: String) -> u64 {
    let (id, team, text) = (step.next_number(), step.team.config.name.clone(), step.redacted(&text));
    step.event(EventKind::InboxMessage, format!("{kind} from {from}: {text}"));
    step.record(Record::Inbox(InboxEntry { id, at: step.now, team, from: from.to_string(), kind, task, text }));
    id
}

/// Writes to the author of something earlier, unless its tab has closed. Returns the id if the message was queued.
pub fn tell_author(
    step: &mut Step,
    author: &Author,
    from: Author,
    kind: MessageKind,
    task: Option<TaskId>,
    text: String,
) -> Option<MessageId> {
    match author {
        Author::Host | Author::Cron(_) => None,
        Author::Owner => {
            tell_owner(step, from, kind, task, text);
            None
        }
        Author::Tab(name) => {
            step.team.open_agent_named(name).map(|tab| tab.id).ok().map(|tab| queue(step, from, tab, kind, task, text))
        }
    }
}

/// Empties a closed tab's queue, and tells the senders. The Orchestrator's messages go to the owner, who inherits its
/// seat.
pub fn return_undelivered(step: &mut Step, tab: TabId) {
    let (name, role) = (step.team.tabs[&tab].name.clone(), step.team.tabs[&tab].role);
    for id in step.team.queue.keys_where(|message| message.to == tab) {
        let Some(message) = step.team.queue_mut(KEY).remove(&id) else { continue };
        step.tab_event(
            tab,
            EventKind::MessageUndelivered,
            format!("{} {id} from {} was not delivered", message.kind, message.from),
        );
        if role == Role::Orchestrator {
            tell_owner(step, message.from, message.kind, message.task, message.text);
        } else if matches!(message.kind, MessageKind::Message | MessageKind::Decision) {
            let text = format!("{name} was closed before it confirmed your message:\n{}", clipped(&message.text, 2000));
            tell_author(step, &message.from, Author::Host, MessageKind::Undelivered, message.task, text);
        }
    }
}
