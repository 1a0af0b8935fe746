//! What all Teams of the daemon share. They run on one thread.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::{Rc, Weak},
    sync::Arc,
};

use jiff::Timestamp;
use nightcrew_core::{
    Context,
    api::view::ParkedView,
    ids::TeamId,
    state::{Registry, Team},
};
use nightcrew_schedules::Moment;
use nightcrew_workers::home::Home;
use tokio::sync::{Notify, watch};

use crate::{
    effects::Locks,
    peers::{Links, hosting::Guests},
    scheduler::Scheduler,
    store::Store,
    supervision::keep,
    team::Installation,
};

/// A reason why a Team cannot go on. It is listed for as long as someone keeps this value.
///
/// It is no notice, because a notice would have to be stored by the very Team that cannot store anything.
pub type Trouble = Rc<ParkedView>;

#[derive(Default)]
struct Directory {
    /// Each Team's newest decided state, entered before it is committed so that two Teams never take the last
    /// free seat. It serves routing and capacity only; readers ask the Team.
    teams: BTreeMap<TeamId, Arc<Team>>,
    troubles: Vec<Weak<ParkedView>>,
    /// Teams that cannot get as far as a tick.
    stuck: BTreeMap<TeamId, Trouble>,
}

#[derive(Clone)]
pub struct Shared {
    pub home: Home,
    pub store: Store,
    pub scheduler: actix::Addr<Scheduler>,
    /// As it was last committed. Only the Root changes it.
    pub registry: watch::Sender<Arc<Registry>>,
    pub links: Links,
    pub guests: Guests,
    pub locks: Locks,
    pub installation: Rc<Installation>,
    /// Tells the Root that a closed Team has nothing under way any more, or that a transfer has its receipt.
    pub came_to_rest: Rc<Notify>,
    directory: Rc<RefCell<Directory>>,
}

impl Shared {
    pub fn new(home: Home, store: Store, registry: Registry, installation: Installation) -> Self {
        let registry = watch::Sender::new(Arc::new(registry));
        Self {
            links: Links::default(),
            locks: Locks::default(),
            installation: Rc::new(installation),
            guests: Guests::found_in(&home),
            home,
            store,
            registry,
            came_to_rest: Rc::default(),
            scheduler: keep(Scheduler::default()),
            directory: Rc::default(),
        }
    }

    pub fn enter(&self, team: &Arc<Team>) {
        self.directory.borrow_mut().teams.insert(team.charter.id.clone(), team.clone());
    }

    pub fn team(&self, id: &TeamId) -> Option<Arc<Team>> {
        self.directory.borrow().teams.get(id).cloned()
    }

    pub fn forget(&self, id: &TeamId) {
        self.directory.borrow_mut().teams.remove(id);
    }

    /// Those that a new or a restored Team cannot have.
    pub fn names_in_use(&self) -> Vec<String> {
        let open = self.teams().into_iter().filter(|team| team.is_open()).map(|team| team.charter.name.clone());
        open.chain(self.parked().into_iter().map(|parked| parked.name)).collect()
    }

    /// Open and closed, oldest first.
    pub fn teams(&self) -> Vec<Arc<Team>> {
        let mut teams: Vec<Arc<Team>> = self.directory.borrow().teams.values().cloned().collect();
        teams.sort_by_key(|team| team.charter.created_at);
        teams
    }

    pub fn context_for(&self, id: &TeamId, awake: Moment) -> Context {
        let directory = self.directory.borrow();
        Context {
            now: Timestamp::now(),
            awake,
            entropy: uuid::Uuid::new_v4().as_u128(),
            other_agents: directory
                .teams
                .iter()
                .filter(|(other, _)| *other != id)
                .map(|(_, team)| team.agents())
                .sum::<usize>()
                + self.guests.count(&self.home),
            zones: |name| jiff::tz::TimeZone::get(name).ok(),
            // A disk that cannot be measured takes no new work either.
            free_disk: self.home.free_mebibytes().unwrap_or(0),
        }
    }

    pub fn trouble(&self, id: &TeamId, name: &str, reason: String) -> Trouble {
        tracing::error!(team = name, reason, "a Team cannot go on");
        let trouble = Rc::new(ParkedView { id: id.clone(), name: name.to_owned(), since: Timestamp::now(), reason });
        let troubles = &mut self.directory.borrow_mut().troubles;
        troubles.retain(|trouble| trouble.strong_count() > 0);
        troubles.push(Rc::downgrade(&trouble));
        trouble
    }

    pub fn set_stuck(&self, id: &TeamId, trouble: Option<Trouble>) {
        let stuck = &mut self.directory.borrow_mut().stuck;
        match trouble {
            Some(trouble) => drop(stuck.entry(id.clone()).or_insert(trouble)),
            None => drop(stuck.remove(id)),
        }
    }

    /// The oldest trouble of each Team that has any.
    pub fn parked(&self) -> Vec<ParkedView> {
        let directory = self.directory.borrow();
        let by_team = directory
            .troubles
            .iter()
            .rev()
            .filter_map(Weak::upgrade)
            .map(|trouble| (trouble.id.clone(), (*trouble).clone()));
        by_team.collect::<BTreeMap<_, _>>().into_values().collect()
    }
}
