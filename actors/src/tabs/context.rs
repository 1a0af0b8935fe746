//! What a tab's actor knows of its tab and its Team.

use std::sync::Arc;

use nightcrew_core::state::{Remote, Tab, TeamConfig};
use nightcrew_workers::home::Home;

use crate::{directory::TeamDirectory, peers::Links, store::Store};

pub struct TabContext {
    pub home: Home,
    pub directory: TeamDirectory,
    pub links: Links,
    pub store: Store,
    /// The Team's configuration when the actor started.
    pub config: Arc<TeamConfig>,
    /// The tab when the actor started. Read only what never changes: its id, name, role and provider, a shell's
    /// program, and whether it is remote.
    pub tab: Tab,
}

impl TabContext {
    /// The Team's configuration with its newest settings.
    pub(super) fn current_config(&self) -> Arc<TeamConfig> {
        self.directory.get(&self.config.id).map_or(self.config.clone(), |team| team.config.clone())
    }

    /// The tab's newest peer and binding. It is `None` once the tab has been transferred to another Team.
    pub(super) async fn current_remote(&self) -> Option<Remote> {
        // A tab that has just closed is archived, and its last screen is still to be fetched from its peer.
        let team = self.directory.get(&self.config.id)?;
        self.store.with_archives(&team, |team| team.tabs.get(&self.tab.id)?.remote.clone()).await.ok()?
    }
}
