//! The dashboard: a client like any other, which follows the event log and reads the Teams again when it has grown.
//!
//! [`app::App`] holds all that is shown and does no I/O. Keys and news change it and leave it with wishes, which the
//! loop here hands to threads, so that neither the daemon nor a holder can keep a key waiting.

mod app;
mod draw;
mod errands;
mod feed;
mod form;
mod keys;
mod offers;
mod pages;
mod rows;
mod screen;
#[cfg(test)]
mod tests;
mod text;
mod watch;

use std::{
    env, io,
    os::fd::AsFd,
    time::{Duration, Instant},
};

use jiff::{Timestamp, tz::TimeZone};
use nightcrew_core::api::Request;
use nightcrew_workers::{
    holder::viewer::{Mode, Parting, view},
    process::signals::{Signals, wait_for},
};
use nix::poll::PollFlags;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGWINCH};

use self::{
    app::{App, Wish},
    feed::{Feed, News, World},
    screen::Screen,
    watch::Watch,
};
use crate::{
    error::{Result, io_failure},
    places::Places,
    presentation::time::Clock,
    wire::client::Client,
};

pub fn can_be_drawn() -> bool {
    env::var("TERM").is_ok_and(|term| !matches!(term.as_str(), "" | "dumb"))
}

pub fn run(places: &Places, client: &Client) -> Result<()> {
    let all = Client { team: None, ..client.clone() };
    let mut world = World::new(all.call(Request::Glance)?);
    world.read_the_rest(&all)?;
    let here = env::current_dir().unwrap_or_default();
    let app = App::new(world, client.team.as_deref(), here);
    let broke = || io_failure("The dashboard cannot go on");
    let feed = Feed::start(all, app.world.clone()).map_err(broke())?;
    Session { app, feed, places, watch: Watch::default() }.run().map_err(broke())
}

struct Session<'a> {
    app: App,
    feed: Feed,
    places: &'a Places,
    watch: Watch,
}

impl Session<'_> {
    fn run(mut self) -> io::Result<()> {
        let (resized, stop) = (Signals::catch(&[SIGWINCH])?, Signals::catch(&[SIGTERM, SIGHUP, SIGINT, SIGQUIT])?);
        let (mut screen, keyboard, zone) = (Screen::open()?, io::stdin(), TimeZone::system());
        loop {
            let clock = Clock::new(Timestamp::now(), zone.clone());
            screen.show(|buffer| draw::all(&mut self.app, self.watch.picture(), &clock, buffer))?;
            self.watch.follow(self.app.watched(), &self.feed);
            self.feed.follow(self.app.focus());

            let mut sources = vec![keyboard.as_fd(), self.feed.as_fd(), resized.as_fd(), stop.as_fd()];
            let (mirror, rest): (_, Option<Duration>) = self.watch.source(Instant::now());
            sources.extend(mirror);
            let sources: Vec<_> = sources.into_iter().map(|fd| (fd, PollFlags::POLLIN)).collect();
            let ready = wait_for(&sources, clock.next_tick().into_iter().chain(rest).min())?;

            resized.take();
            if stop.take() {
                return Ok(());
            }
            // Keys come before news, since they were meant for what is on the screen.
            if ready[0] {
                let Some(events) = screen.read_keys() else { return Ok(()) };
                events.into_iter().for_each(|event| keys::handle(&mut self.app, event));
            }
            if ready.get(4) == Some(&true) {
                self.watch.catch_up();
            }
            for news in self.feed.news() {
                match news {
                    News::Picture(launch, picture) => self.watch.arrived(&launch, picture),
                    news => self.app.hear(news),
                }
            }
            for wish in std::mem::take(&mut self.app.wishes) {
                match wish {
                    Wish::Leave => return Ok(()),
                    Wish::Redraw => screen.forget()?,
                    Wish::Errand(errand, form) => errands::start(*errand, form, &self.feed, self.places),
                    Wish::Arrange(request) => self.feed.arrange(request),
                    Wish::TakeOver { launch, name } => {
                        drop(screen);
                        let parting = view(&self.places.home.launch(&launch.0), &name, Mode::Attach);
                        screen = Screen::open()?;
                        match parting {
                            Ok(Parting::Detached) => {}
                            Ok(Parting::LaunchEnded) => {
                                self.app.catch_typing(format!("The program in {name} has ended."))
                            }
                            Err(error) => {
                                self.app.catch_typing(format!("The terminal of {name} cannot be taken over: {error}."))
                            }
                        }
                    }
                }
            }
        }
    }
}
