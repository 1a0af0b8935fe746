//! Follows the screen of the selected tab, through a connection to its holder.

use std::{
    os::fd::{AsFd, BorrowedFd},
    thread,
    time::{Duration, Instant},
};

use nightcrew_core::ids::Nonce;
use nightcrew_workers::{
    holder_client::{mirror::Mirror, read_screen},
    protocol::Size,
};
use ratatui::layout::Rect;

use super::link::ThreadLink;
use crate::dashboard::{tab_screen::TabScreen, update::Update};

/// The least time between two redraws of a tab's screen, however much it prints.
const FRAME_TIME: Duration = Duration::from_millis(33);
/// A tab's terminal is never made smaller than this. A smaller pane shows a part of it.
const SMALLEST: Size = Size { columns: 40, rows: 10 };

#[derive(Default)]
pub struct TabWatcher {
    /// The launch, and whether the daemon takes it to be running. A launch has an id before it has a holder, so the
    /// connection is made again when that changes.
    launch: Option<(Nonce, bool)>,
    tab_screen: Option<TabScreen>,
    read_at: Option<Instant>,
    is_broken: bool,
}

impl TabWatcher {
    pub fn tab_screen(&self) -> Option<&TabScreen> {
        self.tab_screen.as_ref()
    }

    pub fn follow(&mut self, wanted: Option<((Nonce, bool), Rect)>, link: &ThreadLink) {
        let Some((launch, pane)) = wanted else { return *self = Self::default() };
        let size = Size { columns: pane.width.max(SMALLEST.columns), rows: pane.height.max(SMALLEST.rows) };
        if let Some(TabScreen::Live(mirror)) = &mut self.tab_screen {
            self.is_broken |= mirror.resize(size).is_err();
        }
        if self.launch.as_ref() == Some(&launch) && !self.is_broken {
            return;
        }
        let (nonce, link) = (launch.0.clone(), link.clone());
        *self = Self { launch: Some(launch), ..Self::default() };
        thread::spawn(move || {
            let folder = link.client.home.launch(&nonce.0);
            let last = |_| TabScreen::Last(read_screen(&folder, size.rows.into()).unwrap_or_default());
            link.send_update(Update::TabScreen(
                nonce,
                Mirror::open(&folder, size).map(Box::new).map_or_else(last, TabScreen::Live),
            ));
        });
    }

    pub fn arrived(&mut self, launch: &Nonce, tab_screen: TabScreen) {
        if self.launch.as_ref().is_some_and(|(wanted, _)| wanted == launch)
            && !matches!(self.tab_screen, Some(TabScreen::Live(_)))
        {
            self.tab_screen = Some(tab_screen);
        }
    }

    /// The descriptor to poll for more output, or else how long to wait until the next frame is due.
    pub fn source(&self, now: Instant) -> (Option<BorrowedFd<'_>>, Option<Duration>) {
        match (&self.tab_screen, self.read_at.and_then(|at| (at + FRAME_TIME).checked_duration_since(now))) {
            (Some(TabScreen::Live(mirror)), None) => (Some(mirror.as_fd()), None),
            (_, rest) => (None, rest),
        }
    }

    pub fn catch_up(&mut self) {
        if let Some(TabScreen::Live(mirror)) = &mut self.tab_screen {
            (self.is_broken, self.read_at) = (mirror.catch_up().is_err(), Some(Instant::now()));
        }
    }
}
