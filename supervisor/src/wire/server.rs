//! Serves the socket. Each client gets its own task, with limits on how much it may send and how long it may take.

use std::{collections::VecDeque, io, time::Duration};

use nightcrew_actors::{Daemon, Shutdown};
use nightcrew_core::{
    api::{Call, Code, DaemonRequest, Overview, Request, WIRE_VERSION},
    limits,
};
use nightcrew_workers::{
    home::Home,
    platform::{peer_pid, release_memory},
    process::ownership::process_owner_of,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter},
    net::{UnixListener, UnixStream},
    sync::{mpsc, oneshot},
    time::{sleep, timeout},
};

use super::client::too_large;
use crate::error::{Result, io_failure};

/// How long a client may take to send its call, and again to read the reply.
const CLIENT_TIME: Duration = Duration::from_secs(30);
/// The most clients that may be connected without having sent a whole call. One more evicts the oldest, so that stalled
/// clients cannot use up the daemon's file descriptors.
const MOST_SILENT: usize = 128;
/// After a reply of at least this many bytes, freed memory is returned to the system.
const LARGE_REPLY: usize = 1 << 20;
const LONGEST_ID: usize = 128;
const UPGRADE: &str = "After an upgrade, run `nightcrew daemon restart`. The agents go on working.";

/// Returns when the owner asks the daemon to stop. A listener from `replacements` takes over from the last one.
pub async fn serve(
    mut listener: UnixListener,
    mut replacements: mpsc::UnboundedReceiver<UnixListener>,
    daemon: Daemon,
    home: Home,
) -> Shutdown {
    let (stop, mut stopped) = mpsc::unbounded_channel();
    let mut silent: VecDeque<oneshot::Sender<()>> = VecDeque::new();
    loop {
        let accepted = tokio::select! {
            Some(shutdown) = stopped.recv() => return shutdown,
            accepted = listener.accept() => accepted,
            Some(replacement) = replacements.recv() => {
                listener = replacement;
                continue;
            }
        };
        let Ok((stream, _)) = accepted.inspect_err(|error| tracing::warn!(%error, "a client cannot be accepted"))
        else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let (slot, evicted) = oneshot::channel();
        silent.retain(|slot| !slot.is_closed());
        silent.push_back(slot);
        silent.drain(..silent.len().saturating_sub(MOST_SILENT));
        let (daemon, home, stop) = (daemon.clone(), home.clone(), stop.clone());
        actix::spawn(async move {
            serve_connection(stream, &daemon, &home, evicted).await.map(|shutdown| stop.send(shutdown))
        });
    }
}

async fn serve_connection(
    mut stream: UnixStream,
    daemon: &Daemon,
    home: &Home,
    evicted: oneshot::Receiver<()>,
) -> Option<Shutdown> {
    let mut line = Vec::new();
    let mut reader = BufReader::new((&mut stream).take(limits::REQUEST as u64 + 1));
    tokio::select! {
        biased;
        read = timeout(CLIENT_TIME, reader.read_until(b'\n', &mut line)) => read.ok()?.ok()?,
        _ = evicted => return None,
    };
    let process_owner = peer_pid(&stream)
        .and_then(|pid| process_owner_of(home, pid))
        .map_err(io_failure("The caller cannot be identified"));
    let call = parse(&line).and_then(|call| Ok((call, process_owner?)));
    let grant = if let Ok((Call { request: Request::Daemon(DaemonRequest::PeerServe(grant)), .. }, _)) = &call {
        Some(grant.clone())
    } else {
        None
    };
    let (reply, shutdown): (_, Option<Shutdown>) = match call {
        Err(refusal) => (Err(refusal), None),
        // A wait for events has no time limit, so it is dropped when the client hangs up.
        Ok((call, process_owner)) if matches!(call.request, Request::Overview(Overview::Events { wait: true, .. })) => {
            tokio::select! {
                answer = daemon.call(call, process_owner) => answer,
                _ = stream.read_u8() => return None,
            }
        }
        Ok((call, process_owner)) => daemon.call(call, process_owner).await,
    };
    let grant = grant.filter(|_| reply.is_ok());
    let _ = timeout(CLIENT_TIME, send(&mut stream, &reply)).await;
    if reply.is_ok_and(|json| json.get().len() >= LARGE_REPLY) {
        release_memory();
    }
    if let Some(grant) = grant {
        daemon.host(*grant, stream).await;
    }
    shutdown
}

/// Writes the reply as one line of JSON, without copying a large one.
async fn send(stream: &mut UnixStream, reply: &Result<Box<RawValue>>) -> io::Result<()> {
    let mut stream = BufWriter::new(stream);
    match reply {
        Ok(json) => {
            for piece in [r#"{"Ok":"#, json.get(), "}"] {
                stream.write_all(piece.as_bytes()).await?;
            }
        }
        Err(_) => stream.write_all(&serde_json::to_vec(reply)?).await?,
    }
    stream.write_all(b"\n").await?;
    stream.flush().await
}

fn parse(line: &[u8]) -> Result<Call> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
        #[serde(default)]
        request: serde_json::Value,
    }

    if line.len() > limits::REQUEST {
        return Err(too_large());
    }
    let unreadable =
        |why: String| Code::BadRequest.because(format!("The request cannot be read: {why:.300}."), UPGRADE);
    let Versioned { version, request } = serde_json::from_slice(line).map_err(|error| unreadable(error.to_string()))?;
    // `daemon_stop` is accepted from every version, so that any binary can replace any daemon.
    if version != WIRE_VERSION && request["name"] != "daemon_stop" {
        let reason = format!("This daemon speaks version {WIRE_VERSION} of the wire, not {version}.");
        return Err(Code::VersionMismatch.because(reason, UPGRADE));
    }
    let call: Call = serde_json::from_slice(line).map_err(|error| unreadable(error.to_string()))?;
    if (1..=LONGEST_ID).contains(&call.id.len()) {
        Ok(call)
    } else {
        Err(unreadable(format!("its id needs 1 to {LONGEST_ID} bytes")))
    }
}
