//! Getting queued messages to an agent: together, in order, one delivery at a time, and only on its provider's word
//! that it can take one.

use super::step::Step;
use crate::{
    api::EventKind,
    effect::{Effect, TabAction},
    ids::{DeliveryId, MessageId, Nonce, TabId},
    limits, prompts,
    state::{Acknowledgement, Activity, Author, Delivery, Memory, Message, MessageKind, Phase, Record, Role, Tab},
};

/// How many messages of cut-off turns are shown again, and how many characters of each.
const UNFINISHED: usize = 50;
const UNFINISHED_TEXT: usize = 16_000;

impl Step {
    pub(super) fn end_rests(&mut self) {
        for id in self.team.tabs.current().keys_where(|tab| tab.live().is_some() && tab.shell.is_none()) {
            if self.team.tabs[&id].resting_until.is_some_and(|moment| self.is_due(moment)) {
                self.team.tabs[&id].resting_until = None;
            }
        }
    }

    pub(super) fn settle_deliveries(&mut self) {
        for id in self
            .team
            .tabs
            .current()
            .keys_where(|tab| tab.live().is_some() && tab.shell.is_none() && tab.resting_until.is_none())
        {
            self.drive(id);
            if let Some(launch) = self.open_for_a_turn(&self.team.tabs[&id])
                && !self.team.spending.is_spent
                && !self.holds_back_a_rerun(id)
                && self.passes_limit(id)
            {
                self.deliver(id, launch);
            }
        }
    }

    fn open_for_a_turn(&self, tab: &Tab) -> Option<Nonce> {
        let launch = tab.live()?;
        let listens = matches!(launch.activity, Activity::Idle | Activity::Background);
        let is_sent = tab.delivery.as_ref().is_some_and(|delivery| delivery.sent_to == launch.nonce);
        let attempt = self.team.task_held_by(tab).and_then(|task| task.attempt.as_ref());
        (listens
            && !is_sent
            && tab.transfer().is_none()
            && !attempt.is_some_and(|attempt| attempt.watch.is_due)
            && self.has_a_turn_due(tab)
            && !self.is_sending(tab))
        .then(|| launch.nonce.clone())
    }

    /// The last delivery's effect may yet run again, and a holder only knows a repeat of its newest.
    pub(super) fn is_sending(&self, tab: &Tab) -> bool {
        self.team.has_effect(
            |effect| matches!(effect, Effect::Tab { tab: to, action: TabAction::Deliver { .. }, .. } if *to == tab.id),
        )
    }

    /// Idle, with no turn coming.
    pub(super) fn has_nothing_to_do(&self, tab: &Tab) -> bool {
        tab.activity() == Some(Activity::Idle)
            && tab.delivery.is_none()
            && tab.resting_until.is_none()
            && !self.has_a_turn_due(tab)
    }

    pub(super) fn is_at_work(&self, tab: &Tab) -> bool {
        self.team.task_held_by(tab).is_some_and(|task| task.is_being_worked())
    }

    /// A Worker waits while its gates run. A bounced one also waits until `max_workers` has room for it again.
    pub(super) fn has_a_turn_due(&self, tab: &Tab) -> bool {
        let is_owed_one = tab.cut_short && (tab.is_manager() || self.is_at_work(tab) || tab.asked_by.is_some());
        let busy = || {
            self.team.open_tabs().filter(|other| {
                other.id != tab.id && other.role == Role::Worker && other.is_in_a_turn() && self.is_at_work(other)
            })
        };
        (is_owed_one || self.team.queued_for(tab.id).next().is_some())
            && match self.team.task_held_by(tab).and_then(|task| task.phase()) {
                Some(Phase::Checking(_)) => false,
                Some(Phase::Working(_)) if tab.role == Role::Worker => {
                    busy().count() < self.team.charter.settings.max_workers
                }
                _ => true,
            }
    }

    fn deliver(&mut self, id: TabId, launch: Nonce) {
        if self.team.queued_for(id).next().is_none() {
            let tab = &self.team.tabs[&id];
            self.queue(Author::Host, id, MessageKind::Resume, tab.task.clone(), prompts::resume(&self.team, tab));
        }
        // A delivery that outlived its launch keeps its id, by which the provider can tell that it has it already.
        let delivery = match self.team.tabs[&id].delivery.clone() {
            Some(unconfirmed) => Delivery { sent_to: launch.clone(), ..unconfirmed },
            None => {
                Delivery { id: DeliveryId(self.random_mark()), messages: self.next_batch(id), sent_to: launch.clone() }
            }
        };
        let messages: Vec<&Message> = delivery.messages.iter().map(|id| &self.team.queue[id]).collect();
        let text = prompts::delivery(&self.team, &self.team.tabs[&id], &delivery.id, &messages);
        let briefed =
            messages.iter().find(|message| message.kind == MessageKind::Brief).and_then(|brief| brief.task.clone());
        let authors: Vec<_> = messages.iter().map(|message| (message.from.clone(), message.kind)).collect();
        self.give_mandate(id, &authors);
        self.drop_suggestion(id);
        if let Some(task) = briefed {
            self.acknowledge(&task, Acknowledgement::Awaited { since: Some(self.awake) });
        }
        self.start(Effect::Tab { tab: id, launch, action: TabAction::Deliver { id: delivery.id.clone(), text } });
        self.team.tabs[&id].delivery = Some(delivery);
    }

    fn next_batch(&self, tab: TabId) -> Vec<MessageId> {
        let mut bytes = 0;
        let fitting = self.team.queued_for(tab).enumerate().take_while(|(index, message)| {
            bytes += message.text.len();
            *index == 0 || bytes <= limits::DELIVERY
        });
        fitting.map(|(_, message)| message.id).collect()
    }

    pub(super) fn confirm(&mut self, id: TabId, taken: &DeliveryId) {
        let tab = &mut self.team.tabs[&id];
        let Some(delivery) = tab.delivery.take_if(|delivery| delivery.id == *taken) else { return };
        tab.memory = Memory::Whole;
        for message in delivery.messages {
            let Some(message) = self.team.queue.remove(&message) else { continue };
            self.tab_event(
                id,
                EventKind::MessageDelivered,
                format!("{} {} from {} is delivered", message.kind, message.id, message.from),
            );
            match (message.kind, &message.task) {
                // A Worker on its way out can still confirm the brief of a task that has gone to another.
                (MessageKind::Brief, Some(task))
                    if self.team.task_held_by(&self.team.tabs[&id]).is_some_and(|held| held.spec.id == *task) =>
                {
                    self.acknowledge(task, Acknowledgement::Given)
                }
                (MessageKind::Message, _) => self.team.tabs[&id].asked_by = Some(message.from.clone()),
                _ => {}
            }
            let is_made_anew = matches!(
                message.kind,
                MessageKind::Brief | MessageKind::Resume | MessageKind::Reminder | MessageKind::Cron
            );
            if !is_made_anew && !self.team.provider_of(&self.team.tabs[&id]).keeps_books() {
                let unfinished = &mut self.team.tabs[&id].unfinished;
                unfinished.push(Message { text: prompts::clipped(&message.text, UNFINISHED_TEXT), ..message.clone() });
                unfinished.drain(..unfinished.len().saturating_sub(UNFINISHED));
            }
            self.records.push(Record::Delivered(message));
        }
    }
}
