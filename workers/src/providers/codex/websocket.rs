//! The connection to Codex's server: WebSocket frames on a Unix socket.

use std::{
    io::{self, ErrorKind},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    time::Duration,
};

use serde_json::Value;
use tungstenite::{Error, Message, WebSocket, client::client_with_config, protocol::WebSocketConfig};

use crate::providers::rpc::LARGEST;

/// The time limit for the handshake, which is the only time that the holder blocks on the server.
const HANDSHAKE: Duration = Duration::from_secs(2);

pub(super) struct ServerSocket {
    socket: WebSocket<UnixStream>,
    has_output: bool,
}

fn would_block(error: &Error) -> bool {
    matches!(error, Error::Io(error) if error.kind() == ErrorKind::WouldBlock)
}

impl ServerSocket {
    pub fn over(stream: UnixStream) -> io::Result<Self> {
        stream.set_read_timeout(Some(HANDSHAKE))?;
        let config = WebSocketConfig::default().max_message_size(Some(LARGEST)).max_frame_size(Some(LARGEST));
        let (socket, _) = client_with_config("ws://localhost/", stream, Some(config))
            .map_err(|error| io::Error::other(error.to_string()))?;
        socket.get_ref().set_nonblocking(true)?;
        Ok(Self { socket, has_output: false })
    }

    pub fn watched(&self) -> (BorrowedFd<'_>, bool) {
        (self.socket.get_ref().as_fd(), self.has_output)
    }

    /// Errors are ignored here, because the next read reports a broken connection.
    pub fn send(&mut self, frame: &Value) {
        self.has_output = self.socket.send(Message::text(frame.to_string())).as_ref().is_err_and(would_block);
    }

    /// The next frame, if one is there.
    pub fn read(&mut self) -> Result<Option<Vec<u8>>, String> {
        self.has_output = self.socket.flush().as_ref().is_err_and(would_block);
        loop {
            match self.socket.read() {
                Ok(message @ (Message::Text(_) | Message::Binary(_))) => return Ok(Some(message.into_data().into())),
                Ok(_) => {}
                Err(error) if would_block(&error) => return Ok(None),
                Err(error) => return Err(error.to_string()),
            }
        }
    }
}
