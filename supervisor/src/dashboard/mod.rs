//! The dashboard and its event loop. It is an ordinary client, which reads the Teams again after each new event.
//!
//! [`App`] holds all that is shown and does no I/O. Keys and updates change it, and it queues an [`IoRequest`] for
//! anything else. The loop hands those to threads, so that neither the daemon nor a holder can keep a key waiting.

mod app;
mod available_keys;
mod background;
mod daemon_action;
mod draw;
mod form;
mod input;
mod overlay;
mod pages;
mod row;
mod screen;
mod shortcut;
mod sidebar;
mod snapshot;
mod tab_screen;
#[cfg(test)]
mod tests;
mod text;
mod update;

use std::{
    env, io,
    os::fd::AsFd,
    time::{Duration, Instant},
};

use jiff::{Timestamp, tz::TimeZone};
use nightcrew_core::api::Overview;
use nightcrew_workers::{
    holder_client::viewer::{Mode, ViewEnd, view},
    process::signals::{Signals, wait_for},
};
use nix::poll::PollFlags;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};

use self::{
    app::App,
    background::{
        perform,
        refresh::{Refresher, read_lists},
        tab_watcher::TabWatcher,
    },
    screen::Screen,
    shortcut::IoRequest,
    snapshot::DaemonSnapshot,
    update::Update,
};
use crate::{
    error::{Result, io_failure},
    locations::Locations,
    presentation::time::Clock,
    wire::client::Client,
};

pub fn can_be_drawn() -> bool {
    env::var("TERM").is_ok_and(|term| !matches!(term.as_str(), "" | "dumb"))
}

pub fn run(locations: &Locations, client: &Client) -> Result<()> {
    let all = Client { team: None, ..client.clone() };
    let mut snapshot = DaemonSnapshot::new(all.call(Overview::Glance)?);
    read_lists(&mut snapshot, &all)?;
    let here = env::current_dir().unwrap_or_default();
    let app = App::new(snapshot, client.team.as_deref(), here);
    let broke = || io_failure("The dashboard cannot go on");
    let refresher = Refresher::start(all, app.snapshot.clone()).map_err(broke())?;
    EventLoop { app, refresher, locations, tab_watcher: TabWatcher::default() }.run().map_err(broke())
}

struct EventLoop<'a> {
    app: App,
    refresher: Refresher,
    locations: &'a Locations,
    tab_watcher: TabWatcher,
}

impl EventLoop<'_> {
    fn run(mut self) -> io::Result<()> {
        let (resized, stop) = (Signals::catch(&[SIGWINCH])?, Signals::catch(&[SIGTERM, SIGHUP, SIGINT, SIGQUIT])?);
        let (mut screen, keyboard, zone) = (Screen::open()?, io::stdin(), TimeZone::system());
        loop {
            let clock = Clock::new(Timestamp::now(), zone.clone());
            screen.show(|buffer| draw::all(&mut self.app, self.tab_watcher.tab_screen(), &clock, buffer))?;
            self.tab_watcher.follow(self.app.watched_launch(), &self.refresher.link);
            self.refresher.follow(self.app.open_details());

            let mut sources = vec![keyboard.as_fd(), self.refresher.as_fd(), resized.as_fd(), stop.as_fd()];
            let (mirror, rest): (_, Option<Duration>) = self.tab_watcher.source(Instant::now());
            sources.extend(mirror);
            let sources: Vec<_> = sources.into_iter().map(|fd| (fd, PollFlags::POLLIN)).collect();
            let ready = wait_for(&sources, clock.next_tick().into_iter().chain(rest).min())?;

            resized.take();
            if stop.take() {
                return Ok(());
            }
            // Keys are handled before updates, since they were meant for what is on the screen.
            if ready[0] {
                let Some(events) = screen.read_keys() else { return Ok(()) };
                events.into_iter().for_each(|event| input::handle(&mut self.app, event));
            }
            // The fifth source, if there is one, is the selected tab's screen.
            if ready.get(4) == Some(&true) {
                self.tab_watcher.catch_up();
            }
            for update in self.refresher.take_updates() {
                match update {
                    Update::TabScreen(launch, tab_screen) => self.tab_watcher.arrived(&launch, tab_screen),
                    update => self.app.apply(update),
                }
            }
            for request in std::mem::take(&mut self.app.io_requests) {
                match request {
                    IoRequest::Quit => return Ok(()),
                    IoRequest::Redraw => screen.invalidate()?,
                    IoRequest::Perform(action, form) => {
                        perform::start(*action, form, &self.refresher.link, self.locations)
                    }
                    IoRequest::SaveLayout(request) => self.refresher.save_layout(request),
                    IoRequest::Attach { launch, name } => {
                        drop(screen);
                        let parting = view(&self.locations.home.launch(&launch.0), &name, Mode::Attach);
                        screen = Screen::open()?;
                        match parting {
                            Ok(ViewEnd::Detached) => {}
                            Ok(ViewEnd::LaunchEnded) => {
                                self.app.show_after_attach(format!("The program in {name} has ended."))
                            }
                            Err(error) => self
                                .app
                                .show_after_attach(format!("The terminal of {name} cannot be taken over: {error}.")),
                        }
                    }
                }
            }
        }
    }
}
