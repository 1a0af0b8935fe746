//! Serves one link: passes each request to the code that carries it out.

use std::{cell::RefCell, path::PathBuf, rc::Rc};

use super::lanes::GuestCheckout;
use futures_util::future::LocalBoxFuture;
use nightcrew_core::{
    api::{Code, Hosting, Refusal, Reply},
    state::{PeerOffer, Provider, SandboxSettings},
};
use nightcrew_workers::home::Home;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::{io::BufReader, net::UnixStream};

use super::{
    callers::Callers,
    peer_access::{only_reads, require_full_access},
    viewers::Viewers,
};
use crate::{
    capacity::Capacity,
    peers::{Link, io_refusal, protocol::PeerRequest},
    tabs::Program,
};

/// Answers the requests that are about this machine's own Teams.
pub type OwnTeams = Box<dyn Fn(PeerRequest) -> LocalBoxFuture<'static, Reply>>;

pub struct Session {
    pub(super) home: Home,
    pub(super) capacity: Capacity,
    pub(super) callers: Callers,
    /// The caller's name, its access, and the settings that its guests run with.
    pub(super) grant: Hosting,
    own_teams: OwnTeams,
    link: RefCell<Option<Link>>,
    viewers: Viewers,
}

fn without_bytes(answer: impl Serialize) -> (Value, Vec<u8>) {
    (json!(answer), Vec::new())
}

impl Session {
    pub fn new(home: Home, capacity: Capacity, callers: Callers, grant: Hosting, own_teams: OwnTeams) -> Self {
        Self { home, capacity, callers, grant, own_teams, link: RefCell::default(), viewers: Viewers::default() }
    }

    /// Returns when the link ends.
    pub async fn serve(self, stream: UnixStream) {
        let (session, (reader, writer)) = (Rc::new(self), stream.into_split());
        session.remove_old_packs().await;
        let (link, driver) = Link::over(BufReader::new(reader), writer, |request, bytes| {
            let session = session.clone();
            async move {
                let answer = session.answer(request, bytes).await;
                // The pod is about to end. Until then, what its killed process did must not be held against the Worker.
                if session.home.pod_contact().exists() && nightcrew_workers::pod::has_run_out_of_memory() {
                    std::future::pending::<()>().await;
                }
                match answer {
                    Ok((value, bytes)) => (Ok(value), bytes),
                    Err(refusal) => (Err(refusal), Vec::new()),
                }
            }
        });
        *session.link.borrow_mut() = Some(link);
        let end = driver.await;
        tracing::info!(name = session.grant.name, %end, "a link that was served has ended");
    }

    async fn answer(&self, request: Value, bytes: Vec<u8>) -> Result<(Value, Vec<u8>), Refusal> {
        let request: PeerRequest = serde_json::from_value(request).map_err(|error| {
            Code::BadRequest.because(format!("The question cannot be read: {error}."), "See `nightcrew peer list`.")
        })?;
        let (sandbox, request) = match request {
            PeerRequest::Confined { sandbox, request } => (self.sandbox_for(*sandbox), *request),
            request => (self.grant.settings.sandbox.clone(), request),
        };
        let sandbox = if only_reads(&request) { sandbox } else { self.within_a_pod(sandbox)? };
        if !only_reads(&request) {
            require_full_access(self.grant.access)?;
            // Guests' commands go back over the link that the caller works with, never over one that only reads an
            // offer.
            if let Some(link) = self.link.borrow().clone().filter(Link::is_open) {
                self.callers.set_link(&self.grant.name, link);
            }
        }
        let place = |checkout| GuestCheckout { checkout, sandbox: sandbox.clone() };
        match request {
            PeerRequest::Confined { .. } => Err(io_refusal("a request has one sandbox at most")),
            PeerRequest::Offer => self.offer().map(without_bytes).map_err(io_refusal),
            PeerRequest::Status | PeerRequest::Welcome { .. } | PeerRequest::Join { .. } => {
                (self.own_teams)(request).await.map(without_bytes)
            }
            PeerRequest::Launch { launch, binding, provider, checkout, profile, order } => self
                .launch(&launch, binding, Program::Agent(&provider), &place(checkout), profile, *order)
                .await
                .map(without_bytes),
            PeerRequest::Guest { launch, binding, order } => {
                self.order(&launch, binding, order).await.map(without_bytes)
            }
            PeerRequest::Facts { launch, cursor } => self.facts(&launch, cursor).await.map(without_bytes),
            PeerRequest::Rebind { launch, from, transfer } => {
                self.rebind(&launch, from, &transfer).await.map(without_bytes)
            }
            PeerRequest::Send { viewer, launch } => {
                let socket = async { Ok(self.guest(&launch).await?.0.folder.socket()) };
                self.viewers.send(viewer, socket, &bytes).await.map(without_bytes)
            }
            PeerRequest::Receive { viewer } => {
                Ok(self.viewers.receive(&viewer).await.map_or(without_bytes(false), |bytes| (true.into(), bytes)))
            }
            PeerRequest::HangUp { viewer } => {
                self.viewers.hang_up(&viewer);
                Ok(without_bytes(()))
            }
            PeerRequest::Prepare { checkout, like } => self.prepare(&place(checkout), &like).await.map(without_bytes),
            PeerRequest::Put { pack, offset } => self.write_pack(&pack, offset, bytes).await.map(without_bytes),
            PeerRequest::Get { pack, offset } => self.read_pack(&pack, offset).await.map(|bytes| (Value::Null, bytes)),
            PeerRequest::UpdateLane(update) => {
                self.update_lane(&place(update.checkout.clone()), *update).await.map(without_bytes)
            }
            PeerRequest::Collect { checkout, known, pack } => {
                self.collect(&place(checkout), &known, &pack).await.map(without_bytes)
            }
            PeerRequest::Discard { checkout, state } => self.discard(&place(checkout), state).await.map(without_bytes),
            PeerRequest::LaunchShell { launch, program, checkout, profile, order } => self
                .launch(&launch, 0, Program::Shell(&program), &place(checkout), profile, *order)
                .await
                .map(without_bytes),
            PeerRequest::Health { checkout, check, folder } => {
                self.check_health(&place(checkout), check, folder).await.map(without_bytes)
            }
            PeerRequest::Run(command) => {
                self.run_in_lane(&place(command.checkout.clone()), *command).await.map(without_bytes)
            }
            PeerRequest::StopRun { checkout, id } => {
                self.stop_command(&place(checkout), |own| own == id).map(without_bytes)
            }
            PeerRequest::LargeFiles { checkout } => self.large_files(&place(checkout)).await.map(without_bytes),
            PeerRequest::Pack { checkout, parcel, paths, pack } => {
                self.pack_parcel(&place(checkout), parcel, paths, &pack).await.map(without_bytes)
            }
            PeerRequest::Unpack { checkout, parcel, pack } => {
                self.unpack_parcel(&place(checkout), parcel, &pack).await.map(without_bytes)
            }
            PeerRequest::PrepareSubmodule { checkout, path, like } => {
                self.prepare_submodule(&place(checkout), &path, &like).await.map(without_bytes)
            }
            PeerRequest::TakeSubmodule { checkout, path, commit, pack } => {
                self.take_submodule(&place(checkout), &path, &commit, &pack).await.map(without_bytes)
            }
            PeerRequest::CollectSubmodule { checkout, path, commit, known, pack } => {
                self.collect_submodule(&place(checkout), &path, &commit, &known, &pack).await.map(without_bytes)
            }
        }
    }

    /// If this machine's owner has a sandbox too, the caller can only tighten it.
    fn sandbox_for(&self, callers: SandboxSettings) -> SandboxSettings {
        let own = &self.grant.settings.sandbox;
        if own.enabled { own.clone().tightened_by(&callers) } else { callers }
    }

    /// A pod that cannot hold a sandbox stands in for it, since nothing of the owner's is there. It cannot keep to a list
    /// of hosts, though.
    fn within_a_pod(&self, sandbox: SandboxSettings) -> Result<SandboxSettings, Refusal> {
        match sandbox.enabled && self.home.pod_contact().exists() && !nightcrew_workers::pod::can_hold_a_sandbox() {
            true if sandbox.network.is_some() => Err(io_refusal(
                "sandbox.network cannot be enforced under the pod's seccomp profile. Give the pool a template with the seccompProfile Unconfined, or use a NetworkPolicy in place of that setting",
            )),
            stands_in => Ok(SandboxSettings { enabled: sandbox.enabled && !stands_in, ..sandbox }),
        }
    }

    /// Holds the caller's repositories, lanes and packs.
    pub(super) fn callers_folder(&self) -> PathBuf {
        self.home.guests().join(&self.grant.name)
    }

    /// How many more agents this machine may start.
    pub(super) fn free_places(&self) -> usize {
        self.grant.settings.max_agents.saturating_sub(self.capacity.agents(None))
    }

    fn offer(&self) -> std::io::Result<PeerOffer> {
        let Hosting { name, access, program, settings, .. } = &self.grant;
        // A provider's command and variables may hold secrets, and stay here.
        let without_command = |(name, provider): (&String, &Provider)| {
            (name.clone(), Provider { command: Vec::new(), env: Default::default(), ..provider.clone() })
        };
        if self.home.pod_contact().exists() {
            // A full disk must not end the link.
            let _ = std::fs::File::open(self.home.pod_contact())
                .and_then(|file| file.set_modified(std::time::SystemTime::now()));
        }
        Ok(PeerOffer {
            runs_commands: true,
            version: env!("CARGO_PKG_VERSION").into(),
            // With the name in it, the caller can tell when two of its peers are the same one.
            identity: format!("{}/{name}", self.home.identity()?),
            program: program.clone(),
            knows_us_as: name.clone(),
            access: *access,
            free: self.free_places(),
            default_provider: settings.provider_for(nightcrew_core::state::Role::Worker, None).0,
            providers: settings.providers.iter().map(without_command).collect(),
        })
    }
}

/// Allows only letters and digits in a name from the caller, because it becomes part of a path.
pub(super) fn require_word(word: &str) -> Result<&str, Refusal> {
    let is_word = (1..=64).contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_alphanumeric());
    if is_word {
        Ok(word)
    } else {
        Err(io_refusal(format!("{word:.80} is no name of a launch, a pack or a repository")))
    }
}
