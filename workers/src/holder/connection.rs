//! One client's connection to a holder. Nothing here blocks, and a client that stops reading is sent nothing more.

use std::{
    io::{self, ErrorKind, Read, Write},
    os::unix::net::UnixStream,
};

use crate::{
    home::Home,
    platform::peer_pid,
    process::ownership::{ProcessOwner, is_daemon, process_owner_of},
    protocol::{Answer, json_line},
    terminal::Painter,
};

const LONGEST_LINE: usize = 32 << 20;

pub(super) enum ClientRole {
    Asking,
    Following { is_behind: bool },
    Viewing { painter: Painter, typing: bool, fits: bool },
}

pub(super) struct Connection {
    pub stream: UnixStream,
    /// The holder, job runner or daemon above the client. `None` for the owner's own processes and for the daemon
    /// itself.
    pub process_owner: Option<ProcessOwner>,
    pub is_daemon: bool,
    pub role: ClientRole,
    pub is_closed: bool,
    incoming: Vec<u8>,
    outgoing: Vec<u8>,
}

impl Connection {
    pub fn new(stream: UnixStream, home: &Home) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        let pid = peer_pid(&stream)?;
        Ok(Self {
            stream,
            process_owner: process_owner_of(home, pid)?,
            is_daemon: is_daemon(home, pid),
            role: ClientRole::Asking,
            is_closed: false,
            incoming: Vec::new(),
            outgoing: Vec::new(),
        })
    }

    /// Reads once, and returns the lines that are complete.
    pub fn receive(&mut self) -> Vec<Vec<u8>> {
        let mut buffer = [0; 16 << 10];
        let length = match self.stream.read(&mut buffer) {
            Err(error) if is_transient(&error) => return Vec::new(),
            read => read.unwrap_or(0),
        };
        self.is_closed |= length == 0 || self.incoming.len() > LONGEST_LINE;
        let mut lines = Vec::new();
        for piece in buffer[..length].split_inclusive(|byte| *byte == b'\n') {
            self.incoming.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                lines.push(std::mem::take(&mut self.incoming));
            }
        }
        lines
    }

    pub fn answer(&mut self, answer: &Answer) {
        // A client that sends more requests without reading the answers is dropped.
        self.is_closed |= self.has_output();
        self.send(&json_line(answer).expect("an answer is text"));
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.outgoing.extend_from_slice(bytes);
        if self.has_output() {
            match self.stream.write(&self.outgoing) {
                Ok(written) => drop(self.outgoing.drain(..written)),
                Err(error) => self.is_closed |= !is_transient(&error),
            }
        }
    }

    pub fn has_output(&self) -> bool {
        !self.outgoing.is_empty()
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
