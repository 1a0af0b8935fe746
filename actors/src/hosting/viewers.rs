//! The connections to guests' holders through which someone on the caller's machine reads, watches or types in a tab.

use std::{cell::RefCell, collections::BTreeMap, os::fd::AsRawFd, path::PathBuf, rc::Rc};

use nightcrew_core::api::Refusal;
use nightcrew_workers::socket;
use nix::sys::socket::{Shutdown, shutdown};
use tokio::{io::Interest, net::UnixStream, time::timeout};

use crate::peers::{io_refusal, protocol::LONG_POLL};

/// By the id that the caller gave each viewer.
#[derive(Default)]
pub(super) struct Viewers(RefCell<BTreeMap<String, Rc<UnixStream>>>);

impl Viewers {
    /// A new viewer is first connected to the socket that `find_socket` names.
    pub async fn send(
        &self,
        viewer: String,
        find_socket: impl Future<Output = Result<PathBuf, Refusal>>,
        mut bytes: &[u8],
    ) -> Result<(), Refusal> {
        let known = self.0.borrow().get(&viewer).cloned();
        let stream = match known {
            Some(stream) => stream,
            None => {
                let stream = socket::connect(&find_socket.await?).map_err(io_refusal)?;
                stream.set_nonblocking(true).map_err(io_refusal)?;
                let stream = Rc::new(UnixStream::from_std(stream).map_err(io_refusal)?);
                self.0.borrow_mut().insert(viewer, stream.clone());
                stream
            }
        };
        while !bytes.is_empty() {
            let written = stream.async_io(Interest::WRITABLE, || stream.try_write(bytes)).await.map_err(io_refusal)?;
            bytes = &bytes[written..];
        }
        Ok(())
    }

    /// Returns no bytes if the holder stays silent for long, and `None` once it has hung up.
    pub async fn receive(&self, viewer: &str) -> Option<Vec<u8>> {
        let (stream, mut bytes) = (self.0.borrow().get(viewer).cloned()?, vec![0; 64 << 10]);
        let read = timeout(LONG_POLL, stream.async_io(Interest::READABLE, || stream.try_read(&mut bytes))).await;
        let length = read.map_or(Some(0), |read| read.ok().filter(|length| *length > 0))?;
        bytes.truncate(length);
        Some(bytes)
    }

    pub fn hang_up(&self, viewer: &str) {
        let _ = self.0.borrow_mut().remove(viewer).map(|stream| shutdown(stream.as_raw_fd(), Shutdown::Both));
    }
}
