//! What the page's thread and the daemon's share: the address and the logins, with their file.

use std::{
    fs,
    io::{self, Write},
    sync::{Mutex, MutexGuard, PoisonError},
};

use jiff::Timestamp;
use nightcrew_core::{
    api::NewTeam,
    state::{Budget, TeamConfig},
};
use nightcrew_workers::home::Home;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::{address::Address, daemon_link::DaemonLink, live::LiveSlot, logins::Logins, rate::Rates};
use crate::error::Result;

/// What the form for a new Team gives.
pub struct TeamOrder {
    pub goal: String,
    pub budget: Budget,
    pub confirm_plan: bool,
}

/// Reads the config and git as `nightcrew run GOAL` does. It blocks.
pub type MakeTeam = fn(TeamOrder, &TeamConfig, &Home) -> Result<NewTeam>;

pub struct Site {
    pub home: Home,
    pub daemon: DaemonLink,
    pub make_team: MakeTeam,
    /// `None` while the page is stopped.
    served: Mutex<Option<Served>>,
    /// Signals each change of `served`, so that the stream of a session that has ended can end too.
    pub changed: watch::Sender<()>,
    /// Why the port cannot be opened, and since when.
    pub trouble: watch::Sender<Option<(String, Timestamp)>>,
    pub trouble_changed: watch::Sender<()>,
    pub rates: Mutex<Rates>,
    pub live: LiveSlot,
}

/// It is a file and no row of the store, so that restoring a backup cannot bring a revoked session back.
#[derive(Serialize, Deserialize)]
pub struct Served {
    pub address: Address,
    pub logins: Logins,
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Site {
    /// A file that cannot be read leaves the page stopped.
    pub fn load(home: &Home, daemon: DaemonLink, make_team: MakeTeam) -> Self {
        let read = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes)
                .inspect_err(|error| tracing::error!(%error, "the web page's file cannot be read"))
                .ok()
        };
        Self {
            home: home.clone(),
            daemon,
            make_team,
            served: Mutex::new(fs::read(home.web()).ok().and_then(read)),
            changed: watch::Sender::default(),
            trouble: watch::Sender::default(),
            trouble_changed: watch::Sender::default(),
            rates: Mutex::default(),
            live: LiveSlot::default(),
        }
    }

    pub fn read<T>(&self, look: impl FnOnce(&Served) -> T) -> Option<T> {
        locked(&self.served).as_ref().map(look)
    }

    pub fn has_session(&self, id: u64) -> bool {
        self.read(|served| served.logins.sessions(Timestamp::now()).any(|session| session.id == id)) == Some(true)
    }

    /// Makes a change, and saves it if that gives a value. It holds in this daemon even if it cannot be saved.
    pub fn change<T>(&self, change: impl FnOnce(&mut Option<Served>) -> Option<T>) -> Option<(T, io::Result<()>)> {
        let mut served = locked(&self.served);
        let value = change(&mut served)?;
        self.changed.send_replace(());
        Some((value, self.save(served.as_ref())))
    }

    fn save(&self, served: Option<&Served>) -> io::Result<()> {
        let Some(served) = served else {
            return if self.home.web().exists() { fs::remove_file(self.home.web()) } else { Ok(()) };
        };
        let mut draft = tempfile::NamedTempFile::new_in(self.home.path())?;
        draft.write_all(&serde_json::to_vec(served)?)?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(self.home.web()).map(drop)?)
    }

    pub fn set_trouble(&self, why: Option<String>) {
        let since = self.trouble.borrow().as_ref().map_or_else(Timestamp::now, |(_, since)| *since);
        self.trouble.send_replace(why.map(|why| (why, since)));
        self.trouble_changed.send_replace(());
    }
}
