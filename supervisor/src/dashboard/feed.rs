//! What the dashboard knows, and the threads that keep it fresh.

use std::{
    io::{self, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use nightcrew_core::{
    api::{
        EventKind, LoggedEvent, Refusal, Request,
        view::{DaemonView, LaneState, LaneView, StatusView, TaskDetail, TeamView},
    },
    ids::{Nonce, TaskId, TeamId},
    state::{InboxEntry, Inventory, Role},
};
use nightcrew_workers::map::Map;
use serde_json::Value;

use super::{errands::Outcome, form::Form, watch::Picture};
use crate::{error::Result, wire::client::Client};

/// The least time between two readings. A large plan gets more, so that reading it takes a small part of the daemon's time.
const PAUSE: Duration = Duration::from_millis(50);
/// A few things, such as a parked Team or a lane deleted by hand, leave no event.
const ANYWAY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct World {
    pub status: StatusView,
    pub debt: Arc<Vec<LaneView>>,
    pub closed: Arc<Vec<Inventory>>,
    pub inbox: Arc<Vec<InboxEntry>>,
    pub detail: Option<(TeamId, TaskDetail)>,
    /// Of the workspace at this folder, while its page is open.
    pub map: Option<Arc<(PathBuf, Map)>>,
}

impl World {
    pub fn new(status: StatusView) -> Self {
        Self { status, debt: Arc::default(), closed: Arc::default(), inbox: Arc::default(), detail: None, map: None }
    }

    pub fn team(&self, id: &TeamId) -> Option<&TeamView> {
        self.status.teams.iter().find(|team| team.id == *id)
    }

    pub fn teams_at<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a TeamView> {
        let own =
            self.status.workspaces.iter().filter(move |workspace| workspace.folders.iter().any(|each| each == folder));
        own.flat_map(|workspace| &workspace.teams).filter_map(|id| self.team(id))
    }

    /// From the checkout in which a Cartographer's work lands, if there is one.
    fn read_map(&self, folder: &Path) -> Option<Arc<(PathBuf, Map)>> {
        let has_one = |team: &&TeamView| team.tabs.iter().any(|tab| tab.role == Role::Cartographer);
        let team = self.teams_at(folder).max_by_key(has_one)?;
        Some(Arc::new((
            folder.to_owned(),
            Map::of(if has_one(&team) { &team.canonical } else { folder }, &team.contracts),
        )))
    }

    pub fn read_the_rest(&mut self, client: &Client) -> Result<()> {
        if let Some(mut lanes) = client.call_if_running::<Vec<LaneView>>(Request::LaneList)? {
            lanes.retain(|lane| lane.state != LaneState::Active);
            self.debt = Arc::new(lanes);
        }
        self.closed = client.call_if_running(Request::Closed)?.map_or(self.closed.clone(), Arc::new);
        self.inbox = client.call_if_running(Request::Inbox)?.map_or(self.inbox.clone(), Arc::new);
        Ok(())
    }
}

pub enum News {
    World(Box<World>),
    /// Why what is shown may be stale.
    Away(String),
    Picture(Nonce, Picture),
    /// With the form that the errand came from.
    Outcome(std::result::Result<Outcome, Refusal>, Option<Form>),
}

/// What is read only while it is on the screen.
#[derive(Clone, Default, PartialEq)]
pub struct Focus {
    pub task: Option<(TeamId, TaskId)>,
    pub map: Option<PathBuf>,
}

pub enum Want {
    Status,
    Everything,
    Focus(Focus),
    Arrange(Request),
    /// It is dropped once all that came before it has been done.
    Mark(Sender<()>),
}

/// What a thread needs to call the daemon and to tell the dashboard.
#[derive(Clone)]
pub struct Line {
    pub client: Client,
    news: Sender<News>,
    bell: Arc<UnixStream>,
    wants: Sender<Want>,
}

impl Line {
    /// These fail only when the dashboard has left, or has not yet heard the last bell.
    pub fn tell(&self, news: News) {
        let _ = self.news.send(news);
        let _ = (&*self.bell).write(&[0]);
    }

    pub fn want(&self, want: Want) {
        let _ = self.wants.send(want);
    }

    pub fn client_of(&self, team: Option<&TeamId>) -> Client {
        Client { team: team.map(|id| id.0.clone()), ..self.client.clone() }
    }
}

pub struct Feed {
    pub line: Line,
    news: Receiver<News>,
    ear: UnixStream,
    focus: Focus,
}

impl Feed {
    pub fn start(client: Client, world: World) -> io::Result<Self> {
        let ((ear, bell), (tell, news), (wants, wanted)) = (UnixStream::pair()?, mpsc::channel(), mpsc::channel());
        ear.set_nonblocking(true)?;
        bell.set_nonblocking(true)?;
        let line = Line { client, news: tell, bell: Arc::new(bell), wants };
        let (follower, reader, after) = (line.clone(), line.clone(), world.status.daemon.seq);
        thread::spawn(move || follow_the_log(&follower, after));
        thread::spawn(move || read_when_wanted(&reader, &wanted, world));
        Ok(Self { line, news, ear, focus: Focus::default() })
    }

    pub fn news(&self) -> Vec<News> {
        let _ = (&self.ear).read(&mut [0; 1024]);
        self.news.try_iter().collect()
    }

    pub fn follow(&mut self, focus: Focus) {
        if self.focus != focus {
            self.focus = focus.clone();
            self.line.want(Want::Focus(focus));
        }
    }

    pub fn arrange(&self, request: Request) {
        self.line.want(Want::Arrange(request));
    }
}

/// The layout may have been changed just before leaving.
impl Drop for Feed {
    fn drop(&mut self) {
        let (mark, passed) = mpsc::channel();
        self.line.want(Want::Mark(mark));
        let _ = passed.recv_timeout(PAUSE * 60);
    }
}

impl AsFd for Feed {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.ear.as_fd()
    }
}

fn follow_the_log(line: &Line, mut after: u64) {
    use EventKind::*;
    loop {
        if let Ok(Some(events)) = line.client.call_if_running::<Vec<LoggedEvent>>(Request::Events { after, wait: true })
        {
            after = events.last().map_or(after, |event| event.seq);
            let reaches_far = |each: &LoggedEvent| {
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
            line.want(if events.iter().any(reaches_far) { Want::Everything } else { Want::Status });
            continue;
        }
        line.want(Want::Status);
        thread::sleep(PAUSE * 5);
        if let Ok(daemon) =
            line.client.call_when_running::<DaemonView>(&Request::DaemonStatus, || line.want(Want::Status))
        {
            after = daemon.seq;
            line.want(Want::Everything);
        }
    }
}

fn read_when_wanted(line: &Line, wanted: &Receiver<Want>, mut world: World) {
    let mut focus = Focus::default();
    loop {
        let first = match wanted.recv_timeout(ANYWAY) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.unwrap_or(Want::Everything),
        };
        let (began, mut status, mut rest) = (Instant::now(), false, false);
        for want in [first].into_iter().chain(wanted.try_iter()) {
            match want {
                Want::Status => status = true,
                Want::Everything => (status, rest) = (true, true),
                Want::Focus(other) => (focus, world.map) = (other, None),
                Want::Mark(mark) => drop(mark),
                // The next change stores the whole layout again.
                Want::Arrange(request) => drop(line.client.call_if_running::<Value>(request)),
            }
        }
        line.tell(match read(line, &mut world, (status, rest), &focus) {
            Ok(true) => News::World(Box::new(world.clone())),
            Ok(false) => News::Away("The daemon is away".into()),
            Err(refusal) => News::Away(refusal.message),
        });
        if status {
            thread::sleep((began.elapsed() * 3).clamp(PAUSE, PAUSE * 20));
        }
    }
}

/// Whether a daemon answered.
fn read(line: &Line, world: &mut World, (status, rest): (bool, bool), focus: &Focus) -> Result<bool> {
    if status {
        let Some(status) = line.client.call_if_running(Request::Glance)? else { return Ok(false) };
        world.status = status;
    } else if line.client.call_if_running::<DaemonView>(Request::DaemonStatus)?.is_none() {
        return Ok(false);
    }
    if rest {
        world.read_the_rest(&line.client)?;
    }
    if rest || world.map.is_none() {
        world.map = focus.map.as_ref().and_then(|folder| world.read_map(folder));
    }
    // The task may have gone since it was selected.
    world.detail = focus.task.as_ref().and_then(|(team, id)| {
        let detail = line.client_of(Some(team)).call_if_running(Request::TaskShow { id: id.0.clone() });
        Some((team.clone(), detail.ok()??))
    });
    Ok(true)
}
