//! Running a peer's command, and keeping its link up.

use std::{
    collections::BTreeMap,
    io,
    process::Stdio,
    time::{Duration, Instant},
};

use nightcrew_core::{
    api::{Code, Refusal},
    state::{Offer, Peer, Reach},
};
use nightcrew_schedules::{Backoff, Wait};
use nightcrew_workers::excerpt::{Tail, excerpt};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{ChildStdout, Command},
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{
    Links,
    link::{Answer, GREETING, Link, VERSION, mismatch},
    protocol::Ask,
};
use crate::{Daemon, shared::Shared};

const AGAIN: Backoff = Backoff { first: Wait::millis(250), longest: Wait::seconds(60) };
/// A link over which nothing is answered in this time is dead, whatever its process thinks.
const PATIENCE: Duration = Duration::from_secs(45);
const BETWEEN_OFFERS: Duration = Duration::from_secs(15);
const BANNER: u64 = 64 << 10;

/// Ends the command, with all that it started and did not detach.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.0.map(|group| killpg(group, Signal::SIGTERM));
    }
}

fn unreachable(why: impl std::fmt::Display) -> Refusal {
    Code::PeerUnreachable.because(
        why.to_string(),
        "Run the peer's command in your own shell. It has to ask for no password, and to find nightcrew there.",
    )
}

async fn greeting(output: &mut BufReader<ChildStdout>) -> Result<(), Refusal> {
    let (mut banner, mut line) = (output.take(BANNER), Vec::new());
    while banner.read_until(b'\n', &mut line).await.map_err(unreachable)? > 0 {
        match String::from_utf8_lossy(&std::mem::take(&mut line)).strip_prefix(GREETING) {
            Some(version) if version.ends_with("\r\n") => {
                return Err(unreachable("its command gives a terminal, and a link needs a plain pipe"));
            }
            Some(version) if version.trim() == VERSION.to_string() => return Ok(()),
            Some(version) => return Err(mismatch(version.trim())),
            None => {}
        }
    }
    Err(unreachable("its command did not reach `nightcrew peer serve --access full`"))
}

async fn offer(link: &Link, peer: &Peer) -> Result<Offer, Refusal> {
    let answer = timeout(PATIENCE, link.ask(&Ask::Offer, &[])).await.ok().flatten();
    let offer: Offer =
        serde_json::from_value(answer.ok_or_else(|| unreachable("it does not answer"))?.0?).map_err(unreachable)?;
    Ok(Offer { access: offer.access.min(peer.access), ..offer })
}

/// Makes one link, for as long as `work` lasts. A refusal has what the command said on stderr.
async fn with_link<T, F: Future<Output = Answer> + 'static>(
    peer: &Peer,
    answer: impl Fn(Value, Vec<u8>) -> F,
    work: impl AsyncFnOnce(Link) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "--", &peer.command]).current_dir("/").env_clear().envs(&peer.environment).process_group(0);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(unreachable)?;
    let group = Group(child.id().and_then(|pid| pid.try_into().ok()).map(Pid::from_raw));
    let (Some(input), Some(output), Some(mut errors)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("they are piped")
    };
    let said = actix::spawn(async move {
        let (mut tail, mut buffer) = (Tail::new(4000), [0; 1024]);
        while let Ok(length @ 1..) = errors.read(&mut buffer).await {
            tail.push(&String::from_utf8_lossy(&buffer[..length]));
        }
        tail.take()
    });
    let linking = async {
        let mut output = BufReader::new(output);
        timeout(PATIENCE, greeting(&mut output)).await.map_err(|_| unreachable("its command does not answer"))??;
        let (link, life) = Link::over(output, input, answer);
        tokio::select! { biased; done = work(link) => done, end = life => Err::<T, _>(unreachable(end as io::Error)) }
    };
    let result = linking.await;
    drop(group);
    let said = timeout(Duration::from_secs(1), said).await.ok().and_then(Result::ok).unwrap_or_default();
    result.map_err(|refusal| match excerpt(&said, 600, &peer.environment) {
        said if said.trim().is_empty() => refusal,
        said => Refusal { message: format!("{}; it said: {}", refusal.message, said.trim()), ..refusal },
    })
}

/// What a peer that is not stored yet would offer.
pub async fn try_out(peer: &Peer) -> Result<Offer, Refusal> {
    let refuse = async |_, _| (Err(Code::PeerUnreachable.because("This link is only being tried.", "")), Vec::new());
    with_link(peer, refuse, async |link| offer(&link, peer).await).await
}

async fn keep(peer: Peer, links: Links, daemon: Daemon) {
    let mut failures = 0;
    loop {
        let answer = |ask, _| {
            let (daemon, name) = (daemon.clone(), peer.name.clone());
            async move { (daemon.relayed(&name, ask).await, Vec::new()) }
        };
        let watch = async |link: Link| -> Result<(), Refusal> {
            loop {
                let stale = links.stale.notified();
                let offer = offer(&link, &peer).await?;
                links.open.borrow_mut().insert(peer.name.clone(), link.clone());
                links.set(&peer.name, Some(Reach::Up(offer)));
                let _ = timeout(BETWEEN_OFFERS, stale).await;
            }
        };
        let began = Instant::now();
        let why = with_link(&peer, answer, watch).await.err().map(|refusal| refusal.message).unwrap_or_default();
        links.open.borrow_mut().remove(&peer.name);
        links.set(&peer.name, Some(Reach::Down(why)));
        failures = if began.elapsed() > PATIENCE * 2 { 1 } else { failures + 1 };
        sleep(AGAIN.after(failures).into()).await;
    }
}

/// Follows the registry. Its peers are known to the Teams by the time that this returns.
pub fn keep_links(shared: &Shared) -> impl FnOnce(Daemon) + use<> {
    let (links, mut registry) = (shared.links.clone(), shared.registry.subscribe());
    registry.borrow().peers.iter().for_each(|(name, _)| links.set(name, Some(Reach::Dialling)));
    move |daemon| {
        actix::spawn(async move {
            let mut kept: BTreeMap<String, (Peer, JoinHandle<()>)> = BTreeMap::new();
            loop {
                let peers = registry.borrow_and_update().peers.clone();
                for (name, (_, task)) in kept.extract_if(.., |name, (peer, _)| peers.get(name) != Some(peer)) {
                    task.abort();
                    links.open.borrow_mut().remove(&name);
                    links.set(&name, peers.get(&name).map(|_| Reach::Dialling));
                }
                for (name, peer) in peers.iter() {
                    kept.entry(name.clone()).or_insert_with(|| {
                        links.set(name, Some(Reach::Dialling));
                        (peer.clone(), actix::spawn(keep(peer.clone(), links.clone(), daemon.clone())))
                    });
                }
                if registry.changed().await.is_err() {
                    return;
                }
            }
        });
    }
}
