//! Shows a remote tab's terminal on this machine. The launch gets a socket in the usual place, whose connections are
//! forwarded to the peer, so that reading, watching and attaching work as for any tab.
//!
//! The peer's holder trusts all that arrives this way as coming from its own daemon, so only the requests that a viewer
//! may make are forwarded.

use std::io;

use nightcrew_core::ids::Nonce;
use nightcrew_workers::{
    home::{Home, private_folder},
    platform::peer_pid,
    process::ownership::process_owner_of,
    protocol::{Answer, RequestLine},
    socket,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
};

use super::{link::MAX_CHUNK, links::Links, protocol::PeerRequest};

pub async fn serve(home: &Home, links: &Links, peer: &str, launch: &Nonce) -> io::Result<()> {
    let folder = home.launch(&launch.0);
    private_folder(&folder.0)?;
    let listener = UnixListener::from_std(socket::listen(&folder.socket())?)?;
    loop {
        let (stream, _) = listener.accept().await?;
        let is_owner = matches!(peer_pid(&stream).and_then(|pid| process_owner_of(home, pid)), Ok(None));
        let (links, peer, launch, viewer) =
            (links.clone(), peer.to_owned(), launch.clone(), uuid::Uuid::new_v4().to_string());
        actix::spawn(async move {
            forward(stream, is_owner, &links, &peer, &launch, &viewer).await;
            let _ = links.request_once::<()>(&peer, &PeerRequest::HangUp { viewer }, &[]).await;
        });
    }
}

/// Forwards one connection both ways, until either side or the link ends.
async fn forward(
    stream: UnixStream,
    is_owner: bool,
    links: &Links,
    peer: &str,
    launch: &Nonce,
    viewer: &str,
) -> Option<()> {
    let (reader, mut writer) = stream.into_split();
    let mut reader = BufReader::new(reader);
    let mut pass_one = async || {
        let mut line = Vec::new();
        (&mut reader).take(MAX_CHUNK as u64).read_until(b'\n', &mut line).await.ok()?;
        if !serde_json::from_slice::<RequestLine>(&line).ok()?.ask.is_allowed_for_a_viewer(is_owner) {
            return Some(false);
        }
        links
            .request_once::<()>(peer, &PeerRequest::Send { viewer: viewer.into(), launch: launch.clone() }, &line)
            .await
            .ok()
            .map(|_| true)
    };
    if !pass_one().await? {
        let refusal: Answer = Err("only the owner, from outside every tab, may do that to a tab".into());
        return writer.write_all(format!("{}\n", serde_json::json!(refusal)).as_bytes()).await.ok();
    }
    let up = async { while pass_one().await == Some(true) {} };
    let down = async {
        while let Ok((true, bytes)) =
            links.request_once::<bool>(peer, &PeerRequest::Receive { viewer: viewer.into() }, &[]).await
        {
            writer.write_all(&bytes).await.ok()?;
        }
        None
    };
    tokio::select! { () = up => None, end = down => end }
}
