//! What the daemon needs of the web page, which the binary's crate serves, and what that needs of the daemon.

use std::{path::Path, sync::Arc};

use nightcrew_core::{
    api::{Refusal, WebOrder, view::WebView},
    state::TeamConfig,
};
use tokio::sync::watch;

use super::Daemon;

pub trait WebPage {
    /// Its answer alone has a login link.
    fn start(&self, order: &WebOrder) -> Result<WebView, Refusal>;
    fn stop(&self) -> Result<(), Refusal>;
    fn revoke(&self, session: Option<u64>) -> Result<(), Refusal>;
    fn view(&self) -> WebView;
    /// Signals when the view's `trouble` has changed.
    fn subscribe(&self) -> watch::Receiver<()>;
}

impl Daemon {
    /// The number of the newest event.
    pub fn newest_event(&self) -> watch::Receiver<u64> {
        self.store.newest_event.clone()
    }

    /// The config of the newest Team or intake in this checkout of an open workspace. The daemon has no environment of
    /// its own, so a Team that is started from the page takes this one's.
    pub fn newest_config_at(&self, checkout: &Path) -> Option<Arc<TeamConfig>> {
        let newest = self.known_configs().into_iter().rfind(|config| config.place.repository == checkout);
        newest.filter(|config| self.registry().workspace_of(&config.place).is_some())
    }
}
