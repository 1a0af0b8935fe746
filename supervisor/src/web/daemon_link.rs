//! Carries the page's requests from its thread to the daemon's. They arrive as the owner's.

use std::{future::Future, pin::Pin};

use nightcrew_actors::Daemon;
use nightcrew_core::api::{Call, Code, Request, WIRE_VERSION};
use serde::de::DeserializeOwned;
use tokio::sync::{mpsc, oneshot};

use crate::error::{Result, io_failure};

type Work = Box<dyn FnOnce(Daemon) -> Pin<Box<dyn Future<Output = ()>>> + Send>;

#[derive(Clone)]
pub struct DaemonLink(mpsc::UnboundedSender<Work>);

pub struct Requests(mpsc::UnboundedReceiver<Work>);

impl Requests {
    pub async fn answer(mut self, daemon: Daemon) {
        while let Some(work) = self.0.recv().await {
            actix::spawn(work(daemon.clone()));
        }
    }
}

impl DaemonLink {
    pub fn new() -> (Self, Requests) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), Requests(receiver))
    }

    /// Runs `work` on the daemon's thread. It goes on if the caller is dropped.
    pub async fn with_daemon<T: Send + 'static, F: Future<Output = T> + 'static>(
        &self,
        work: impl FnOnce(Daemon) -> F + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let _ = self.0.send(Box::new(|daemon| Box::pin(async { drop(sender.send(work(daemon).await)) })));
        receiver.await.map_err(|_| {
            Code::Internal
                .because("The daemon hit a bug while it handled this.", "`nightcrew daemon status` names the log.")
        })
    }

    /// A request that is sent again with the same `id` acts once.
    pub async fn call<T: DeserializeOwned>(&self, id: String, team: Option<String>, request: Request) -> Result<T> {
        let call = Call { version: WIRE_VERSION, id, token: None, team, folder: None, request };
        let answer = self.with_daemon(|daemon| async move { daemon.call(call, None).await.0 }).await??;
        serde_json::from_str(answer.get()).map_err(io_failure("The daemon's answer cannot be read"))
    }
}
