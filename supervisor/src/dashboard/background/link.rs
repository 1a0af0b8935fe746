//! A background thread's connection to the daemon, to the event loop and to the thread that refreshes.

use std::{
    io::Write,
    os::unix::net::UnixStream,
    sync::{Arc, mpsc::Sender},
};

use nightcrew_core::{api::Request, ids::TeamId};

use crate::{
    dashboard::{snapshot::OpenDetails, update::Update},
    wire::client::Client,
};

/// Work for the thread that refreshes the snapshot.
pub enum RefreshRequest {
    Status,
    Everything,
    /// These details are on the screen from here on.
    Details(OpenDetails),
    SaveLayout(Request),
    /// The sender is dropped once all earlier requests are done, which the other end can wait for.
    Flush(Sender<()>),
}

/// What a thread needs to call the daemon and to tell the dashboard.
#[derive(Clone)]
pub struct ThreadLink {
    pub client: Client,
    updates: Sender<Update>,
    wake_writer: Arc<UnixStream>,
    refresh_requests: Sender<RefreshRequest>,
}

impl ThreadLink {
    /// `wake_writer` gets a byte after each update, because the event loop polls file descriptors, not channels.
    pub fn new(
        client: Client,
        updates: Sender<Update>,
        wake_writer: UnixStream,
        refresh_requests: Sender<RefreshRequest>,
    ) -> Self {
        Self { client, updates, wake_writer: Arc::new(wake_writer), refresh_requests }
    }

    /// Errors are ignored. They mean that the dashboard has quit, or that the socket is full and will wake it anyway.
    pub fn send_update(&self, update: Update) {
        let _ = self.updates.send(update);
        let _ = (&*self.wake_writer).write(&[0]);
    }

    pub fn request_refresh(&self, request: RefreshRequest) {
        let _ = self.refresh_requests.send(request);
    }

    pub fn client_of(&self, team: Option<&TeamId>) -> Client {
        Client { team: team.map(|id| id.0.clone()), ..self.client.clone() }
    }
}
