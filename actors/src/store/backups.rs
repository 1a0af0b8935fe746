//! Rolling backups: copies of the store's file, made soon after it changes and never while it does not.
//!
//! A copy is verified before it gets its name, so a damaged store cannot push the good backups out.

use std::{
    fs,
    rc::Rc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use nightcrew_workers::{
    home::{Home, private_folder},
    platform::release_memory,
};
use tokio::sync::Mutex;

use super::{
    Store,
    backup_files::{FAULTY, TIME_IN_NAME, list, surplus},
    database::{Database, Result, StoreError},
    examination::Examination,
    files::Draft,
};
use crate::blocking::off_thread;

/// Over time, backups write no more than this. So a larger store is copied less often.
const BYTES_PER_SECOND: u64 = 64 << 10;
/// This much of that allowance can be used in advance, so that a short run has fresh backups.
const ADVANCE: Duration = Duration::from_secs(600);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(1800);
const AFTER_A_FAILURE: Duration = Duration::from_secs(30);
/// A backup leaves at least this much of the disk to the store itself.
const SPARE_MEBIBYTES: u64 = 8;

const SMALL_STORE: u64 = 16 << 20;

#[derive(Clone)]
pub struct Backups {
    home: Home,
    store: Store,
    /// The store's number of commits at the last backup. The lock lets one backup run at a time.
    copied: Rc<Mutex<Option<u64>>>,
}

impl Backups {
    pub fn start(home: Home, store: Store) -> Self {
        let is_current = list(&home).first().map_or(0, |backup| backup.events) == *store.newest_event.borrow();
        let copied = Rc::new(Mutex::new(is_current.then(|| *store.commits.borrow())));
        let backups = Self { home, store, copied };
        actix::spawn(backups.clone().follow_commits());
        backups
    }

    async fn follow_commits(self) {
        let (mut commits, mut paid_until) = (self.store.commits.clone(), Instant::now());
        loop {
            commits.mark_unchanged();
            let Some(bytes) = self.catch_up().await else {
                tokio::time::sleep(AFTER_A_FAILURE).await;
                continue;
            };
            if bytes > 0 {
                let cost = Duration::from_secs(bytes / BYTES_PER_SECOND).min(LONGEST_PAUSE);
                paid_until = paid_until.max(Instant::now()) + cost;
                let owed = paid_until.saturating_duration_since(Instant::now() + ADVANCE);
                tokio::time::sleep(owed.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
            }
            if commits.changed().await.is_err() {
                return;
            }
        }
    }

    /// Makes a backup at once, and waits for it only if the store is small enough for that to go unnoticed.
    pub async fn hurry(&self) {
        let backups = self.clone();
        let making = actix::spawn(async move { backups.catch_up().await });
        if self.home.store().metadata().is_ok_and(|found| found.len() <= SMALL_STORE) {
            let _ = making.await;
        }
    }

    /// Makes a backup now, unless the newest one is up to date. Returns how many bytes it wrote, or `None` if it failed.
    pub async fn catch_up(&self) -> Option<u64> {
        let mut copied = self.copied.lock().await;
        let (commits, has_events) = (*self.store.commits.borrow(), *self.store.newest_event.borrow() > 0);
        if *copied == Some(commits) && !(has_events && list(&self.home).is_empty()) {
            return Some(0);
        }
        let bytes =
            self.make().await.inspect_err(|error| tracing::warn!(%error, "the store cannot be backed up")).ok()?;
        *copied = Some(commits);
        Some(bytes)
    }

    async fn make(&self) -> Result<u64> {
        // This also fails while the state folder is being deleted, which must not bring it back.
        let size = self.home.store().metadata()?.len();
        if self.home.free_mebibytes()? < (size >> 20) + SPARE_MEBIBYTES {
            return Err(StoreError::Failed("the disk has no room for it".into()));
        }
        private_folder(&self.home.backups())?;
        let (home, draft) = (self.home.clone(), Draft::new(self.home.backups().join("new"))?);
        let keeping = move |database: &Database, draft: Draft| {
            let found = Examination::of(database)?;
            let (at, mark) =
                (Timestamp::now().strftime(TIME_IN_NAME), if found.faults().is_empty() { "redb" } else { FAULTY });
            draft.finish(&home.backups().join(format!("store-{at}-{}.{mark}", found.events)))?;
            surplus(&list(&home)).into_iter().for_each(|path| _ = fs::remove_file(path));
            Ok(())
        };
        self.store.with_verified_copy(draft, keeping).await?;
        off_thread(release_memory).await;
        Ok(size)
    }
}
