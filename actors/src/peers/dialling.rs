//! Dials peers: runs each peer's command, makes a link over its stdin and stdout, and redials when the link ends.

use std::{
    collections::BTreeMap,
    io,
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

use nightcrew_core::{
    api::{Code, Refusal, Reply},
    state::{LinkState, Peer, PeerOffer, Registry},
};
use nightcrew_schedules::{Backoff, Wait};
use nightcrew_workers::{
    excerpt::{Tail, excerpt},
    process::{Lifetime, Policy, ProcessSpec},
};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::ChildStdout,
    sync::watch,
    task::JoinHandle,
    time::{sleep, timeout},
};

use super::{
    link::{Answer, GREETING, Link, VERSION, version_mismatch},
    links::Links,
    protocol::PeerRequest,
};

const REDIAL: Backoff = Backoff { first: Wait::millis(250), longest: Wait::seconds(60) };
/// A link over which nothing is answered in this time is dead, even if its command still runs.
const SILENCE_LIMIT: Duration = Duration::from_secs(45);
const OFFER_INTERVAL: Duration = Duration::from_secs(15);
const MAX_BANNER: u64 = 64 << 10;

fn unreachable(why: impl std::fmt::Display) -> Refusal {
    Code::PeerUnreachable.because(
        why.to_string(),
        "Run the peer's command in your own shell. It has to ask for no password, and to find nightcrew there.",
    )
}

async fn read_greeting(output: &mut BufReader<ChildStdout>) -> Result<(), Refusal> {
    let (mut banner, mut line) = (output.take(MAX_BANNER), Vec::new());
    while banner.read_until(b'\n', &mut line).await.map_err(unreachable)? > 0 {
        match String::from_utf8_lossy(&std::mem::take(&mut line)).strip_prefix(GREETING) {
            Some(version) if version.ends_with("\r\n") => {
                return Err(unreachable("its command gives a terminal, and a link needs a plain pipe"));
            }
            Some(version) if version.trim() == VERSION.to_string() => return Ok(()),
            Some(version) => return Err(version_mismatch(version.trim())),
            None => {}
        }
    }
    Err(unreachable("its command did not reach `nightcrew peer serve --access full`"))
}

async fn read_offer(link: &Link, peer: &Peer) -> Result<PeerOffer, Refusal> {
    let answer = timeout(SILENCE_LIMIT, link.request(&PeerRequest::Offer, &[])).await.ok().flatten();
    let offer: PeerOffer =
        serde_json::from_value(answer.ok_or_else(|| unreachable("it does not answer"))?.0?).map_err(unreachable)?;
    Ok(PeerOffer { access: offer.access.min(peer.access), ..offer })
}

/// Runs the peer's command, and keeps one link over it while `work` runs. A refusal includes the command's stderr.
async fn with_link<T, F: Future<Output = Answer> + 'static>(
    peer: &Peer,
    answer: impl Fn(Value, Vec<u8>) -> F,
    work: impl AsyncFnOnce(Link) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let mut child = ProcessSpec::new("/bin/sh", Policy::Host(Lifetime::Supervised))
        .args(["-c", "--", &peer.command])
        .folder("/")
        .envs(&peer.environment)
        .stdin(Stdio::piped())
        .capture()
        .start()
        .map_err(unreachable)?;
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
        timeout(SILENCE_LIMIT, read_greeting(&mut output))
            .await
            .map_err(|_| unreachable("its command does not answer"))??;
        let (link, driver) = Link::over(output, input, answer);
        tokio::select! { biased; done = work(link) => done, end = driver => Err::<T, _>(unreachable(end as io::Error)) }
    };
    let result = linking.await;
    drop(child);
    let said = timeout(Duration::from_secs(1), said).await.ok().and_then(Result::ok).unwrap_or_default();
    result.map_err(|refusal| match excerpt(&said, 600, &peer.environment) {
        said if said.trim().is_empty() => refusal,
        said => Refusal { message: format!("{}; it said: {}", refusal.message, said.trim()), ..refusal },
    })
}

/// Dials a peer that is not in the registry yet, only to read its offer.
pub async fn fetch_offer(peer: &Peer) -> Result<PeerOffer, Refusal> {
    let refuse = async |_, _| (Err(Code::PeerUnreachable.because("This link is only being tried.", "")), Vec::new());
    with_link(peer, refuse, async |link| read_offer(&link, peer).await).await
}

/// Keeps one peer's link up and its offer fresh. It never returns. `when_down` makes the link's state from a failure.
pub async fn keep_linked<F: Future<Output = Reply> + 'static>(
    peer: Peer,
    links: Links,
    on_request: impl Fn(String, Value) -> F,
    when_down: fn(String) -> LinkState,
) {
    let (mut failures, is_a_pod) = (0, nightcrew_core::state::pool_and_pod(&peer.name).is_some());
    loop {
        let answer = |request, _| {
            let answering = on_request(peer.name.clone(), request);
            async move { (answering.await, Vec::new()) }
        };
        let poll_offers = async |link: Link| -> Result<(), Refusal> {
            loop {
                let refresh = links.refresh_wanted();
                let offer = read_offer(&link, &peer).await?;
                // A pod has one Worker, so its room is of no interest, and no launch elsewhere changes it.
                if is_a_pod {
                    links.mark_up(&peer.name, link.clone(), PeerOffer { free: 1, ..offer });
                    sleep(OFFER_INTERVAL).await;
                } else {
                    links.mark_up(&peer.name, link.clone(), offer);
                    let _ = timeout(OFFER_INTERVAL, refresh).await;
                }
            }
        };
        let began = Instant::now();
        let why = with_link(&peer, answer, poll_offers).await.err().map(|refusal| refusal.message).unwrap_or_default();
        links.mark_down(&peer.name, Some(when_down(why)));
        failures = if began.elapsed() > SILENCE_LIMIT * 2 { 1 } else { failures + 1 };
        sleep(REDIAL.after(failures).into()).await;
    }
}

/// Keeps a link to each peer in the registry, as that changes. `on_request` answers what a peer sends, given its name.
///
/// The registry's peers are in `links` when this returns, so that no Team's first tick takes one for removed.
pub fn dial_peers<F: Future<Output = Reply> + 'static>(
    links: Links,
    mut registry: watch::Receiver<Arc<Registry>>,
    on_request: impl Fn(String, Value) -> F + Clone + 'static,
) {
    registry.borrow().peers.iter().for_each(|(name, _)| links.mark_down(name, Some(LinkState::Dialling)));
    actix::spawn(async move {
        let mut dialled: BTreeMap<String, (Peer, JoinHandle<()>)> = BTreeMap::new();
        loop {
            let peers = registry.borrow_and_update().peers.clone();
            for (name, (_, task)) in dialled.extract_if(.., |name, (peer, _)| peers.get(name) != Some(peer)) {
                task.abort();
                links.mark_down(&name, peers.get(&name).map(|_| LinkState::Dialling));
            }
            for (name, peer) in peers.iter() {
                dialled.entry(name.clone()).or_insert_with(|| {
                    links.mark_down(name, Some(LinkState::Dialling));
                    (
                        peer.clone(),
                        actix::spawn(keep_linked(peer.clone(), links.clone(), on_request.clone(), LinkState::Down)),
                    )
                });
            }
            if registry.changed().await.is_err() {
                return;
            }
        }
    });
}
