//! Accepts the page's connections, and limits them, so that they cannot use up the daemon's file descriptors.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, task::JoinHandle};

/// One more connection ends the oldest of its kind: of the owner's, or of those that have shown no session yet.
const MOST_OWNERS: usize = 200;
const MOST_STRANGERS: usize = 100;
/// How long a connection may be idle, or take to send a request's head.
const HEAD_TIME: Duration = Duration::from_secs(15);
const HEAD_BYTES: usize = 64 << 10;

/// Set by the guard, once a request on the connection has had a session.
#[derive(Clone, Default)]
pub struct IsOwners(Arc<AtomicBool>);

impl IsOwners {
    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Returns only if the listener cannot be used.
pub async fn serve(listener: std::net::TcpListener, router: Router) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, mut open) = (TcpListener::from_std(listener)?, Vec::<(IsOwners, JoinHandle<()>)>::new());
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        open.retain(|(_, task)| !task.is_finished());
        for (kind, most) in [(true, MOST_OWNERS), (false, MOST_STRANGERS)] {
            let own = open.iter().rev().filter(|(is_owners, _)| is_owners.0.load(Ordering::Relaxed) == kind);
            own.skip(most - 1).for_each(|(_, task)| task.abort());
        }
        let (is_owners, _) = (IsOwners::default(), stream.set_nodelay(true));
        let service = TowerToHyperService::new(router.clone().layer(Extension(is_owners.clone())));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIME)
            .max_buf_size(HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        open.push((is_owners, tokio::spawn(async { drop(connection.await) })));
        // The new connection gets to show its session before the next one is counted.
        tokio::task::yield_now().await;
    }
}
