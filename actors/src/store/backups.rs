//! Rolling backups: copies of the store's file, made soon after it changes and never while it does not.
//!
//! A copy is verified before it gets its name, so a damaged store cannot push the good backups out.

use std::{
    cmp::Reverse,
    fs,
    path::Path,
    rc::Rc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use nightcrew_core::api::view::BackupView;
use nightcrew_workers::{
    home::{Home, private_folder},
    platform::release_memory,
};
use tokio::sync::Mutex;

use super::{
    Store,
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

const NEWEST_KEPT: usize = 3;
/// The basic form of ISO 8601, which has no hyphens.
const TIME_IN_NAME: &str = "%Y%m%dT%H%M%S%.3fZ";
/// Ends the name of a backup of a store that had rows which cannot be read.
const FAULTY: &str = "faulty";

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

/// The backups in the state folder, newest first. Only their names are read.
pub fn list(home: &Home) -> Vec<BackupView> {
    let entries = home.backups().read_dir().into_iter().flatten().flatten();
    let mut backups: Vec<BackupView> = entries.filter_map(|entry| from_name(&entry.path())).collect();
    // The number of events never goes back, whereas the clock may.
    backups.sort_by_key(|backup| Reverse((backup.events, backup.at)));
    backups
}

pub fn from_name(path: &Path) -> Option<BackupView> {
    let (at, events) = path.file_stem()?.to_str()?.strip_prefix("store-")?.split_once('-')?;
    let at = at.parse().ok()?;
    let fault = (path.extension()? == FAULTY).then(|| "it has rows that cannot be read".to_owned());
    Some(BackupView { path: path.to_owned(), at, events: events.parse().ok()?, fault })
}

/// All but the newest few, the last of an earlier hour and of an earlier day, and the last that has no fault.
fn surplus(newest_first: &[BackupView]) -> Vec<&Path> {
    let last_before_this = |seconds: i64| {
        let period = |backup: &BackupView| backup.at.as_second() / seconds;
        newest_first.iter().find(|backup| period(backup) != period(&newest_first[0]))
    };
    let sound = newest_first.iter().find(|backup| backup.fault.is_none());
    let kept = [last_before_this(3600), last_before_this(24 * 3600), sound];
    let older = newest_first.iter().skip(NEWEST_KEPT);
    older.filter(|backup| !kept.contains(&Some(backup))).map(|backup| backup.path.as_path()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_three_are_kept_with_one_of_an_earlier_hour_and_day_and_the_last_sound_one() {
        let names = [
            "store-20300102T120500.000Z-9.faulty",
            "store-20300102T120400.000Z-8.faulty",
            "store-20300102T120300.000Z-7.faulty",
            "store-20300102T120200.000Z-6.faulty",
            "store-20300102T120100.000Z-5.redb",
            "store-20300102T115900.000Z-4.redb",
            "store-20300102T115800.000Z-3.redb",
            "store-20300101T235900.000Z-2.redb",
            "store-20300101T235800.000Z-1.redb",
        ];
        let backups = names.map(|name| from_name(Path::new(name)).unwrap());
        assert_eq!(surplus(&backups), [3, 6, 8].map(|index| Path::new(names[index])));
    }
}
