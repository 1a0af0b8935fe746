//! What the Teams share on this machine: the agents that count against `max_agents`, the disk, and their destinations.
//!
//! The agents are those of this daemon's Teams, and its guests: the Workers that it runs for other machines.

use std::{cell::RefCell, collections::BTreeSet, rc::Rc};

use jiff::Timestamp;
use nightcrew_core::{Context, ids::TeamId, state::Rival};
use nightcrew_schedules::Moment;
use nightcrew_workers::{holder_client::is_alive, home::Home, stray_output_cleanup::children};

use crate::{directory::TeamDirectory, parked::ParkedTeams};

#[derive(Clone)]
pub struct Capacity {
    home: Home,
    directory: TeamDirectory,
    parked: ParkedTeams,
    /// The guests whose holder this daemon has seen alive, by the name of their launch folder, until they are
    /// forgotten.
    guests: Rc<RefCell<BTreeSet<String>>>,
}

impl Capacity {
    /// Finds the guests that an earlier daemon left running.
    pub fn load(home: &Home, directory: TeamDirectory, parked: ParkedTeams) -> Self {
        let folders = children(&home.launches()).unwrap_or_default();
        let names = folders.iter().filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned()));
        let guests =
            names.filter(|name| home.launch(name).guest().exists() && is_alive(&home.launch(name)).unwrap_or(false));
        Self { home: home.clone(), directory, parked, guests: Rc::new(RefCell::new(guests.collect())) }
    }

    pub fn add_guest(&self, name: String) {
        self.guests.borrow_mut().insert(name);
    }

    pub fn forget_guest(&self, name: &str) {
        self.guests.borrow_mut().remove(name);
    }

    pub fn saw_guest_alive(&self, name: &str) -> bool {
        self.guests.borrow().contains(name)
    }

    /// Counts the live guests and the agents of all Teams, leaving out those of `except`.
    pub fn agents(&self, except: Option<&TeamId>) -> usize {
        let is_running = |name: &&String| is_alive(&self.home.launch(name)).unwrap_or(true);
        self.directory.agents(except) + self.guests.borrow().iter().filter(is_running).count()
    }

    /// A parked Team is left out, since it may never end its turn.
    fn rivals_of(&self, id: &TeamId) -> Vec<Rival> {
        let (Some(own), parked) = (self.directory.get(id), self.parked.list()) else { return Vec::new() };
        let running =
            self.directory.all().into_iter().filter(|team| parked.iter().all(|parked| parked.id != team.config.id));
        running.filter_map(|team| team.as_rival_of(&own)).collect()
    }

    /// What the core needs to know of the machine for one decision about the Team, whose clock reads `awake`.
    pub fn context_for(&self, id: &TeamId, awake: Moment) -> Context {
        Context {
            now: Timestamp::now(),
            awake,
            entropy: uuid::Uuid::new_v4().as_u128(),
            other_agents: self.agents(Some(id)),
            rivals: self.rivals_of(id),
            zones: |name| jiff::tz::TimeZone::get(name).ok(),
            redact: nightcrew_workers::secrets::redact,
            // A disk that cannot be measured counts as full, so that it takes no new work.
            free_disk: self.home.free_mebibytes().unwrap_or(0),
        }
    }
}
