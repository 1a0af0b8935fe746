//! The links that this daemon has dialled, by the peer's name, and sending requests over them.

use std::{cell::RefCell, collections::BTreeMap, fs::File, os::unix::fs::FileExt, path::Path, rc::Rc, sync::Arc};

use nightcrew_core::{
    api::{Code, Refusal},
    state::{LinkState, PeerOffer, Peers},
};
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, futures::Notified, watch};

use super::{
    link::{Link, MAX_CHUNK},
    protocol::PeerRequest,
};
use crate::blocking::off_thread;

#[derive(Clone, Default)]
pub struct Links {
    /// Whether each peer can be reached, and what it offers.
    peers: watch::Sender<Arc<Peers>>,
    open: Rc<RefCell<BTreeMap<String, Link>>>,
    refresh: Rc<Notify>,
}

/// The refusal for a failure on a peer, or on the way to one, that has no code of its own.
pub fn io_refusal(error: impl std::fmt::Display) -> Refusal {
    Code::Io.because(error.to_string(), "See `nightcrew peer list`.")
}

impl Links {
    pub fn peers(&self) -> Arc<Peers> {
        self.peers.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Arc<Peers>> {
        self.peers.subscribe()
    }

    pub(super) fn mark_up(&self, peer: &str, link: Link, offer: PeerOffer) {
        self.open.borrow_mut().insert(peer.into(), link);
        self.publish(peer, Some(LinkState::Up(offer)));
    }

    /// Records that the peer has no link. Without a `reach`, the peer itself is forgotten.
    pub fn mark_down(&self, peer: &str, reach: Option<LinkState>) {
        self.open.borrow_mut().remove(peer);
        self.publish(peer, reach);
    }

    /// Wakes the subscribers only on a change, because each change makes every Team tick.
    fn publish(&self, peer: &str, reach: Option<LinkState>) {
        self.peers.send_if_modified(|peers| {
            let has_changed = peers.get(peer) != reach.as_ref();
            match reach.filter(|_| has_changed) {
                Some(reach) => drop(Arc::make_mut(peers).insert(peer.into(), reach)),
                None if has_changed => drop(Arc::make_mut(peers).remove(peer)),
                None => {}
            }
            has_changed
        });
    }

    /// Counts one free place less on the peer right after a launch, so that no Team goes by the old offer meanwhile.
    pub fn count_launch(&self, peer: &str) {
        if nightcrew_core::state::pool_and_pod(peer).is_some() {
            return;
        }
        if let Some(LinkState::Up(offer)) = self.peers().get(peer) {
            self.publish(peer, Some(LinkState::Up(PeerOffer { free: offer.free.saturating_sub(1), ..offer.clone() })));
        }
        self.refresh_offers();
    }

    /// Waits for the peer's link. Returns false for a release that runs only agents, and for a peer that is removed.
    pub async fn runs_commands(&self, peer: &str) -> bool {
        let mut changes = self.subscribe();
        let peers = changes.wait_for(|peers| matches!(peers.get(peer), None | Some(LinkState::Up(_)))).await;
        peers.is_ok_and(|peers| matches!(peers.get(peer), Some(LinkState::Up(offer)) if offer.runs_commands))
    }

    /// Has every peer asked for its offer again.
    pub fn refresh_offers(&self) {
        self.refresh.notify_waiters();
    }

    pub(super) fn refresh_wanted(&self) -> Notified<'_> {
        self.refresh.notified()
    }

    /// Sends the request once. It is refused at once while the link is down.
    pub async fn request_once<T: DeserializeOwned>(
        &self,
        peer: &str,
        request: &PeerRequest,
        bytes: &[u8],
    ) -> Result<(T, Vec<u8>), Refusal> {
        let link = self.open.borrow().get(peer).cloned();
        let answer = match link {
            Some(link) => link.request(request, bytes).await,
            None => None,
        };
        match (answer, self.peers().get(peer)) {
            (Some((reply, bytes)), _) => Ok((serde_json::from_value(reply?).map_err(io_refusal)?, bytes)),
            (None, None) => {
                Err(Code::UnknownPeer.because(format!("There is no peer {peer:.80}."), "See `nightcrew peer list`."))
            }
            (None, _) => Err(Code::PeerUnreachable
                .because(format!("The peer {peer} is unreachable."), "See why with `nightcrew peer list`.")),
        }
    }

    /// Resends the request after each reconnect, until it is answered or the peer is removed.
    pub async fn request<T: DeserializeOwned>(&self, peer: &str, request: &PeerRequest) -> Result<T, Refusal> {
        self.request_with_bytes(peer, request, &[]).await.map(|(answer, _)| answer)
    }

    async fn request_with_bytes<T: DeserializeOwned>(
        &self,
        peer: &str,
        request: &PeerRequest,
        bytes: &[u8],
    ) -> Result<(T, Vec<u8>), Refusal> {
        let mut changes = self.subscribe();
        loop {
            changes.mark_unchanged();
            match self.request_once(peer, request, bytes).await {
                Err(refusal) if refusal.code == Code::PeerUnreachable => drop(changes.changed().await),
                answer => return answer,
            }
        }
    }

    /// Sends a git pack in chunks, so that a link which is cut costs only the chunk that was on its way.
    pub(super) async fn upload(&self, peer: &str, pack: &str, file: &Path) -> Result<(), Refusal> {
        let (file, mut offset) = (Arc::new(File::open(file).map_err(io_refusal)?), 0);
        loop {
            let file = file.clone();
            let chunk = off_thread(move || read_chunk(&file, offset)).await.map_err(io_refusal)?;
            if chunk.is_empty() {
                return Ok(());
            }
            self.request_with_bytes::<()>(peer, &PeerRequest::Put { pack: pack.into(), offset }, &chunk).await?;
            offset += chunk.len() as u64;
        }
    }

    pub(super) async fn download(&self, peer: &str, pack: &str, file: &Path) -> Result<(), Refusal> {
        let (file, mut offset) = (Arc::new(File::create(file).map_err(io_refusal)?), 0);
        loop {
            let get = PeerRequest::Get { pack: pack.into(), offset };
            let ((), chunk) = self.request_with_bytes(peer, &get, &[]).await?;
            if chunk.is_empty() {
                return Ok(());
            }
            let (file, length) = (file.clone(), chunk.len() as u64);
            off_thread(move || file.write_all_at(&chunk, offset)).await.map_err(io_refusal)?;
            offset += length;
        }
    }
}

/// Reads as much as fits in one frame. The chunk is empty at the file's end.
pub fn read_chunk(file: &File, offset: u64) -> std::io::Result<Vec<u8>> {
    let mut chunk = vec![0; MAX_CHUNK];
    let length = file.read_at(&mut chunk, offset)?;
    chunk.truncate(length);
    Ok(chunk)
}
