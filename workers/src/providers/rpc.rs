//! JSON-RPC as Codex and ACP agents speak it, and non-blocking pipes to a program that does not use the terminal.

use std::{
    collections::BTreeMap,
    io::{ErrorKind, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The most bytes in one frame.
pub(super) const LARGEST: usize = 32 << 20;

#[derive(Deserialize)]
pub(super) struct Failure {
    pub code: i64,
    pub message: String,
    #[serde(default)]
    pub data: Value,
}

pub(super) enum Frame<Purpose> {
    Reply(Purpose, Result<Value, Failure>),
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Failure>,
}

/// The requests that await a reply, each with its purpose.
pub(super) struct Calls<Purpose> {
    last: u64,
    open: BTreeMap<u64, Purpose>,
}

impl<Purpose> Default for Calls<Purpose> {
    fn default() -> Self {
        Self { last: 0, open: BTreeMap::new() }
    }
}

impl<Purpose> Calls<Purpose> {
    pub fn request(&mut self, purpose: Purpose, method: &str, params: impl Serialize) -> Value {
        self.last += 1;
        self.open.insert(self.last, purpose);
        json!({"jsonrpc": "2.0", "id": self.last, "method": method, "params": params})
    }

    /// Parses a frame. An error never quotes the frame, so it is safe to log.
    pub fn read(&mut self, bytes: &[u8]) -> Result<Frame<Purpose>, &'static str> {
        let Envelope { id, method, params, result, error } =
            serde_json::from_slice(bytes).map_err(|_| "a frame that is no JSON-RPC")?;
        match (id, method) {
            (Some(id), Some(method)) => Ok(Frame::Request { id, method, params }),
            (None, Some(method)) => Ok(Frame::Notification { method, params }),
            (id, None) => {
                let purpose = id.and_then(|id| self.open.remove(&id.as_u64()?)).ok_or("a reply to no request")?;
                Ok(Frame::Reply(purpose, error.map_or(Ok(result), Err)))
            }
        }
    }
}

pub(super) fn notification(method: &str, params: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub(super) fn reply(id: &Value, result: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

/// One end of a program's pipe. It never blocks, and is no longer watched once the program has closed it.
#[derive(Default)]
pub(super) struct Pipe {
    stream: Option<UnixStream>,
    outgoing: Vec<u8>,
    line: Vec<u8>,
    is_overlong: bool,
}

impl Pipe {
    pub fn new(stream: UnixStream) -> Self {
        Self { stream: Some(stream), ..Self::default() }
    }

    pub fn watched(&self) -> Option<(BorrowedFd<'_>, bool)> {
        Some((self.stream.as_ref()?.as_fd(), !self.outgoing.is_empty()))
    }

    pub fn send(&mut self, frame: &Value) {
        self.outgoing.extend(format!("{frame}\n").into_bytes());
        self.flush();
    }

    fn flush(&mut self) {
        match self.stream.as_mut().filter(|_| !self.outgoing.is_empty()).map(|stream| stream.write(&self.outgoing)) {
            Some(Ok(written)) => drop(self.outgoing.drain(..written)),
            Some(Err(error)) if error.kind() != ErrorKind::WouldBlock => self.outgoing.clear(),
            _ => {}
        }
    }

    pub fn read(&mut self) -> Vec<u8> {
        self.flush();
        let mut buffer = vec![0; 256 << 10];
        match self.stream.as_mut().map(|stream| stream.read(&mut buffer)) {
            Some(Ok(length @ 1..)) => buffer.truncate(length),
            Some(Err(error)) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                buffer.clear()
            }
            _ => (self.stream, buffer) = (None, Vec::new()),
        }
        buffer
    }

    /// Reads once, and returns the lines that are complete. `None` stands for a line that was over the limit.
    pub fn read_lines(&mut self) -> Vec<Option<Vec<u8>>> {
        let mut lines = Vec::new();
        for piece in self.read().split_inclusive(|byte| *byte == b'\n') {
            self.line.extend_from_slice(piece);
            if self.line.len() > LARGEST {
                (self.line, self.is_overlong) = (Vec::new(), true);
            }
            if piece.ends_with(b"\n") {
                lines.push(Some(std::mem::take(&mut self.line)).filter(|_| !std::mem::take(&mut self.is_overlong)));
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_past_32_mib_is_dropped_and_the_next_is_read() {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        let lines = [32 << 20, (32 << 20) + 1, 3].map(|bytes| "x".repeat(bytes - 1) + "\n");
        std::thread::spawn(move || lines.iter().for_each(|line| theirs.write_all(line.as_bytes()).unwrap()));
        let (mut pipe, mut lengths) = (Pipe::new(ours), Vec::new());
        while pipe.watched().is_some() {
            lengths.extend(pipe.read_lines().iter().map(|line| line.as_ref().map(Vec::len)));
        }
        assert_eq!(lengths, [Some(32 << 20), None, Some(3)]);
    }
}
