//! A launch whose holder runs on a peer. Its requests wait while the link is down, and its journal stays on the peer
//! until it has been read.

use std::{fs, io, path::Path, rc::Rc};

use nightcrew_core::{
    api::{Code, Refusal},
    ids::Nonce,
    input::LaunchEnd,
    state::{LaunchOrder, Receipt, Remote, ShellOrder},
};
use nightcrew_workers::{checkout::Checkout, git::PushGuard, protocol::HolderRequest};

use super::{
    context::TabContext,
    facts::FactSender,
    host::{Launched, TabHost},
    launch::{Launch, Program},
};
use crate::{
    blocking::remove_tree,
    checkouts::git_for,
    peers::{
        lane_copy::{LaneCopy, lane_checkout, reading_checkout},
        protocol::{Facts, GuestOrder, PeerRequest},
        viewing,
    },
    supervision::back_off,
};

pub(super) struct PeerHost {
    context: Rc<TabContext>,
    launch: Nonce,
}

fn io_error(refusal: Refusal) -> io::Error {
    io::Error::other(crate::peers::protocol::in_words(refusal))
}

impl PeerHost {
    pub fn new(context: Rc<TabContext>, launch: Nonce) -> Self {
        Self { context, launch }
    }

    async fn order(&self, order: GuestOrder) -> io::Result<String> {
        self.order_launch(&self.launch, order).await
    }

    /// Retries while the link is read-only, and while a transfer is under way: the peer then has the new binding before
    /// this Team has stored it, and refuses the old one.
    async fn order_launch(&self, launch: &Nonce, order: GuestOrder) -> io::Result<String> {
        for failures in 1.. {
            let Some(Remote { peer, binding, .. }) = self.context.current_remote().await else { break };
            let is_rebinding = async || {
                self.context.current_remote().await.is_some_and(|now| now.transfer.is_some() || now.binding != binding)
            };
            let request = PeerRequest::Guest { launch: launch.clone(), binding, order: order.clone() };
            match self.context.links.request(&peer, &request).await {
                Err(Refusal { code: Code::ReadOnlyPeer, .. }) => back_off(failures).await,
                Err(Refusal { code: Code::StaleBinding, .. }) if is_rebinding().await => back_off(failures).await,
                answer => return answer.map_err(io_error),
            }
        }
        Err(io::Error::other("The tab has gone to another Team."))
    }

    /// A shell works in the checkout of the Worker that opened it.
    fn checkout_of_shell(&self, remote: &Remote) -> io::Result<crate::peers::protocol::PeerCheckout> {
        let of_lane = remote.branch.as_ref().map(|branch| lane_checkout(&self.context.current_config(), branch));
        remote
            .reading
            .as_deref()
            .map(reading_checkout)
            .or(of_lane)
            .ok_or_else(|| io::Error::other("its Worker has no lane there"))
    }

    /// Keeps the launch's local socket open for viewers. It never returns.
    async fn serve_viewers(&self, peer: &str) {
        for failures in 1.. {
            if let Err(error) = viewing::serve(&self.context.home, &self.context.links, peer, &self.launch).await {
                tracing::warn!(%error, launch = %self.launch, "a remote tab cannot be shown");
            }
            back_off(failures).await;
        }
    }

    /// Returns true once the launch has ended, and false if the tab has gone to another Team, which then follows it
    /// from its own cursor.
    async fn send_facts(&self, peer: &str, facts: &mut FactSender) -> bool {
        let mut failures = 0;
        while self.context.current_remote().await.is_some() {
            let request = PeerRequest::Facts { launch: self.launch.clone(), cursor: facts.cursor };
            let end = match self.context.links.request::<Facts>(peer, &request).await {
                Ok(Facts { entries, vanished: None }) => match facts.send_entries(entries).await {
                    true => return true,
                    false => continue,
                },
                Ok(Facts { vanished: Some(false), .. }) => LaunchEnd::Halted,
                Ok(Facts { vanished: Some(true), .. }) => LaunchEnd::Died { how: "lost its holder".into() },
                Err(refusal) if refusal.code == Code::UnknownPeer => {
                    LaunchEnd::Died { how: format!("was given up with its peer {peer}") }
                }
                Err(refusal) if refusal.code == Code::UnknownSession => {
                    LaunchEnd::Died { how: format!("is no longer known to its peer {peer}") }
                }
                Err(_) => {
                    failures += 1;
                    back_off(failures).await;
                    continue;
                }
            };
            facts.send_end_without_holder(end).await;
            return true;
        }
        false
    }

    /// Has the peer remove the ended launch's files, and keeps its last screen here.
    async fn fetch_last_screen(&self) {
        let folder = self.context.home.launch(&self.launch.0);
        let _ = fs::remove_file(folder.socket());
        if let Ok(screen) = self.order(GuestOrder::Forget).await {
            // This fails if the Team has removed the folder meanwhile, and then no one wants the screen.
            let _ = fs::write(folder.last_screen(), screen);
        }
        if self.context.tab.pod().is_none() {
            self.context.links.refresh_offers();
        }
    }
}

impl TabHost for PeerHost {
    /// Only the order and the profile are sent. The peer uses its own settings and checkout.
    async fn launch(&self, Launch { order, profile, program, .. }: Launch<'_>) -> io::Result<Launched> {
        let TabContext { home, directory, links, config, .. } = &*self.context;
        let (Some(remote), Some(team)) = (self.context.current_remote().await, directory.get(&config.id)) else {
            // The tab has gone to another Team, which launches it if that is still needed.
            return Ok(Launched::Started);
        };
        let sandbox = order.sandbox.as_ref().map(|own| own.settings.clone()).unwrap_or_default();
        if let Some(replaced) = &order.replaces {
            let _ = self.order_launch(replaced, GuestOrder::Forget).await;
            let _ = remove_tree(home.launch(&replaced.0).0).await;
        }
        if let Program::Shell(program) = program {
            let (launch, program, checkout) =
                (self.launch.clone(), program.to_owned(), self.checkout_of_shell(&remote)?);
            // A Worker that the peer had started itself has not been given its checkout yet.
            if remote.reading.is_some() {
                let copy = LaneCopy {
                    links,
                    git: &git_for(&team.config),
                    config: &team.config,
                    peer: &remote.peer,
                    checkout: checkout.clone(),
                };
                copy.push_for_reading().await.map_err(io::Error::other)?;
            }
            let request = PeerRequest::LaunchShell { launch, program, checkout, profile, order: Box::new(order) };
            return links
                .request(&remote.peer, &request.under(&sandbox))
                .await
                .map(|()| Launched::Started)
                .map_err(io_error);
        }
        let Remote { peer, binding, provider_name: provider, reading, .. } = remote;
        let lane = order.task.as_ref().and_then(|task| team.tasks.current().get(task)?.lane.as_ref());
        let checkout =
            reading.as_deref().map(reading_checkout).or(lane.map(|lane| lane_checkout(config, &lane.branch)));
        let checkout = checkout.ok_or_else(|| io::Error::other("it has no lane there"))?;
        if reading.is_some() {
            let copy = LaneCopy {
                links,
                git: &git_for(&team.config),
                config: &team.config,
                peer: &peer,
                checkout: checkout.clone(),
            };
            copy.push_for_reading().await.map_err(|error| io::Error::other(error.to_string()))?;
        }
        let order = Box::new(LaunchOrder { folder: Default::default(), ..order });
        let request = PeerRequest::Launch { launch: self.launch.clone(), binding, provider, checkout, profile, order };
        let answer = links.request(&peer, &request.under(&sandbox)).await;
        links.count_launch(&peer);
        match answer {
            Ok(()) => Ok(Launched::Started),
            Err(Refusal { code: Code::AtCapacity, .. }) => Ok(Launched::NoRoom),
            Err(refusal) => Err(io_error(refusal)),
        }
    }

    async fn deliver(&self, id: String, text: String, as_user: bool) -> io::Result<()> {
        self.order(GuestOrder::Deliver { id, text, as_user }).await.map(drop)
    }

    async fn interrupt(&self) -> io::Result<()> {
        self.order(GuestOrder::Holder(HolderRequest::Interrupt)).await.map(drop)
    }

    async fn permit(&self, question: String, allows: bool) -> io::Result<()> {
        self.order(GuestOrder::Holder(HolderRequest::Permit { question, allows })).await.map(drop)
    }

    async fn last_output(&self) -> io::Result<String> {
        self.order(GuestOrder::Holder(HolderRequest::LastOutput)).await
    }

    async fn pulse(&self) -> io::Result<Option<u64>> {
        Ok(self.order(GuestOrder::Holder(HolderRequest::Pulse)).await.ok().and_then(|pulse| pulse.parse().ok()))
    }

    /// The core checks the access of a pair's agents only, and those never run on a peer.
    async fn check_access(&self) -> io::Result<()> {
        Ok(())
    }

    async fn stop(&self) -> io::Result<()> {
        self.order(GuestOrder::Stop).await.map(drop)
    }

    async fn order_shell(&self, order: ShellOrder) -> io::Result<()> {
        self.order(GuestOrder::Holder(super::shell::holder_request(order))).await.map(drop)
    }

    async fn check_health(&self, _: Checkout, check: String, folder: &Path) -> io::Result<()> {
        let remote = self.context.current_remote().await.ok_or_else(|| io::Error::other("its shell is gone"))?;
        let request = PeerRequest::Health { checkout: self.checkout_of_shell(&remote)?, check, folder: folder.into() };
        self.context
            .links
            .request(&remote.peer, &request.under(&self.context.current_config().settings.sandbox))
            .await
            .map_err(io_error)
    }

    /// Gives up only on a refusal which shows that the transfer has not happened, or cannot matter any more. After any
    /// other failure the peer may have stored the new binding, so the request is repeated.
    async fn rebind(&self, transfer: String, from: u64) -> io::Result<Option<Receipt>> {
        let request = PeerRequest::Rebind { launch: self.launch.clone(), from, transfer };
        for failures in 1.. {
            let Some(Remote { peer, transfer: Some(intent), .. }) = self.context.current_remote().await else { break };
            match self.context.links.request(&peer, &request).await {
                Ok(receipt) if receipt == intent.expected => return Ok(Some(receipt)),
                Err(refusal @ Refusal { code: Code::UnknownSession | Code::StaleBinding | Code::UnknownPeer, .. }) => {
                    return Err(io_error(refusal));
                }
                _ => back_off(failures).await,
            }
        }
        Ok(None)
    }

    async fn vacate(&self, peer: &str, reading: &str) -> io::Result<()> {
        let discard = PeerRequest::Discard { checkout: reading_checkout(reading), state: None };
        self.context.links.request(peer, &discard).await.map_err(io_error)
    }

    fn push_guard(&self) -> Option<PushGuard> {
        None
    }

    async fn follow(self, mut facts: FactSender) {
        let Some(Remote { peer, .. }) = self.context.current_remote().await else { return };
        let has_ended = tokio::select! {
            () = self.serve_viewers(&peer) => false,
            has_ended = self.send_facts(&peer, &mut facts) => has_ended,
        };
        if has_ended {
            self.fetch_last_screen().await;
        }
    }
}
