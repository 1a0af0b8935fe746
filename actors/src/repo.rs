//! The Repo actor, one for each git repository. It runs the changes of all Teams to that repository one at a time, and
//! has a landing lock for each destination branch.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use actix::{Actor, Addr, AtomicResponse, Context, Handler, Message, Supervised, WrapFuture};
use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::supervision::supervise;

/// A wave's lock on its destination branch, empty until it is taken. It is held from the first merge to the
/// fast-forward: if Teams raced instead, the one with the slowest tests would start over whenever another landed, and
/// might never land.
pub type LandingLock = OnceLock<OwnedMutexGuard<()>>;

#[derive(Clone)]
pub struct Repo {
    actor: Addr<RepoActor>,
    destinations: Arc<Mutex<BTreeMap<String, Arc<Mutex<()>>>>>,
}

impl Repo {
    pub fn start() -> Self {
        Self { actor: supervise(RepoActor), destinations: Arc::default() }
    }

    /// Takes the landing lock of `branch` into `lock`, after all earlier takers have dropped theirs.
    pub async fn lock_for_landing(&self, branch: &str, lock: &LandingLock) {
        if lock.get().is_none() {
            let destination = self.destinations.lock().await.entry(branch.to_owned()).or_default().clone();
            let _ = lock.set(destination.lock_owned().await);
        }
    }

    /// Runs `work` alone, after all that was queued before it.
    pub async fn queue<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> T {
        self.actor.send(Work(work.boxed())).await.expect("work fails only by a panic, which goes on in its effect")
    }
}

struct RepoActor;
struct Work<T>(BoxFuture<'static, T>);

impl Actor for RepoActor {
    type Context = Context<Self>;
}

impl Supervised for RepoActor {}

impl<T: 'static> Message for Work<T> {
    type Result = T;
}

impl<T: 'static> Handler<Work<T>> for RepoActor {
    type Result = AtomicResponse<Self, T>;

    fn handle(&mut self, Work(work): Work<T>, _: &mut Context<Self>) -> Self::Result {
        AtomicResponse::new(Box::pin(work.into_actor(self)))
    }
}
