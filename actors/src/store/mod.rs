//! The Store actor. It has the only handle on the database, and runs on a thread of its own.
//!
//! All writes that arrive while it is busy are committed together, in one durable transaction.

mod database;

use std::path::PathBuf;

use actix::{Actor, Addr, Arbiter, AsyncContext, Context, Handler, Message, Supervised};

use nightcrew_core::{
    api::{Code, Refusal},
    ids::TeamId,
    state::{ArchiveKind, NeedsArchive, Registry, Team},
};
use nightcrew_schedules::Moment;
use tokio::sync::{oneshot, watch};

pub use self::database::{Batch, StoreError, Write};
use self::database::{CLOCK, Database, Result};
use crate::{blocking::off_thread, supervision::supervise};

const RESTARTED: &str = "the store was restarted";

#[derive(Clone)]
pub struct Store {
    actor: Addr<StoreActor>,
    /// The number of the newest committed event.
    pub newest_event: watch::Receiver<u64>,
}

impl Store {
    pub async fn open(path: PathBuf) -> Result<Self> {
        let database = Database::open(&path)?;
        let (newest, newest_event) = watch::channel(database.newest_event()?);
        let (started, address) = oneshot::channel();
        let actor = StoreActor { path, database: Some(database), batches: Vec::new(), waiting: Vec::new(), newest };
        Arbiter::new().spawn_fn(move || drop(started.send(supervise(actor))));
        Ok(Self { actor: address.await.map_err(gone)?, newest_event })
    }

    /// Commits the writes in one transaction. After an error it is unknown whether they were stored.
    pub async fn commit(&self, writes: Vec<Write>) -> Result<()> {
        let (done, result) = oneshot::channel();
        self.actor.do_send(Commit(writes, done));
        result.await.map_err(gone)?
    }

    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.actor.send(Read(Box::new(read))).await?
    }

    /// Loads a Team's state, and the reading of its clock at the last commit.
    pub async fn team(&self, id: TeamId) -> Result<(Team, Moment)> {
        let rows = self.read(move |database| database.rows(&id)).await?;
        let clock = serde_json::from_slice(rows.get(CLOCK).map_or(&[], Vec::as_slice))?;
        Ok((Team::from_rows(&rows).map_err(StoreError::Failed)?, clock))
    }

    /// Loads one of a Team's archives into it. The rows are read on the Store's thread, and parsed on another.
    pub async fn load_archive(&self, team: &mut Team, kind: ArchiveKind) -> Result<()> {
        let id = team.config.id.clone();
        let rows = self.read(move |database| database.archived_rows(&id, &kind.prefix())).await?;
        team.load_archive(off_thread(move || kind.parse(&rows)).await.map_err(StoreError::Failed)?);
        Ok(())
    }

    /// Runs `read`, and runs it again after loading each archive that it turns out to need.
    pub async fn with_archives<T>(&self, team: &Team, read: impl Fn(&Team) -> T) -> Result<T> {
        self.with_archives_of_all(vec![team.clone()], |teams| read(&teams[0])).await
    }

    pub async fn with_archives_of_all<T>(&self, mut teams: Vec<Team>, read: impl Fn(&[Team]) -> T) -> Result<T> {
        loop {
            let NeedsArchive { team: id, kind } = match Team::try_read_all(&teams, &read) {
                Ok(result) => return Ok(result),
                Err(needs) => needs,
            };
            for team in teams.iter_mut().filter(|team| team.config.id == id) {
                self.load_archive(team, kind).await?;
            }
        }
    }

    pub async fn registry(&self) -> Result<Registry> {
        Registry::from_rows(&self.read(|database| database.registry()).await?).map_err(StoreError::Failed)
    }

    /// The name of a Team that cannot be read whole, if that much of it can.
    pub async fn name_of(&self, id: TeamId) -> Option<String> {
        Team::name_in(&self.read(move |database| database.rows(&id)).await.ok()?)
    }
}

fn gone(_: oneshot::error::RecvError) -> StoreError {
    StoreError::Failed(RESTARTED.into())
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        let hint = "Make room on the disk if it is full, and try again. `nightcrew daemon status` names the log.";
        Code::StoreFailed.because(format!("The store failed: {error}."), hint)
    }
}

struct StoreActor {
    path: PathBuf,
    /// After an I/O error redb fails every call, so the handle is dropped and the file is opened again.
    database: Option<Database>,
    batches: Vec<Write>,
    waiting: Vec<oneshot::Sender<Result<()>>>,
    newest: watch::Sender<u64>,
}

impl StoreActor {
    fn with<T>(&mut self, work: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        let database = self.database.take().map_or_else(|| Database::open(&self.path), Ok)?;
        let result = work(&database).inspect_err(|error| tracing::error!(%error, "the store failed"))?;
        self.database = Some(database);
        Ok(result)
    }
}

impl Actor for StoreActor {
    type Context = Context<Self>;
}

impl Supervised for StoreActor {
    fn restarting(&mut self, _: &mut Context<Self>) {
        (self.batches, self.waiting) = (Vec::new(), Vec::new());
    }
}

struct Commit(Vec<Write>, oneshot::Sender<Result<()>>);
struct Flush;
type Reader<T> = Box<dyn FnOnce(&Database) -> Result<T> + Send>;
struct Read<T>(Reader<T>);

impl Message for Commit {
    type Result = ();
}

impl Message for Flush {
    type Result = ();
}

impl<T: 'static> Message for Read<T> {
    type Result = Result<T>;
}

impl Handler<Commit> for StoreActor {
    type Result = ();

    fn handle(&mut self, Commit(writes, done): Commit, context: &mut Context<Self>) {
        // actix handles a notification after all that is in the mailbox, so the flush includes the commits queued
        // there.
        if self.waiting.is_empty() {
            context.notify(Flush);
        }
        self.batches.extend(writes);
        self.waiting.push(done);
    }
}

impl Handler<Flush> for StoreActor {
    type Result = ();

    fn handle(&mut self, _: Flush, _: &mut Context<Self>) {
        let (batches, waiting) = (std::mem::take(&mut self.batches), std::mem::take(&mut self.waiting));
        let result = self.with(|database| database.commit(&batches).and_then(|()| database.newest_event()));
        if let Ok(newest) = result {
            self.newest.send_if_modified(|known| std::mem::replace(known, newest) != newest);
        }
        waiting.into_iter().for_each(|done| drop(done.send(result.clone().map(drop))));
    }
}

impl<T: 'static> Handler<Read<T>> for StoreActor {
    type Result = Result<T>;

    fn handle(&mut self, Read(read): Read<T>, _: &mut Context<Self>) -> Result<T> {
        self.with(read)
    }
}
