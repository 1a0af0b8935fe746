//! What a tab's actor knows of its tab and its Team.

use std::sync::Arc;

use nightcrew_core::state::{Charter, Remote, Tab};
use nightcrew_workers::home::Home;

use crate::{directory::TeamDirectory, peers::Links};

pub struct TabContext {
    pub home: Home,
    pub directory: TeamDirectory,
    pub links: Links,
    /// The Team's configuration when the actor started.
    pub charter: Arc<Charter>,
    /// The tab when the actor started. Read only what never changes: its id, name, role and provider, a shell's
    /// program, and whether it is remote.
    pub tab: Tab,
}

impl TabContext {
    /// The Team's configuration with its newest settings.
    pub(super) fn current_charter(&self) -> Arc<Charter> {
        self.directory.get(&self.charter.id).map_or(self.charter.clone(), |team| team.charter.clone())
    }

    /// The tab's newest peer and binding. It is `None` once the tab has been transferred to another Team.
    pub(super) fn current_remote(&self) -> Option<Remote> {
        self.directory.get(&self.charter.id)?.tabs.get(&self.tab.id)?.remote.clone()
    }
}
