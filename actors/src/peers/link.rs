//! One link: requests and replies in both directions over one pipe. A frame is a line of JSON, and then the raw bytes
//! that it announces. Nothing is resent here: requests are idempotent, so their sender does that over the next link.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    io,
    rc::Rc,
};

use nightcrew_core::{
    api::{Code, Refusal, Reply},
    limits,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::{mpsc, oneshot},
};

pub const VERSION: u32 = 1;
/// Begins the serving side's first line. Anything before that line is a login banner, and is skipped.
pub const GREETING: &str = "nightcrew-peer ";
/// The most raw bytes that one frame may carry.
pub const MAX_CHUNK: usize = 512 << 10;

/// A reply, and the raw bytes that come with it.
pub type Answer = (Reply, Vec<u8>);

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    id: u64,
    #[serde(default)]
    bytes: usize,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Content {
    #[serde(rename = "ask")]
    Request(Value),
    Reply(Reply),
}

#[derive(Clone)]
pub struct Link {
    out: mpsc::Sender<(Header, Vec<u8>)>,
    waiting: Rc<RefCell<BTreeMap<u64, oneshot::Sender<Answer>>>>,
    last_id: Rc<Cell<u64>>,
}

pub fn version_mismatch(theirs: &str) -> Refusal {
    Code::VersionMismatch.because(
        format!("One side speaks version {VERSION} of the peer protocol, and the other {theirs:.20}."),
        "Install the same release on both machines, and run `nightcrew daemon restart` on each.",
    )
}

impl Link {
    /// Returns the link, and the future that drives it until the pipe fails. Each incoming request gets a task of its
    /// own, which runs to its end even if the link is gone by then.
    pub fn over<F: Future<Output = Answer> + 'static>(
        mut reader: impl AsyncBufRead + Unpin,
        mut writer: impl AsyncWrite + Unpin,
        answer: impl Fn(Value, Vec<u8>) -> F,
    ) -> (Self, impl Future<Output = io::Error>) {
        let (out, mut outgoing) = mpsc::channel::<(Header, Vec<u8>)>(16);
        let link = Self { out, waiting: Rc::default(), last_id: Rc::default() };
        let own = link.clone();
        let driver = async move {
            let writing = async {
                while let Some((header, bytes)) = outgoing.recv().await {
                    writer.write_all(&[serde_json::to_vec(&header)?, vec![b'\n'], bytes].concat()).await?;
                }
                Ok(())
            };
            let reading = async {
                loop {
                    let (header, bytes) = read_frame(&mut reader).await?;
                    own.dispatch(header, bytes, &answer);
                }
            };
            let end: io::Result<()> = tokio::select! { end = writing => end, end = reading => end };
            end.err().unwrap_or_else(|| io::ErrorKind::BrokenPipe.into())
        };
        (link, driver)
    }

    fn dispatch<F: Future<Output = Answer> + 'static>(
        &self,
        header: Header,
        bytes: Vec<u8>,
        answer: &impl Fn(Value, Vec<u8>) -> F,
    ) {
        let Header { version, id, content, .. } = header;
        match content {
            // A reply that comes twice, or to no request, is dropped.
            Content::Reply(reply) => {
                drop(self.waiting.borrow_mut().remove(&id).map(|requester| requester.send((reply, bytes))))
            }
            Content::Request(request) => {
                let (answering, out) = ((version == VERSION).then(|| answer(request, bytes)), self.out.clone());
                actix::spawn(async move {
                    let (reply, bytes) = match answering {
                        Some(answering) => answering.await,
                        None => (Err(version_mismatch(&version.to_string())), Vec::new()),
                    };
                    let _ = out
                        .send((
                            Header { version: VERSION, id, bytes: bytes.len(), content: Content::Reply(reply) },
                            bytes,
                        ))
                        .await;
                });
            }
        }
    }

    /// Returns `None` if the link ends before the reply comes.
    pub async fn request(&self, request: &impl Serialize, bytes: &[u8]) -> Option<Answer> {
        let (id, (requester, answer)) = (self.last_id.get() + 1, oneshot::channel());
        self.last_id.set(id);
        self.waiting.borrow_mut().insert(id, requester);
        let header = Header {
            version: VERSION,
            id,
            bytes: bytes.len(),
            content: Content::Request(serde_json::to_value(request).ok()?),
        };
        self.out.send((header, bytes.to_vec())).await.ok()?;
        tokio::select! { biased; answer = answer => answer.ok(), () = self.out.closed() => None }
    }

    pub fn is_open(&self) -> bool {
        !self.out.is_closed()
    }
}

async fn read_frame(reader: &mut (impl AsyncBufRead + Unpin)) -> io::Result<(Header, Vec<u8>)> {
    let mut line = Vec::new();
    if reader.take(2 * limits::REQUEST as u64).read_until(b'\n', &mut line).await? == 0 {
        return Err(io::Error::other("the other side has hung up"));
    }
    let header: Header =
        serde_json::from_slice(&line).map_err(|error| io::Error::other(format!("a frame cannot be read: {error}")))?;
    if header.bytes > MAX_CHUNK {
        return Err(io::Error::other(format!(
            "a frame announces {} bytes, and the limit is {MAX_CHUNK}",
            header.bytes
        )));
    }
    let mut bytes = vec![0; header.bytes];
    reader.read_exact(&mut bytes).await?;
    Ok((header, bytes))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_frame_carries_any_bytes_and_no_part_of_one_or_noise_passes_for_a_frame(bytes: Vec<u8>, noise: Vec<u8>, cut: prop::sample::Index) {
            let read = |pipe: &mut &[u8]| read_frame(pipe).now_or_never().unwrap().map(|(_, bytes)| bytes).ok();
            let header = Header { version: VERSION, id: 1, bytes: bytes.len() + 1, content: Content::Request(Value::Null) };
            let carried = [bytes, vec![b'\n']].concat();
            let frame = [serde_json::to_vec(&header).unwrap(), vec![b'\n'], carried.clone()].concat();
            let pipe = &mut &[frame.clone(), noise].concat()[..];
            prop_assert_eq!([read(pipe), read(pipe)], [Some(carried), None]);
            prop_assert_eq!(read(&mut &frame[..cut.index(frame.len())]), None);
        }
    }
}
