//! The newest state of every Team, for code that cannot wait for a Team's actor: routing, and what Teams share.
//!
//! A state is entered as soon as it is decided, before its commit, so that two Teams never both take the last free
//! place for an agent, or the turn to land. So it may never be stored. To show a Team to a client, ask its actor for a
//! snapshot.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

use nightcrew_core::{ids::TeamId, state::Team};

#[derive(Clone, Default)]
pub struct TeamDirectory(Rc<RefCell<BTreeMap<TeamId, Arc<Team>>>>, tokio::sync::watch::Sender<()>);

impl TeamDirectory {
    pub fn insert(&self, team: Arc<Team>) {
        self.0.borrow_mut().insert(team.config.id.clone(), team);
        self.1.send_replace(());
    }

    /// Signals each new state of a Team.
    pub fn subscribe(&self) -> tokio::sync::watch::Receiver<()> {
        self.1.subscribe()
    }

    pub fn get(&self, id: &TeamId) -> Option<Arc<Team>> {
        self.0.borrow().get(id).cloned()
    }

    pub fn remove(&self, id: &TeamId) {
        self.0.borrow_mut().remove(id);
    }

    /// Open and closed Teams, oldest first.
    pub fn all(&self) -> Vec<Arc<Team>> {
        let mut teams: Vec<Arc<Team>> = self.0.borrow().values().cloned().collect();
        teams.sort_by_key(|team| team.config.created_at);
        teams
    }

    /// Counts the agents of all Teams, leaving out those of `except`.
    pub fn agents(&self, except: Option<&TeamId>) -> usize {
        self.0.borrow().iter().filter(|(id, _)| Some(*id) != except).map(|(_, team)| team.agents()).sum()
    }
}
