//! This daemon's links to its peers. Each is dialled again for as long as the registry has its peer.

mod dialling;
pub mod hosting;
mod link;
pub mod protocol;
pub mod viewing;

use std::{cell::RefCell, collections::BTreeMap, fs::File, os::unix::fs::FileExt, path::Path, rc::Rc, sync::Arc};

use nightcrew_core::{
    api::{Code, Refusal},
    state::{Offer, Peers, Reach},
};
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};

pub use self::{
    dialling::{keep_links, try_out},
    link::{GREETING, VERSION},
};
use self::{
    link::{CHUNK, Link},
    protocol::Ask,
};

#[derive(Clone, Default)]
pub struct Links {
    /// As the Teams see them.
    pub reach: watch::Sender<Arc<Peers>>,
    open: Rc<RefCell<BTreeMap<String, Link>>>,
    /// Has every offer read again, since some peer's room has changed.
    pub stale: Rc<Notify>,
}

pub fn failed(error: impl std::fmt::Display) -> Refusal {
    Code::Io.because(error.to_string(), "See `nightcrew peer list`.")
}

impl Links {
    pub fn now(&self) -> Arc<Peers> {
        self.reach.borrow().clone()
    }

    /// With no reach, the peer is gone.
    fn set(&self, peer: &str, reach: Option<Reach>) {
        self.reach.send_if_modified(|peers| {
            let is_news = peers.get(peer) != reach.as_ref();
            match reach.filter(|_| is_news) {
                Some(reach) => drop(Arc::make_mut(peers).insert(peer.into(), reach)),
                None if is_news => drop(Arc::make_mut(peers).remove(peer)),
                None => {}
            }
            is_news
        });
    }

    /// Until the next offer says so too.
    pub fn spend_room(&self, peer: &str) {
        if let Some(Reach::Up(offer)) = self.now().get(peer) {
            self.set(peer, Some(Reach::Up(Offer { free: offer.free.saturating_sub(1), ..offer.clone() })));
        }
        self.stale.notify_waiters();
    }

    /// Refused at once while the link is down.
    pub async fn ask_once<T: DeserializeOwned>(
        &self,
        peer: &str,
        ask: &Ask,
        bytes: &[u8],
    ) -> Result<(T, Vec<u8>), Refusal> {
        let link = self.open.borrow().get(peer).cloned();
        let answer = match link {
            Some(link) => link.ask(ask, bytes).await,
            None => None,
        };
        match (answer, self.now().get(peer)) {
            (Some((reply, bytes)), _) => Ok((serde_json::from_value(reply?).map_err(failed)?, bytes)),
            (None, None) => {
                Err(Code::UnknownPeer.because(format!("There is no peer {peer:.80}."), "See `nightcrew peer list`."))
            }
            (None, _) => Err(Code::PeerUnreachable
                .because(format!("The peer {peer} is unreachable."), "See why with `nightcrew peer list`.")),
        }
    }

    /// Asks until it is answered, over however many links, or until the peer is removed.
    pub async fn exchange<T: DeserializeOwned>(
        &self,
        peer: &str,
        ask: &Ask,
        bytes: &[u8],
    ) -> Result<(T, Vec<u8>), Refusal> {
        let mut changes = self.reach.subscribe();
        loop {
            changes.mark_unchanged();
            match self.ask_once(peer, ask, bytes).await {
                Err(refusal) if refusal.code == Code::PeerUnreachable => drop(changes.changed().await),
                answer => return answer,
            }
        }
    }

    pub async fn ask<T: DeserializeOwned>(&self, peer: &str, ask: &Ask) -> Result<T, Refusal> {
        self.exchange(peer, ask, &[]).await.map(|(answer, _)| answer)
    }

    /// A link that is cut in the middle costs only the chunk that was on its way.
    pub async fn put(&self, peer: &str, pack: &str, file: &Path) -> Result<(), Refusal> {
        let (file, mut chunk, mut offset) = (File::open(file).map_err(failed)?, vec![0; CHUNK], 0);
        loop {
            let length = file.read_at(&mut chunk, offset).map_err(failed)?;
            if length == 0 {
                return Ok(());
            }
            self.exchange::<()>(peer, &Ask::Put { pack: pack.into(), offset }, &chunk[..length]).await?;
            offset += length as u64;
        }
    }

    pub async fn get(&self, peer: &str, pack: &str, file: &Path) -> Result<(), Refusal> {
        let (file, mut offset) = (File::create(file).map_err(failed)?, 0);
        loop {
            let ((), chunk) = self.exchange(peer, &Ask::Get { pack: pack.into(), offset }, &[]).await?;
            if chunk.is_empty() {
                return Ok(());
            }
            file.write_all_at(&chunk, offset).map_err(failed)?;
            offset += chunk.len() as u64;
        }
    }
}
