//! Serving a link: running another machine's Workers. Who the caller is and what it may do were fixed by this machine's
//! own command line, before the first frame.

mod lanes;
mod launches;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use nightcrew_core::{
    api::{Call, Code, Hosting, Refusal, Reply},
    ids::Nonce,
    state::{Offer, PeerAccess, Provider},
};
use nightcrew_workers::{holder::client::is_alive, home::Home, strays::children};
use serde_json::{Value, json};
use tokio::{io::BufReader, net::UnixStream, sync::Mutex};

use super::{
    failed,
    link::{Answer, Link},
    protocol::{Ask, Relayed},
};
use crate::{Daemon, shared::Shared};

/// Stands in a guest's token where a Team's id would.
pub const GUEST: &str = "guest";

/// What all links that this daemon serves share.
#[derive(Clone, Default)]
pub struct Guests {
    /// By the caller's name.
    links: Rc<RefCell<BTreeMap<String, Link>>>,
    /// The launches that this daemon has seen alive, and not yet seen gone.
    alive: Rc<RefCell<BTreeSet<String>>>,
    /// A question from a link that has ended may still be at work on a lane when it is asked again.
    turns: Rc<RefCell<BTreeMap<std::path::PathBuf, Rc<Mutex<()>>>>>,
}

impl Guests {
    pub fn found_in(home: &Home) -> Self {
        let names = children(&home.launches())
            .unwrap_or_default()
            .into_iter()
            .filter_map(|folder| Some(folder.file_name()?.to_str()?.to_owned()));
        let alive =
            names.filter(|name| home.launch(name).guest().exists() && is_alive(&home.launch(name)).unwrap_or(false));
        Self { alive: Rc::new(RefCell::new(alive.collect())), ..Self::default() }
    }

    /// They count against this machine's `max_agents`.
    pub fn count(&self, home: &Home) -> usize {
        self.alive.borrow().iter().filter(|name| is_alive(&home.launch(name)).unwrap_or(true)).count()
    }

    /// A guest's command goes to the machine that has its Team.
    pub async fn relay(&self, launch: &Nonce, call: Call) -> Reply {
        let (caller, nonce) = launch.0.rsplit_once('-').unwrap_or_default();
        let link = self.links.borrow().get(caller).cloned();
        let answer = match link {
            Some(link) => {
                link.ask(
                    &Relayed { launch: Nonce(nonce.into()), call: Call { token: None, folder: None, ..call } },
                    &[],
                )
                .await
            }
            None => None,
        };
        answer.map(|(reply, _)| reply).unwrap_or_else(|| {
            Err(Code::PeerUnreachable.because(
                "The machine that has your Team is unreachable for now.",
                "Go on with your work. `nightcrew report done --summary TEXT` is kept until it is back.",
            ))
        })
    }
}

/// One link's side of things.
struct Host {
    shared: Shared,
    daemon: Daemon,
    grant: Hosting,
    link: RefCell<Option<Link>>,
    viewers: RefCell<BTreeMap<String, Rc<UnixStream>>>,
}

pub async fn serve(shared: Shared, daemon: Daemon, grant: Hosting, stream: UnixStream) {
    let (reader, writer) = stream.into_split();
    let host = Rc::new(Host { shared, daemon, grant, link: RefCell::default(), viewers: RefCell::default() });
    host.sweep_packs();
    let (link, life) = Link::over(BufReader::new(reader), writer, |ask, bytes| {
        let host = host.clone();
        async move {
            host.answer(ask, bytes)
                .await
                .map_or_else(|refusal| (Err(refusal), Vec::new()), |(value, bytes)| -> Answer { (Ok(value), bytes) })
        }
    });
    *host.link.borrow_mut() = Some(link);
    let end = life.await;
    tracing::info!(name = host.grant.name, %end, "a link that was served has ended");
}

impl Host {
    async fn answer(&self, ask: Value, bytes: Vec<u8>) -> Result<(Value, Vec<u8>), Refusal> {
        let ask: Ask = serde_json::from_value(ask).map_err(|error| {
            Code::BadRequest.because(format!("The question cannot be read: {error}."), "See `nightcrew peer list`.")
        })?;
        let plain = |value: Value| (value, Vec::new());
        match ask {
            Ask::Offer => return Ok(plain(json!(self.offer().map_err(failed)?))),
            Ask::Status => return self.daemon.status().await.map(plain),
            _ if self.grant.access != PeerAccess::Full => {
                let hint = "Its owner grants more in the line that runs `nightcrew peer serve --access full`.";
                return Err(Code::ReadOnlyPeer.because("This link is read-only.", hint));
            }
            // The link over which the caller follows its Workers is the one for their commands. One that is only tried is not.
            _ => {
                self.shared.guests.links.borrow_mut().extend(
                    self.link.borrow().clone().filter(Link::is_open).map(|link| (self.grant.name.clone(), link)),
                )
            }
        }
        match ask {
            Ask::Offer | Ask::Status => unreachable!("they are answered above"),
            Ask::Launch { launch, binding, provider, spot, casting, order } => {
                self.launch(&launch, binding, &provider, &spot, casting, *order).await.map(|()| plain(Value::Null))
            }
            Ask::Guest { launch, binding, order } => {
                self.order(&launch, binding, order).await.map(|text| plain(text.into()))
            }
            Ask::Facts { launch, cursor } => self.facts(&launch, cursor).await.map(|facts| plain(json!(facts))),
            Ask::Rebind { launch, from, transfer } => {
                self.rebind(&launch, from, &transfer).map(|receipt| plain(json!(receipt)))
            }
            Ask::Send { viewer, launch } => self.send(viewer, &launch, &bytes).await.map(|()| plain(Value::Null)),
            Ask::Receive { viewer } => {
                Ok(self.receive(&viewer).await.map_or(plain(false.into()), |bytes| (true.into(), bytes)))
            }
            Ask::Hang { viewer } => {
                self.hang_up(&viewer);
                Ok(plain(Value::Null))
            }
            Ask::Prepare { spot, like } => self.prepare(&spot, &like).await.map(|tips| plain(json!(tips))),
            Ask::Put { pack, offset } => self.put(&pack, offset, &bytes).map(|()| plain(Value::Null)),
            Ask::Get { pack, offset } => self.get(&pack, offset).map(|bytes| (Value::Null, bytes)),
            Ask::Adopt(adoption) => self.adopt(*adoption).await.map(|()| plain(Value::Null)),
            Ask::Collect { spot, known, pack } => {
                self.collect(&spot, &known, &pack).await.map(|state| plain(json!(state)))
            }
            Ask::Discard { spot, state } => self.discard(&spot, state).await.map(|()| plain(Value::Null)),
        }
    }

    fn free(&self) -> usize {
        let own: usize = self.shared.teams().iter().map(|team| team.agents()).sum();
        self.grant.settings.max_agents.saturating_sub(own + self.shared.guests.count(&self.shared.home))
    }

    /// Made when it is first asked for.
    fn identity(&self) -> std::io::Result<String> {
        let file = self.shared.home.path().join("identity");
        if !file.exists() {
            std::fs::write(&file, uuid::Uuid::new_v4().to_string())?;
        }
        Ok(format!("{}/{}", std::fs::read_to_string(file)?, self.grant.name))
    }

    fn offer(&self) -> std::io::Result<Offer> {
        let Hosting { name, access, program, settings, .. } = &self.grant;
        let bare = |(name, provider): (&String, &Provider)| {
            (name.clone(), Provider { command: Vec::new(), env: Default::default(), ..provider.clone() })
        };
        Ok(Offer {
            version: env!("CARGO_PKG_VERSION").into(),
            identity: self.identity()?,
            program: program.clone(),
            knows_us_as: name.clone(),
            access: *access,
            free: self.free(),
            default_provider: settings.cast(nightcrew_core::state::Role::Worker, None).0,
            providers: settings.providers.iter().map(bare).collect(),
        })
    }
}

/// What a caller names becomes part of a path here.
fn require_word(word: &str) -> Result<&str, Refusal> {
    let is_word = (1..=64).contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_alphanumeric());
    if is_word { Ok(word) } else { Err(failed(format!("{word:.80} is no name of a launch, a pack or a repository"))) }
}
