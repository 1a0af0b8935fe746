//! What has been pushed, what is still to send, and which buttons work.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use super::{
    alerts::{Alert, AlertKind},
    messages::{self, Message},
};
use crate::{api::view::NoticeView, ids::TeamId};

/// The most notices that need the owner, and again the most that do not, with notifications of their own. The rest
/// share a summary.
const SHOWN: usize = 5;
/// After a sound, further ones are left out for this long, unless that notice has closed.
const QUIET: Wait = Wait::seconds(30);
/// The least time between two versions of the summary.
const SUMMARY_PAUSE: Wait = Wait::seconds(30);
/// A word this much older than the topic is still news.
const FRESH_WORD: Wait = Wait::minutes(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phone {
    since: Timestamp,
    /// By the key of its alert.
    pushed: BTreeMap<String, Pushed>,
    summary: Option<Summary>,
    outbox: Vec<Outgoing>,
    /// The messages that the server may have, and that have not been cleared.
    sent: BTreeSet<String>,
    /// The last message that made a sound, and when.
    sounded: Option<(String, Timestamp)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Pushed {
    sequence: String,
    /// The id of the request that any of its buttons makes. So one tap acts at most, even across a crash.
    request: String,
    /// The notice's text at the time.
    text: String,
    messages: Vec<Message>,
    is_word: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Summary {
    sequence: String,
    keys: BTreeSet<String>,
    at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outgoing {
    Publish(Message),
    /// Takes the message with this sequence off the phone.
    Clear(String),
}

/// An answer that the owner has given by a button.
#[derive(Clone, Debug)]
pub struct Tap {
    key: String,
    pub team: TeamId,
    pub notice: String,
    pub choice: String,
    pub request: String,
}

impl Outgoing {
    fn sequence(&self) -> &String {
        match self {
            Self::Publish(Message { sequence, .. }) | Self::Clear(sequence) => sequence,
        }
    }
}

impl Phone {
    pub fn new(now: Timestamp) -> Self {
        Self {
            since: now,
            pushed: BTreeMap::new(),
            summary: None,
            outbox: Vec::new(),
            sent: BTreeSet::new(),
            sounded: None,
        }
    }

    pub fn waiting(&self) -> usize {
        self.outbox.len()
    }

    pub fn has_buttons(&self) -> bool {
        self.pushed.values().flat_map(Pushed::buttons).next().is_some()
    }

    /// Queues what makes the phone show `alerts`. Returns when to call again, if something has been held back.
    /// `random` gives a text that no one can guess.
    pub fn update(
        &mut self,
        alerts: &[Alert],
        now: Timestamp,
        random: &mut dyn FnMut() -> String,
    ) -> Option<Timestamp> {
        let open: BTreeSet<&String> = alerts.iter().map(|alert| &alert.key).collect();
        for (_, gone) in Vec::from_iter(self.pushed.extract_if(.., |key, _| !open.contains(key))) {
            gone.messages.iter().filter(|_| !gone.is_word).for_each(|message| self.clear(&message.sequence));
        }
        let (shown, mut new): (Vec<&Alert>, Vec<&Alert>) =
            alerts.iter().partition(|alert| self.pushed.contains_key(&alert.key));
        let mut counts = [false, true]
            .map(|needs| shown.iter().filter(|alert| !alert.is_word() && alert.needs_owner() == needs).count());
        new.retain(|alert| !alert.is_word() || FRESH_WORD.past(alert.notice.at) >= self.since);
        new.sort_by_key(|alert| (!alert.needs_owner(), alert.order()));
        let mut gathered = Vec::new();
        for alert in new {
            let count = &mut counts[usize::from(alert.needs_owner())];
            if alert.is_word() || *count < SHOWN {
                *count += usize::from(!alert.is_word());
                self.push(alert, None, random);
            } else {
                gathered.push(alert);
            }
        }
        self.summarize(&gathered, now, random)
    }

    fn push(&mut self, alert: &Alert, remark: Option<&str>, random: &mut dyn FnMut() -> String) {
        let sequence = self.pushed.get(&alert.key).map_or_else(&mut *random, |old| old.sequence.clone());
        let mut messages = messages::for_alert(alert, &sequence, remark, random);
        // The summary has made the sound for it.
        if self.summary.as_ref().is_some_and(|summary| summary.keys.contains(&alert.key)) {
            messages.iter_mut().for_each(|message| message.sounds = false);
        }
        messages.iter().for_each(|message| self.publish(message.clone()));
        let pushed =
            Pushed { sequence, request: random(), text: alert.notice.text.clone(), messages, is_word: alert.is_word() };
        self.pushed.insert(alert.key.clone(), pushed);
    }

    fn summarize(
        &mut self,
        alerts: &[&Alert],
        now: Timestamp,
        random: &mut dyn FnMut() -> String,
    ) -> Option<Timestamp> {
        let keys: BTreeSet<String> = alerts.iter().map(|alert| alert.key.clone()).collect();
        let (sequence, known) = match self.summary.clone() {
            None if keys.is_empty() => return None,
            None => (random(), BTreeSet::new()),
            Some(old) if keys.is_empty() => {
                self.clear(&old.sequence);
                self.summary = None;
                return None;
            }
            Some(old) if old.keys == keys => return None,
            Some(old) if is_within(SUMMARY_PAUSE, old.at, now) => return Some(SUMMARY_PAUSE.past(old.at)),
            Some(old) => (old.sequence, old.keys),
        };
        let sounds = alerts.iter().any(|alert| alert.needs_owner() && !known.contains(&alert.key));
        self.publish(messages::summary(alerts, &sequence, sounds));
        self.summary = Some(Summary { sequence, keys, at: now });
        None
    }

    /// Publishing goes before clearing, which can wait when requests are limited.
    fn publish(&mut self, mut message: Message) {
        for old in self.outbox.extract_if(.., |old| *old.sequence() == message.sequence) {
            message.sounds |= matches!(old, Outgoing::Publish(Message { sounds: true, .. }));
        }
        let place = self.outbox.iter().position(|old| matches!(old, Outgoing::Clear(_))).unwrap_or(self.outbox.len());
        self.outbox.insert(place, Outgoing::Publish(message));
    }

    fn clear(&mut self, sequence: &String) {
        self.outbox.retain(|old| old.sequence() != sequence);
        self.sounded.take_if(|(last, _)| last == sequence);
        if self.sent.remove(sequence) {
            self.outbox.push(Outgoing::Clear(sequence.clone()));
        }
    }

    /// The next request for the server. It stays the next until [`Self::delivered`] is called.
    pub fn next(&mut self, now: Timestamp) -> Option<Outgoing> {
        let mut next = self.outbox.first()?.clone();
        if let Outgoing::Publish(message) = &mut next {
            message.sounds &= !self.sounded.as_ref().is_some_and(|(_, at)| is_within(QUIET, *at, now));
            // A word is never cleared.
            if !self.pushed.values().any(|pushed| pushed.is_word && pushed.sequence == message.sequence) {
                self.sent.insert(message.sequence.clone());
            }
        }
        Some(next)
    }

    pub fn delivered(&mut self, outgoing: &Outgoing, now: Timestamp) {
        self.outbox.retain(|old| old.sequence() != outgoing.sequence());
        if let Outgoing::Publish(Message { sequence, sounds: true, .. }) = outgoing {
            self.sounded = Some((sequence.clone(), now));
        }
    }

    /// What a message on the topic for answers means. Anything but a nonce of an open notice means nothing.
    pub fn tap(&mut self, body: &str, alerts: &[Alert], random: &mut dyn FnMut() -> String) -> Option<Tap> {
        let (key, pushed, choice) = self.pushed.iter().find_map(|(key, pushed)| {
            pushed.buttons().find(|(nonce, _)| *nonce == body.trim()).map(|(_, choice)| (key, pushed, choice))
        })?;
        let alert = alerts.iter().find(|alert| alert.key == *key)?;
        let AlertKind::Notice(team) = &alert.kind else { return None };
        if alert.notice.text != pushed.text && NoticeView::choice_depends_on_text(choice) {
            self.push(alert, Some("This had changed since you saw it, so your tap did nothing."), random);
            return None;
        }
        Some(Tap {
            key: key.clone(),
            team: team.clone(),
            notice: alert.notice.id.clone(),
            choice: choice.into(),
            request: pushed.request.clone(),
        })
    }

    /// Spends the buttons of a tap that has been acted on. A notice that is still among `alerts` gets new ones.
    pub fn answered(&mut self, tap: &Tap, refusal: Option<&str>, alerts: &[Alert], random: &mut dyn FnMut() -> String) {
        if let Some(alert) = alerts.iter().find(|alert| alert.key == tap.key) {
            let remark = match refusal {
                Some(why) => format!("Your tap was refused: {why}"),
                None => format!("You answered {}. This stays until its cause is gone.", tap.choice),
            };
            self.push(alert, Some(&remark), random);
        }
    }
}

impl Pushed {
    /// Each nonce with its choice.
    fn buttons(&self) -> impl Iterator<Item = (&str, &str)> {
        let buttons = self.messages.iter().flat_map(|message| &message.buttons);
        buttons.filter_map(|button| Some((button.nonce.as_deref()?, button.choice.as_str())))
    }
}

/// False if the clock has been set back, so that this silences nothing for long.
fn is_within(span: Wait, from: Timestamp, now: Timestamp) -> bool {
    (from..span.past(from)).contains(&now)
}
