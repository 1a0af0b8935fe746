//! Keeps the snapshot current. One thread waits for events, and another reads the daemon again when asked to.

use std::{
    io::{self, Read},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use nightcrew_core::{
    api::{
        DaemonRequest, EventKind, LoggedEvent, Overview, Query, Request,
        view::{DaemonView, LaneView, TeamView},
    },
    state::Role,
};
use nightcrew_workers::map::Map;
use serde_json::Value;

use super::link::{RefreshRequest, ThreadLink};
use crate::{
    dashboard::{
        snapshot::{DaemonSnapshot, OpenDetails},
        update::Update,
    },
    error::Result,
    wire::client::Client,
};

/// The least time between two reads of the status. A slow read makes the pause longer, so that a large plan takes only
/// a small part of the daemon's time.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
/// Everything is read this often even without an event, since some changes leave none, such as a parked Team or a lane
/// deleted by hand.
const REFRESH_INTERVAL: Duration = Duration::from_secs(30);

pub struct Refresher {
    pub link: ThreadLink,
    updates: Receiver<Update>,
    wake_reader: UnixStream,
    details: OpenDetails,
}

impl Refresher {
    pub fn start(client: Client, snapshot: DaemonSnapshot) -> io::Result<Self> {
        let ((wake_reader, wake_writer), (sender, updates), (refresh_requests, requests)) =
            (UnixStream::pair()?, mpsc::channel(), mpsc::channel());
        wake_reader.set_nonblocking(true)?;
        wake_writer.set_nonblocking(true)?;
        let link = ThreadLink::new(client, sender, wake_writer, refresh_requests);
        let (follower, reader, after) = (link.clone(), link.clone(), snapshot.status.daemon.seq);
        thread::spawn(move || follow_events(&follower, after));
        thread::spawn(move || refresh_on_request(&reader, &requests, snapshot));
        Ok(Self { link, updates, wake_reader, details: OpenDetails::default() })
    }

    pub fn take_updates(&self) -> Vec<Update> {
        let _ = (&self.wake_reader).read(&mut [0; 1024]);
        self.updates.try_iter().collect()
    }

    pub fn follow(&mut self, details: OpenDetails) {
        if self.details != details {
            self.details = details.clone();
            self.link.request_refresh(RefreshRequest::Details(details));
        }
    }

    pub fn save_layout(&self, request: Request) {
        self.link.request_refresh(RefreshRequest::SaveLayout(request));
    }
}

/// Waits briefly for pending requests, since the layout may have been changed just before quitting.
impl Drop for Refresher {
    fn drop(&mut self) {
        let (done, passed) = mpsc::channel();
        self.link.request_refresh(RefreshRequest::Flush(done));
        let _ = passed.recv_timeout(SHORTEST_PAUSE * 60);
    }
}

impl AsFd for Refresher {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wake_reader.as_fd()
    }
}

fn follow_events(link: &ThreadLink, mut after: u64) {
    use EventKind::*;
    loop {
        if let Ok(Some(events)) =
            link.client.call_if_running::<Vec<LoggedEvent>>(Overview::Events { after, wait: true })
        {
            after = events.last().map_or(after, |event| event.seq);
            let changes_lists = |each: &LoggedEvent| {
                matches!(
                    each.event.kind,
                    InboxMessage
                        | TaskLanded
                        | LaneRemoved
                        | LaneRetained
                        | LaneReady
                        | TeamClosing
                        | TeamClosed
                        | TeamRestored
                )
            };
            link.request_refresh(if events.iter().any(changes_lists) {
                RefreshRequest::Everything
            } else {
                RefreshRequest::Status
            });
            continue;
        }
        link.request_refresh(RefreshRequest::Status);
        thread::sleep(SHORTEST_PAUSE * 5);
        if let Ok(daemon) = link.client.call_when_running::<DaemonView>(&DaemonRequest::DaemonStatus.into(), || {
            link.request_refresh(RefreshRequest::Status)
        }) {
            after = daemon.seq;
            link.request_refresh(RefreshRequest::Everything);
        }
    }
}

fn refresh_on_request(link: &ThreadLink, requests: &Receiver<RefreshRequest>, mut snapshot: DaemonSnapshot) {
    let mut details = OpenDetails::default();
    loop {
        let first = match requests.recv_timeout(REFRESH_INTERVAL) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.unwrap_or(RefreshRequest::Everything),
        };
        let (began, mut status, mut lists) = (Instant::now(), false, false);
        for request in [first].into_iter().chain(requests.try_iter()) {
            match request {
                RefreshRequest::Status => status = true,
                RefreshRequest::Everything => (status, lists) = (true, true),
                RefreshRequest::Details(other) => (details, snapshot.map) = (other, None),
                RefreshRequest::Flush(done) => drop(done),
                // A failure is ignored, since the next change stores the whole layout again.
                RefreshRequest::SaveLayout(request) => drop(link.client.call_if_running::<Value>(request)),
            }
        }
        link.send_update(match read(link, &mut snapshot, (status, lists), &details) {
            Ok(true) => Update::Snapshot(Box::new(snapshot.clone())),
            Ok(false) => {
                Update::Stale(link.client.store_damage().map_or("The daemon is away".into(), |why| why.message))
            }
            Err(refusal) => Update::Stale(refusal.message),
        });
        if status {
            thread::sleep((began.elapsed() * 3).clamp(SHORTEST_PAUSE, SHORTEST_PAUSE * 20));
        }
    }
}

/// Reads the parts that are asked for, and the open details. Returns whether a daemon answered.
fn read(
    link: &ThreadLink,
    snapshot: &mut DaemonSnapshot,
    (status, lists): (bool, bool),
    details: &OpenDetails,
) -> Result<bool> {
    if status {
        let Some(status) = link.client.call_if_running(Overview::Glance)? else { return Ok(false) };
        snapshot.status = status;
    } else if link.client.call_if_running::<DaemonView>(DaemonRequest::DaemonStatus)?.is_none() {
        return Ok(false);
    }
    if lists {
        read_lists(snapshot, &link.client)?;
    }
    if lists || snapshot.map.is_none() {
        snapshot.map = details.map.as_ref().and_then(|folder| read_map(snapshot, folder));
    }
    // The task may have gone since it was selected.
    snapshot.detail = details.task.as_ref().and_then(|(team, id)| {
        let detail = link.client_of(Some(team)).call_if_running(Query::TaskShow { id: id.0.clone() });
        Some((team.clone(), detail.ok()??))
    });
    Ok(true)
}

/// Reads the kept lanes, Recently Closed and the inbox, which change less often than the status.
pub fn read_lists(snapshot: &mut DaemonSnapshot, client: &Client) -> Result<()> {
    if let Some(mut lanes) = client.call_if_running::<Vec<LaneView>>(Overview::LaneList)? {
        lanes.retain(|lane| lane.state.is_kept());
        snapshot.debt = Arc::new(lanes);
    }
    snapshot.closed = client.call_if_running(DaemonRequest::Closed)?.map_or(snapshot.closed.clone(), Arc::new);
    snapshot.inbox = client.call_if_running(Overview::Inbox)?.map_or(snapshot.inbox.clone(), Arc::new);
    Ok(())
}

/// Reads the map from the checkout in which a Cartographer's work lands, or else from `folder`.
fn read_map(snapshot: &DaemonSnapshot, folder: &Path) -> Option<Arc<(PathBuf, Map)>> {
    let has_one = |team: &&TeamView| team.tabs.iter().any(|tab| tab.role == Role::Cartographer);
    let team = snapshot.teams_at(folder).max_by_key(has_one)?;
    Some(Arc::new((folder.to_owned(), Map::of(if has_one(&team) { &team.canonical } else { folder }, &team.contracts))))
}
