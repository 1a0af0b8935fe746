//! The list of parked Teams: those that cannot go on, because the store fails or the daemon hits a bug.
//!
//! The list is in memory only. A notice would have to be stored by the very Team that cannot store anything.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::{Rc, Weak},
};

use jiff::Timestamp;
use nightcrew_core::{api::view::ParkedView, ids::TeamId};

/// Keeps a Team listed as parked until it is dropped.
pub type ParkGuard = Rc<ParkedView>;

#[derive(Clone, Default)]
pub struct ParkedTeams(Rc<RefCell<Reasons>>, tokio::sync::watch::Sender<()>);

#[derive(Default)]
struct Reasons {
    oldest_first: Vec<Weak<ParkedView>>,
    /// The guards of Teams that fail to load or to tick. No retry loop exists that could hold these.
    until_a_tick: BTreeMap<TeamId, ParkGuard>,
}

impl ParkedTeams {
    pub fn park(&self, id: &TeamId, name: &str, reason: String) -> ParkGuard {
        tracing::error!(team = name, reason, "a Team cannot go on");
        let guard = Rc::new(ParkedView { id: id.clone(), name: name.to_owned(), since: Timestamp::now(), reason });
        let reasons = &mut self.0.borrow_mut().oldest_first;
        reasons.retain(|reason| reason.strong_count() > 0);
        reasons.push(Rc::downgrade(&guard));
        self.1.send_replace(());
        guard
    }

    /// Signals each Team that is parked. One that goes on again has a new state, which the directory signals.
    pub fn subscribe(&self) -> tokio::sync::watch::Receiver<()> {
        self.1.subscribe()
    }

    /// Lists the Team until [`Self::ticked`] is called for it. If it is listed so already, the first reason stays.
    pub fn park_until_a_tick(&self, id: &TeamId, name: &str, reason: String) {
        let guard = self.park(id, name, reason);
        self.0.borrow_mut().until_a_tick.entry(id.clone()).or_insert(guard);
    }

    pub fn ticked(&self, id: &TeamId) {
        self.0.borrow_mut().until_a_tick.remove(id);
    }

    /// Each parked Team once, with its oldest reason.
    pub fn list(&self) -> Vec<ParkedView> {
        let reasons = self.0.borrow();
        let newest_first = reasons.oldest_first.iter().rev().filter_map(Weak::upgrade);
        let by_team: BTreeMap<_, _> = newest_first.map(|reason| (reason.id.clone(), (*reason).clone())).collect();
        by_team.into_values().collect()
    }
}
