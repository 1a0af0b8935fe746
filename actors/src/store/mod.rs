//! The Store actor. It has the only handle on the database, and runs on a thread of its own.
//!
//! All writes that arrive while it is busy are committed together, in one durable transaction.

mod database;

use std::{
    panic::{AssertUnwindSafe, resume_unwind},
    path::PathBuf,
    sync::{Arc, mpsc},
};

use actix::{Actor, Addr, Arbiter, AsyncContext, Context, Handler, Message, Supervised};
use futures_util::FutureExt;
use nightcrew_core::{
    api::{Code, Refusal},
    ids::TeamId,
    state::{Registry, Rows, Source, Team, Unreadable},
};
use nightcrew_schedules::Moment;
use tokio::sync::{oneshot, watch};

pub use self::database::{Batch, StoreError, Write};
use self::database::{CLOCK, Database, Result};
use crate::supervision::supervise;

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
        let source = self.archive_of(&id);
        let rows = self.read(move |database| database.rows(&id)).await?;
        let clock = serde_json::from_slice(rows.get(CLOCK).map_or(&[], Vec::as_slice))?;
        Ok((Team::from_rows(&rows, &source).map_err(StoreError::Failed)?, clock))
    }

    /// A loader for the Team's archived rows. It blocks its caller's thread, which cannot deadlock, because the Store's
    /// thread never waits for that one.
    pub fn archive_of(&self, team: &TeamId) -> Source {
        let (actor, team) = (self.actor.clone(), team.clone());
        Arc::new(move |prefix| {
            let ((done, rows), team, prefix) = (mpsc::channel(), team.clone(), prefix.to_owned());
            actor.do_send(Fetch { team, prefix, done });
            rows.recv().map_err(|_| RESTARTED.to_owned())?.map_err(|error| error.to_string())
        })
    }

    pub async fn registry(&self) -> Result<Registry> {
        Registry::from_rows(&self.read(|database| database.registry()).await?).map_err(StoreError::Failed)
    }

    /// The name of a Team that cannot be read whole, if that much of it can.
    pub async fn name_of(&self, id: TeamId) -> Option<String> {
        Team::name_in(&self.read(move |database| database.rows(&id)).await.ok()?)
    }
}

/// Runs `work`, which may read a Team's archive. An archive that cannot be loaded unwinds, and this turns that into an
/// error.
pub async fn with_archives<T>(work: impl Future<Output = T>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| match panic.downcast::<Unreadable>() {
        Ok(unreadable) => StoreError::Failed(unreadable.0),
        Err(other) => resume_unwind(other),
    })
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

struct Fetch {
    team: TeamId,
    prefix: String,
    done: mpsc::Sender<Result<Rows>>,
}

impl Message for Fetch {
    type Result = ();
}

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

impl Handler<Fetch> for StoreActor {
    type Result = ();

    fn handle(&mut self, Fetch { team, prefix, done }: Fetch, _: &mut Context<Self>) {
        let _ = done.send(self.with(|database| database.archived_rows(&team, &prefix)));
    }
}
