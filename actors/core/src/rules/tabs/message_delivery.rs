//! Delivering queued messages to an agent: only when it listens, batched, in order, and queued until the provider
//! confirms them.

use super::{KEY, turn_due::has_a_turn_due};
use crate::{
    api::EventKind,
    ids::{DeliveryId, MessageId, Nonce, TabId},
    limits, prompts,
    rules::{
        messages,
        step::{Signal, Step},
    },
    state::{Activity, Author, Delivery, Effect, Memory, Message, MessageKind, Record, Tab, TabAction},
    text::clipped,
};

/// How many messages of cut-off turns are shown again, and how many characters of each.
const UNFINISHED: usize = 50;
const UNFINISHED_TEXT: usize = 16_000;
/// How many of the owner's messages a new conversation is shown.
const OWNERS_WORDS: usize = 10;

/// Returns the tab's launch if it has a turn due and is able to take it now.
pub fn ready_for_delivery(step: &Step, tab: &Tab) -> Option<Nonce> {
    let launch = tab.live()?;
    let listens = matches!(launch.activity, Activity::Idle | Activity::Background);
    let attempt = step.team.task_held_by(tab).and_then(|task| task.attempt.as_ref());
    (listens
        && !tab.has_sent_delivery()
        && tab.transfer().is_none()
        && !attempt.is_some_and(|attempt| attempt.watch.is_due)
        && has_a_turn_due(step, tab)
        && !is_sending(step, tab))
    .then(|| launch.nonce.clone())
}

/// Whether the last delivery's effect is still pending. It may run again, and a holder recognises a repeat only of its
/// newest delivery.
pub fn is_sending(step: &Step, tab: &Tab) -> bool {
    step.team.has_effect(
        |effect| matches!(effect, Effect::Tab { tab: to, action: TabAction::Deliver { .. }, .. } if *to == tab.id),
    )
}

/// Sends the tab's queue as one turn, and returns the messages that it holds.
pub fn deliver(step: &mut Step, id: TabId, launch: Nonce) -> Vec<Message> {
    if step.team.queued_for(id).next().is_none() {
        let tab = &step.team.tabs[&id];
        messages::queue(
            step,
            Author::Host,
            id,
            MessageKind::Resume,
            tab.task.clone(),
            prompts::resume(&step.team, tab),
        );
    }

    // A delivery that outlived its launch keeps its id, so that the provider can recognise one that it already has.
    let delivery = match step.team.tabs[&id].delivery.clone() {
        Some(unconfirmed) => Delivery { sent_to: launch.clone(), ..unconfirmed },
        None => Delivery {
            id: DeliveryId(step.random_mark()),
            messages: next_batch(step, id),
            untold: step.team.tabs[&id].untold.len(),
            sent_to: launch.clone(),
        },
    };
    let messages: Vec<&Message> = delivery.messages.iter().map(|id| &step.team.queue[id]).collect();
    let text = prompts::delivery(&step.team, &step.team.tabs[&id], &delivery, &messages);
    let as_user =
        step.team.tabs[&id].memory == Memory::New || messages.iter().any(|message| message.from == Author::Owner);
    let sent: Vec<Message> = messages.into_iter().cloned().collect();
    if let Some(newest) = sent.iter().rfind(|message| message.kind == MessageKind::Message) {
        step.team.tabs_mut(KEY)[&id].last_sent = Some(newest.id);
    }
    step.start_effect(Effect::Tab {
        tab: id,
        launch,
        action: TabAction::Deliver { id: delivery.id.clone(), text, as_user },
    });
    step.team.tabs_mut(KEY)[&id].delivery = Some(delivery);
    sent
}

/// Tells the agent with its next turn, whenever that is.
pub fn tell_later(step: &mut Step, id: TabId, text: String) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    tab.untold.push(text);
    if tab.untold.len() > UNFINISHED {
        tab.untold.remove(0);
        tab.delivery.iter_mut().for_each(|delivery| delivery.untold = delivery.untold.saturating_sub(1));
    }
}

/// Drops a queued message, unless the tab's present launch may have it already.
pub fn withdraw(step: &mut Step, id: MessageId) {
    let Message { to, kind, from, .. } = step.team.queue[&id].clone();
    let tab = &step.team.tabs[&to];
    if let Some(delivery) = tab.delivery.as_ref().filter(|delivery| delivery.messages.contains(&id)) {
        // Only once the next launch is idle is it known that the last one has not taken the message.
        if !tab.live().is_some_and(|launch| launch.nonce != delivery.sent_to && launch.activity == Activity::Idle) {
            return;
        }
        let delivery = &mut step.team.tabs_mut(KEY)[&to].delivery;
        delivery.iter_mut().for_each(|delivery| delivery.messages.retain(|other| *other != id));
        delivery.take_if(|delivery| delivery.messages.is_empty());
    }
    messages::dequeue(step, id);
    step.tab_event(
        to,
        EventKind::MessageDropped,
        format!("{kind} {id} from {from} is dropped, since it no longer holds"),
    );
}

fn next_batch(step: &Step, tab: TabId) -> Vec<MessageId> {
    let mut bytes = 0;
    let fitting = step.team.queued_for(tab).enumerate().take_while(|(index, message)| {
        bytes += message.text.len();
        *index == 0 || bytes <= limits::DELIVERY
    });
    fitting.map(|(_, message)| message.id).collect()
}

pub(super) fn confirm_delivery(step: &mut Step, id: TabId, taken: &DeliveryId) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    let Some(delivery) = tab.delivery.take_if(|delivery| delivery.id == *taken) else { return };
    tab.memory = Memory::Whole;
    tab.untold.drain(..delivery.untold.min(tab.untold.len()));
    for message in delivery.messages {
        let Some(message) = messages::dequeue(step, message) else { continue };
        step.tab_event(
            id,
            EventKind::MessageDelivered,
            format!("{} {} from {} is delivered", message.kind, message.id, message.from),
        );
        match (message.kind, &message.task) {
            // A closing Worker can still confirm the brief of a task that has gone to another Worker.
            (MessageKind::Brief, Some(task))
                if step.team.task_held_by(&step.team.tabs[&id]).is_some_and(|held| held.spec.id == *task) =>
            {
                step.signal(Signal::BriefTaken(task.clone()))
            }
            (MessageKind::Message, _) => step.team.tabs_mut(KEY)[&id].asked_by = Some(message.from.clone()),
            // A Worker without a task goes on with its parent's request once the owner has answered it.
            (MessageKind::Decision | MessageKind::Go, _) if let Some(work) = &step.team.tabs[&id].taskless => {
                step.team.tabs_mut(KEY)[&id].asked_by = Some(work.parent.clone())
            }
            _ => {}
        }
        let is_made_anew = matches!(
            message.kind,
            MessageKind::Brief | MessageKind::Resume | MessageKind::Reminder | MessageKind::Cron
        );
        let tab = &step.team.tabs[&id];
        let may_be_forgotten =
            !step.team.provider_of(tab).keeps_own_history() || !step.team.fallbacks_for(tab).is_empty();
        if message.from == Author::Owner
            && !step.team.fallbacks_for(tab).is_empty()
            && matches!(message.kind, MessageKind::Message | MessageKind::Decision)
        {
            let words = &mut step.team.tabs_mut(KEY)[&id].owners_words;
            words.push(Message { text: clipped(&message.text, UNFINISHED_TEXT), ..message.clone() });
            words.drain(..words.len().saturating_sub(OWNERS_WORDS));
        }
        if !is_made_anew && may_be_forgotten {
            let unfinished = &mut step.team.tabs_mut(KEY)[&id].unfinished;
            unfinished.push(Message { text: clipped(&message.text, UNFINISHED_TEXT), ..message.clone() });
            unfinished.drain(..unfinished.len().saturating_sub(UNFINISHED));
        }
        step.record(Record::Delivered(message));
    }
}
