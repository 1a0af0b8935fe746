//! Turns a Worker that this machine has started into a guest, whose Team is on a peer.
//!
//! Its launch keeps its folder and its token. A file in that folder says whose guest it is, and while that file exists
//! the launch's calls and facts go there.

use std::{fs, io, path::PathBuf};

use nightcrew_core::{
    api::{Code, Refusal, view::GuestView},
    ids::Nonce,
    state::{Guest, Tab, TeamConfig},
};
use nightcrew_workers::home::{Home, LaunchFolder};
use serde::{Deserialize, Serialize};

use super::{Links, io_refusal, protocol::PeerRequest};
use crate::{blocking::off_thread, supervision::back_off};

#[derive(Serialize, Deserialize)]
pub struct HandedOver {
    /// The name under which the peer calls this machine.
    pub caller: String,
    /// The id of its former Team, which its token has.
    pub from: String,
    /// The id of its new Team.
    to: String,
}

impl HandedOver {
    fn file(folder: &LaunchFolder) -> PathBuf {
        folder.0.join("handed-over.json")
    }

    pub fn read(folder: &LaunchFolder) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::file(folder)).ok()?).ok()
    }
}

/// Returns once the file is on the disk.
fn keep(file: PathBuf, content: &impl Serialize) -> io::Result<()> {
    let fresh = file.with_extension("new");
    fs::write(&fresh, serde_json::to_vec(content)?)?;
    fs::File::open(&fresh)?.sync_all().and_then(|()| fs::rename(fresh, &file))?;
    file.parent().map_or(Ok(()), |folder| fs::File::open(folder)?.sync_all())
}

/// Returns the id of the peer's Team, and the peer's name as a caller. With `waits`, a link that is down is waited for.
pub async fn ask_for_welcome(
    home: &Home,
    links: &Links,
    (peer, to): (&str, &str),
    waits: bool,
) -> Result<(String, String), Refusal> {
    let request = PeerRequest::Welcome { identity: home.identity().map_err(io_refusal)?, to: to.into() };
    if waits {
        links.request(peer, &request).await
    } else {
        links.request_once(peer, &request, &[]).await.map(|(answer, _)| answer)
    }
}

pub async fn hand_over(
    home: &Home,
    links: &Links,
    config: &TeamConfig,
    (peer, to): (&str, &str),
    transfer: &str,
    worker: &Tab,
) -> Result<(), Refusal> {
    let launch = worker.launch.as_ref().map_or(Nonce(String::new()), |launch| launch.nonce.clone());
    let folder = home.launch(&launch.0);
    let handing = async {
        let to = match HandedOver::read(&folder) {
            Some(earlier) => earlier.to,
            None => {
                let (id, caller) = ask_for_welcome(home, links, (peer, to), true).await?;
                let about = GuestView {
                    caller: caller.clone(),
                    team: to.into(),
                    tab: worker.name.clone(),
                    task: None,
                    provider: worker.provider.clone(),
                };
                let (folder, record) =
                    (home.launch(&launch.0), HandedOver { caller, from: config.id.0.clone(), to: id.clone() });
                let guest = Guest { launch: launch.clone(), binding: 0, transfer: None };
                let writing = move || {
                    keep(folder.about_guest(), &about)
                        .and(keep(folder.guest(), &guest))
                        .and_then(|()| keep(HandedOver::file(&folder), &record))
                };
                off_thread(writing).await.map(|()| id).map_err(io_refusal)?
            }
        };
        let join = PeerRequest::Join {
            identity: home.identity().map_err(io_refusal)?,
            to,
            transfer: transfer.into(),
            worker: Box::new(worker.clone()),
        };
        let mut failures = 0;
        loop {
            failures += 1;
            match links.request::<()>(peer, &join).await {
                // The peer may have stored the Worker all the same.
                Err(Refusal { code: Code::Internal | Code::StoreFailed, .. }) => back_off(failures).await,
                answer => return answer,
            }
        }
    };
    handing.await.inspect_err(|_| {
        [HandedOver::file(&folder), folder.guest(), folder.about_guest()]
            .iter()
            .for_each(|file| _ = fs::remove_file(file))
    })
}
