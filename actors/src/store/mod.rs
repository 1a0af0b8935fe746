//! The Store actor. It has the only handle on the database, and runs on a thread of its own.
//!
//! All writes that arrive while it is busy are committed together, in one durable transaction.

pub mod backup_files;
pub mod backups;
mod database;
mod examination;
pub mod files;
mod open_store;
mod read_only_file;

use actix::{Actor, Addr, Arbiter, AsyncContext, Context, Handler, Message, Supervised};
use nightcrew_core::{
    api::{Code, Refusal, view::StoreView},
    ids::TeamId,
    state::{ArchiveKind, NeedsArchive, Registry, Team},
};
use nightcrew_schedules::Moment;
use nightcrew_workers::home::Home;
use tokio::sync::{oneshot, watch};

use self::{database::Result, files::Draft, open_store::OpenStore};
pub use self::{
    database::{Batch, Database, StoreError, Write},
    examination::{Examination, check_backups, check_store},
};
use crate::{blocking::off_thread, supervision::supervise};

const RESTARTED: &str = "the store was restarted";

#[derive(Clone)]
pub struct Store {
    actor: Addr<StoreActor>,
    /// The number of the newest committed event.
    pub newest_event: watch::Receiver<u64>,
    /// How many commits this daemon has made.
    commits: watch::Receiver<u64>,
    /// Set once the file is found damaged.
    pub damage: watch::Receiver<Option<StoreError>>,
}

impl Store {
    pub async fn open(home: &Home) -> Result<Self> {
        let mut store = OpenStore::open(home)?;
        let (newest, newest_event) = watch::channel(store.with(Database::newest_event)?);
        let ((committed, commits), damage) = (watch::channel(0), store.damage.subscribe());
        let (started, address) = oneshot::channel();
        let actor = StoreActor { store, batches: Vec::new(), waiting: Vec::new(), newest, committed };
        Arbiter::new().spawn_fn(move || drop(started.send(supervise(actor))));
        Ok(Self { actor: address.await.map_err(gone)?, newest_event, commits, damage })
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
        self.on_its_thread(|store| store.with(read)).await
    }

    async fn on_its_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut OpenStore) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.actor.send(Use(Box::new(work))).await?
    }

    /// Puts the file back if it has been deleted or replaced, and verifies it if another program has written to it.
    pub async fn put_back(&self) -> Result<()> {
        self.on_its_thread(OpenStore::put_back).await
    }

    /// Checks the store while it is in use.
    pub async fn check(&self, home: &Home) -> Result<StoreView> {
        let (draft, own, home) = (Draft::without_a_name(home), home.clone(), home.clone());
        let of_a_copy =
            async { self.with_verified_copy(draft?, move |copy, _| examination::view(&own, Some(copy))).await };
        match of_a_copy.await {
            // The disk has no room for a copy, so commits have to wait for the check.
            Err(StoreError::Failed(_)) => {
                self.on_its_thread(OpenStore::verify).await?;
                self.read(move |database| examination::view(&home, Some(database))).await
            }
            checked => checked,
        }
    }

    /// Copies the file into `draft`, and runs `work` on the copy, off the Store's thread so that commits go on.
    async fn with_verified_copy<T: Send + 'static>(
        &self,
        mut draft: Draft,
        work: impl FnOnce(&Database, Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let draft = self.on_its_thread(|store| store.copy_to(&mut draft).map(|_| draft)).await?;
        match off_thread(|| work(&Database::verified(draft.file()?)?, draft)).await {
            Err(StoreError::Damaged(how)) => {
                self.on_its_thread(OpenStore::verify).await?;
                Err(StoreError::Failed(format!("its copy {how}")))
            }
            result => result,
        }
    }

    /// Loads a Team's state, and the reading of its clock at the last commit.
    pub async fn team(&self, id: TeamId) -> Result<(Team, Moment)> {
        self.read(move |database| database.team(&id)).await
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
        self.read(Database::registry).await
    }

    /// The name of a Team that cannot be read whole, if that much of it can.
    pub async fn config_of(&self, id: TeamId) -> Option<nightcrew_core::state::TeamConfig> {
        Team::config_in(&self.read(move |database| database.rows(&id)).await.ok()?)
    }

    pub async fn name_of(&self, id: TeamId) -> Option<String> {
        Team::name_in(&self.read(move |database| database.rows(&id)).await.ok()?)
    }
}

fn gone(_: oneshot::error::RecvError) -> StoreError {
    StoreError::Failed(RESTARTED.into())
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        let hint = match error {
            StoreError::Damaged(_) => "The owner brings back its newest backup with `nightcrew store restore`.",
            _ => "Make room on the disk if it is full, and try again. `nightcrew store check` looks for damage.",
        };
        Code::StoreFailed.because(format!("The store failed: {error}."), hint)
    }
}

struct StoreActor {
    store: OpenStore,
    batches: Vec<Write>,
    waiting: Vec<oneshot::Sender<Result<()>>>,
    newest: watch::Sender<u64>,
    committed: watch::Sender<u64>,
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
type Work<T> = Box<dyn FnOnce(&mut OpenStore) -> Result<T> + Send>;
struct Use<T>(Work<T>);

impl Message for Commit {
    type Result = ();
}

impl Message for Flush {
    type Result = ();
}

impl<T: 'static> Message for Use<T> {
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
        let result = self.store.commit(&batches);
        if let Ok(newest) = result {
            self.newest.send_if_modified(|known| std::mem::replace(known, newest) != newest);
            self.committed.send_modify(|commits| *commits += 1);
        }
        waiting.into_iter().for_each(|done| drop(done.send(result.clone().map(drop))));
    }
}

impl<T: 'static> Handler<Use<T>> for StoreActor {
    type Result = Result<T>;

    fn handle(&mut self, Use(work): Use<T>, _: &mut Context<Self>) -> Result<T> {
        work(&mut self.store)
    }
}
