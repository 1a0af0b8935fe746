//! Starts and stops the page for the daemon. No thread runs and no port is open until the owner starts it.

use std::{
    cell::RefCell,
    io,
    net::{SocketAddr, TcpListener},
    rc::Rc,
    sync::Arc,
    thread,
};

use jiff::Timestamp;
use nightcrew_actors::WebPage;
use nightcrew_core::api::{Code, WebOrder, view::WebView};
use nightcrew_schedules::{Backoff, Wait};
use nightcrew_workers::home::Home;
use tokio::sync::{oneshot, watch};

use super::{
    address::{self, Address},
    connections,
    daemon_link::{DaemonLink, Requests},
    logins::Logins,
    routes,
    site::{MakeTeam, Served, Site},
};
use crate::error::{Result, io_failure};

const LONGEST_LINK: Wait = Wait::minutes(24 * 60);
const LISTEN_AGAIN: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::minutes(1) };

pub struct WebService {
    site: Arc<Site>,
    /// Dropping the sender ends the thread.
    thread: RefCell<Option<(oneshot::Sender<()>, thread::JoinHandle<()>)>>,
}

impl WebService {
    /// The daemon has to answer the `Requests`.
    pub fn new(home: &Home, make_team: MakeTeam) -> (Rc<Self>, Requests) {
        let (link, requests) = DaemonLink::new();
        (Rc::new(Self { site: Arc::new(Site::load(home, link, make_team)), thread: RefCell::default() }), requests)
    }

    /// Serves the page again if it has not been stopped. A port that is taken is tried until it is free.
    pub fn resume(&self) {
        if let Some(listen) = self.site.read(|served| served.address.listen) {
            self.serve(listen, listen_for(&self.site, listen));
        }
    }

    /// Returns once the port is closed. The page's thread never blocks on the daemon's, so this cannot deadlock.
    pub fn close_port(&self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            let _ = thread.join();
        }
    }

    fn serve(&self, listen: SocketAddr, listener: Option<TcpListener>) {
        let ((stop, stopped), site) = (oneshot::channel(), self.site.clone());
        let run = move || {
            let serving = async {
                let (mut listener, mut failures) = (listener, 0);
                while listener.is_none() {
                    failures += 1;
                    tokio::time::sleep(LISTEN_AGAIN.after(failures).into()).await;
                    listener = listen_for(&site, listen);
                }
                connections::serve(listener.expect("the loop has ended"), routes::router(site.clone())).await
            };
            let served = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
                let served = runtime.block_on(async {
                    tokio::select! {
                        failed = serving => failed,
                        _ = stopped => Ok(()),
                    }
                });
                runtime.shutdown_background();
                served
            });
            site.set_trouble(served.err().map(|error| format!("{error}.")));
        };
        self.thread.replace(Some((stop, thread::spawn(run))));
    }

    /// Returns the address with its port, which the system may have picked.
    fn move_to(&self, wanted: Option<SocketAddr>) -> Result<SocketAddr> {
        self.close_port();
        let any_port = || TcpListener::bind((address::USUAL.ip(), 0));
        let bound = wanted.map_or_else(|| TcpListener::bind(address::USUAL).or_else(|_| any_port()), TcpListener::bind);
        match bound.and_then(|listener| Ok((listener.local_addr()?, listener))) {
            Ok((listen, listener)) => {
                self.site.set_trouble(None);
                self.serve(listen, Some(listener));
                Ok(listen)
            }
            Err(error) => {
                self.resume();
                let hint = "Choose another: `nightcrew web start --listen 8080`.";
                Err(Code::CannotListen.because(cannot_listen(wanted.unwrap_or(address::USUAL), &error), hint))
            }
        }
    }
}

fn listen_for(site: &Site, listen: SocketAddr) -> Option<TcpListener> {
    let bound = TcpListener::bind(listen);
    site.set_trouble(bound.as_ref().err().map(|error| cannot_listen(listen, error)));
    bound.ok()
}

fn cannot_listen(listen: SocketAddr, error: &io::Error) -> String {
    format!("The daemon cannot listen on {listen}: {error}.")
}

impl WebPage for WebService {
    fn start(&self, order: &WebOrder) -> Result<WebView> {
        if order.valid > LONGEST_LINK {
            return Err(Code::TooLarge
                .because(format!("A link can be valid for {LONGEST_LINK} at most."), "Give a shorter --valid."));
        }
        let old = self.site.read(|served| served.address.clone());
        let url = order.url.as_deref().filter(|url| !url.is_empty()).map(address::origin_of).transpose()?;
        let listen = order.listen.or(old.as_ref().map(|old| old.listen));
        let url = url.or(old
            .as_ref()
            .filter(|old| Some(old.listen) == listen && order.url.is_none())
            .and_then(|old| old.url.clone()));
        let mut new = Address { listen: listen.unwrap_or(address::USUAL), url };
        if let Some(place) = new.unencrypted_at().filter(|_| !order.confirmed && old.as_ref() != Some(&new)) {
            return Err(Code::NeedsConfirmation.because(
                format!("At {place} the page would be plain HTTP, and anyone on that network could read it and take your session over."),
                "Listen on loopback, behind Tailscale, an SSH tunnel or a proxy with HTTPS that --url names. To insist, add --yes.",
            ));
        }
        if old.is_none_or(|old| old.listen != new.listen) || self.site.trouble.borrow().is_some() {
            new.listen = self.move_to(listen)?;
        }
        let (base, expires_at) = (new.base(), order.valid.past(Timestamp::now()));
        let made = self.site.change(|served| {
            let logins = served.take().map_or_else(Logins::default, |old| old.logins);
            Some(served.insert(Served { address: new, logins }).logins.add_link(expires_at))
        });
        let (link, saved) = made.expect("the change gives a value");
        saved.map_err(io_failure("The page is served, but would not be after a restart"))?;
        Ok(WebView { url: Some(format!("{base}/login/{link}")), expires_at: Some(expires_at), ..self.view() })
    }

    fn stop(&self) -> Result<()> {
        self.close_port();
        let saved = self.site.change(Option::take).map_or(Ok(()), |(_, saved)| saved);
        saved.map_err(io_failure("The page is stopped, but would be served again after a restart"))
    }

    fn revoke(&self, session: Option<u64>) -> Result<()> {
        match (self.site.change(|served| served.as_mut()?.logins.revoke(session).then_some(())), session) {
            (Some(((), saved)), _) => saved.map_err(io_failure("It is revoked, but only until a restart")),
            (None, Some(id)) => {
                Err(Code::UnknownLogin.because(format!("The page has no session {id}."), "See `nightcrew web status`."))
            }
            (None, None) => Ok(()),
        }
    }

    fn view(&self) -> WebView {
        let (trouble, trouble_since) = self.site.trouble.borrow().clone().unzip();
        let view = |served: &Served| WebView {
            running: trouble.is_none(),
            address: Some(served.address.base()),
            listen: Some(served.address.listen.to_string()),
            sessions: served.logins.sessions(Timestamp::now()).cloned().collect(),
            watching: self.site.live.watching(),
            trouble,
            trouble_since,
            ..WebView::default()
        };
        self.site.read(view).unwrap_or_default()
    }

    fn subscribe(&self) -> watch::Receiver<()> {
        self.site.trouble_changed.subscribe()
    }
}
