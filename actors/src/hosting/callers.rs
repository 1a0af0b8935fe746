//! What outlasts a single served link: the way back to each caller, and the locks on the files that are kept for them.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    path::{Path, PathBuf},
    rc::Rc,
    sync::Arc,
};

use nightcrew_core::{
    api::{Call, Code, Reply},
    ids::Nonce,
};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::peers::{Link, protocol::RelayedCall};

/// The id of a command, and the switch that ends it.
type RunningCommand = (String, tokio::sync::watch::Sender<bool>);

#[derive(Clone, Default)]
pub struct Callers {
    /// By the caller's name.
    links: Rc<RefCell<BTreeMap<String, Link>>>,
    locks: Rc<RefCell<BTreeMap<PathBuf, Arc<Mutex<()>>>>>,
    /// By the path of the lane's copy.
    pub(super) commands: Rc<RefCell<BTreeMap<PathBuf, RunningCommand>>>,
    /// A gate takes this for reading, and for writing if it is to run alone.
    pub(super) gates: Arc<tokio::sync::RwLock<()>>,
}

impl Callers {
    pub(super) fn set_link(&self, caller: &str, link: Link) {
        self.links.borrow_mut().insert(caller.to_owned(), link);
    }

    /// Locks a lane, a repository, a pack or a launch, by its path. Waiters get the lock in the order in which they
    /// came.
    ///
    /// All links share the locks, because a request from a link that has ended may still be running when it is resent.
    pub(super) async fn lock(&self, path: &Path) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.locks.borrow_mut();
            locks.retain(|_, lock| Arc::strong_count(lock) > 1);
            locks.entry(path.to_owned()).or_default().clone()
        };
        lock.lock_owned().await
    }

    /// Passes a guest's command on to the machine that has its Team. `launch` is the name of the guest's launch folder.
    pub async fn relay(&self, launch: &Nonce, call: Call) -> Reply {
        let (caller, nonce) = launch.0.rsplit_once('-').unwrap_or_default();
        let relayed = RelayedCall { launch: Nonce(nonce.into()), call: Call { token: None, folder: None, ..call } };
        let link = self.links.borrow().get(caller).cloned();
        let answer = match link {
            Some(link) => link.request(&relayed, &[]).await,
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
