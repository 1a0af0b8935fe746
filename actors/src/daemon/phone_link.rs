//! The daemon's link to one ntfy topic: the phone's state with its file, the connection, and their failures.

use std::{fs, io::Write, path::PathBuf, sync::Arc, time::Duration};

use jiff::Timestamp;
use nightcrew_core::{api::view::PhoneView, phone::Phone, state::Environment};
use nightcrew_workers::home::Home;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use crate::{
    blocking::off_thread,
    ntfy::{Client, Failure, Heard, Settings, Trouble},
};

/// ntfy sends a line every 45 seconds. A subscription that is silent for this long has died.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);

pub(super) struct PhoneLink {
    pub phone: Phone,
    pub settings: Settings,
    owners_file: PathBuf,
    pub environment: Arc<Environment>,
    file: PathBuf,
    saved: Option<Phone>,
    client: Option<Client>,
    subscription: Option<Subscription>,
    sending: Option<Trouble>,
    listening: Option<Trouble>,
}

struct Subscription {
    lines: mpsc::Receiver<Heard>,
    last_heard: Instant,
    lines_heard: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    /// For a daemon that can read no Team.
    pub owners_file: PathBuf,
    topic: String,
    phone: Phone,
}

impl Saved {
    /// Without this file, what is open is pushed anew, and the old buttons do nothing.
    pub fn read(home: &Home) -> Option<Self> {
        serde_json::from_slice(&fs::read(home.phone()).ok()?).ok()
    }
}

impl PhoneLink {
    pub fn open(home: &Home, settings: Settings, owners_file: PathBuf) -> Self {
        let saved =
            Saved::read(home).filter(|saved| saved.topic == settings.topic.to_string()).map(|saved| saved.phone);
        Self {
            phone: saved.clone().unwrap_or_else(|| Phone::new(Timestamp::now())),
            settings,
            owners_file,
            environment: Arc::default(),
            file: home.phone(),
            saved,
            client: None,
            subscription: None,
            sending: None,
            listening: None,
        }
    }

    /// A full disk must not keep the news of it from the phone, so a failure is only logged.
    pub async fn save(&mut self) {
        if self.saved.as_ref() == Some(&self.phone) {
            return;
        }
        let saved = Saved {
            owners_file: self.owners_file.clone(),
            topic: self.settings.topic.to_string(),
            phone: self.phone.clone(),
        };
        let file = self.file.clone();
        let writing = off_thread(move || -> std::io::Result<()> {
            let mut draft = tempfile::NamedTempFile::new_in(file.with_file_name(""))?;
            draft.write_all(&serde_json::to_vec(&saved)?)?;
            draft.as_file().sync_all()?;
            Ok(draft.persist(file).map(drop)?)
        });
        match writing.await {
            Ok(()) => self.saved = Some(self.phone.clone()),
            Err(error) => tracing::warn!(%error, "what was pushed to the phone cannot be saved"),
        }
    }

    async fn client(&mut self) -> Result<Client, Failure> {
        match &self.client {
            Some(client) => Ok(client.clone()),
            None => {
                Ok(self.client.insert(Client::new(&self.settings, &self.owners_file, &self.environment).await?).clone())
            }
        }
    }

    /// After a refusal the token is fetched again, since it may have been replaced.
    fn trouble_after(&mut self, earlier: Option<Trouble>, failure: Failure) -> Option<Trouble> {
        tracing::warn!(%failure, "a request to ntfy has failed");
        self.client.take_if(|_| matches!(failure, Failure::Refused(_)));
        Some(Trouble::after(earlier, failure, Timestamp::now()))
    }

    pub fn try_now(&mut self) {
        [&mut self.sending, &mut self.listening]
            .into_iter()
            .flatten()
            .for_each(|trouble| trouble.retry_at = Timestamp::now());
    }

    /// Makes the next request, if one is due. Returns whether it has been delivered.
    pub async fn send_next(&mut self, page: Option<&str>) -> bool {
        self.sending.take_if(|_| self.phone.waiting() == 0);
        if !is_due(&self.sending) {
            return false;
        }
        let Some(next) = self.phone.next(Timestamp::now()) else { return false };
        // The nonces are on disk before anyone can tap.
        self.save().await;
        let sent = async { self.client().await?.send(&next, page).await }.await;
        self.sending = sent.err().and_then(|failure| self.trouble_after(self.sending.clone(), failure));
        if self.sending.is_none() {
            self.phone.delivered(&next, Timestamp::now());
        }
        self.sending.is_none()
    }

    /// Subscribes while there are buttons to tap.
    pub async fn keep_listening(&mut self) {
        if !self.phone.has_buttons() {
            self.listening = None;
        } else if self.subscription.is_none() && is_due(&self.listening) {
            match self.client().await {
                Ok(client) => {
                    self.subscription =
                        Some(Subscription { lines: client.listen(), last_heard: Instant::now(), lines_heard: 0 })
                }
                Err(failure) => self.listening = self.trouble_after(self.listening.clone(), failure),
            }
        }
    }

    /// Completes when the subscription has something, with the body if that is a message. It can be cancelled.
    pub async fn hear(&mut self) -> Option<String> {
        let Some(own) = &mut self.subscription else { return std::future::pending().await };
        let silent =
            || Heard::Ended(Some(Failure::Unavailable(format!("{} has fallen silent.", self.settings.topic.server))));
        let heard =
            timeout_at(own.last_heard + LONGEST_SILENCE, own.lines.recv()).await.ok().flatten().unwrap_or_else(silent);
        (own.last_heard, own.lines_heard) = (Instant::now(), own.lines_heard + 1);
        match heard {
            Heard::Message(body) => return Some(body),
            // It is kept until this line, so that the next question needs no new one.
            Heard::Alive if !self.phone.has_buttons() => self.subscription = None,
            Heard::Alive => self.listening = None,
            Heard::Ended(failure) => {
                self.subscription = None;
                self.listening = failure.and_then(|failure| self.trouble_after(self.listening.clone(), failure));
            }
        }
        None
    }

    pub fn retry_at(&self) -> Option<Timestamp> {
        let listening = self.listening.iter().filter(|_| self.subscription.is_none());
        self.sending.iter().chain(listening).map(|trouble| trouble.retry_at).min()
    }

    pub fn view(&self) -> PhoneView {
        let (now, troubles) = (Timestamp::now(), self.sending.iter().chain(&self.listening));
        let gravest = troubles.min_by_key(|trouble| trouble.needs_owner_since(now).is_none());
        PhoneView {
            server: self.settings.topic.server.clone(),
            waiting: self.phone.waiting(),
            is_listening: self.subscription.as_ref().is_some_and(|own| own.lines_heard > 0),
            trouble: gravest.map(|trouble| trouble.failure.to_string()),
            retry_at: gravest.map(|trouble| trouble.retry_at),
            needs_owner_since: gravest.and_then(|trouble| trouble.needs_owner_since(now)),
        }
    }
}

fn is_due(trouble: &Option<Trouble>) -> bool {
    trouble.as_ref().is_none_or(|trouble| trouble.is_due(Timestamp::now()))
}
