//! The Repo actor, one for each git repository. It runs the changes of all Teams to that repository one at a time.

use actix::{Actor, Addr, AtomicResponse, Context, Handler, Message, Supervised, WrapFuture};
use futures_util::{FutureExt, future::BoxFuture};

use crate::supervision::supervise;

#[derive(Clone)]
pub struct Repo {
    actor: Addr<RepoActor>,
}

impl Repo {
    pub fn start() -> Self {
        Self { actor: supervise(RepoActor) }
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
