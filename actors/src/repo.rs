//! The Repo actor: the queue in which all Teams of one git repository change it, and the order in which they land.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use actix::{Actor, Addr, AtomicResponse, Context, Handler, Message, Supervised, WrapFuture};
use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::supervision::keep;

/// A wave's hold on its destination, once it has one. It lasts from the first merge to the fast-forward: if Teams raced
/// instead, the one with the slowest tests would start over whenever another landed, and might never land.
pub type Claim = OnceLock<OwnedMutexGuard<()>>;

#[derive(Clone)]
pub struct Repo {
    actor: Addr<RepoActor>,
    destinations: Arc<Mutex<BTreeMap<String, Arc<Mutex<()>>>>>,
}

impl Repo {
    pub fn start() -> Self {
        Self { actor: keep(RepoActor), destinations: Arc::default() }
    }

    /// Returns when all earlier claims on `branch` have been dropped.
    pub async fn claim(&self, branch: &str, claim: &Claim) {
        if claim.get().is_none() {
            let destination = self.destinations.lock().await.entry(branch.to_owned()).or_default().clone();
            let _ = claim.set(destination.lock_owned().await);
        }
    }

    /// Runs `work` after all that was queued before it, and alone.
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
