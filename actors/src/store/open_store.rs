//! The store as the daemon has it open. It notices when another program changes, replaces or deletes the file.

use std::{
    fs::{File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use nightcrew_workers::home::{Home, leads_to};
use tokio::sync::watch;

use super::{
    database::{Database, Result, StoreError, Write},
    files::{self, Draft, Stamp},
};

pub struct OpenStore {
    home: Home,
    /// It stays whole when its name is deleted.
    file: File,
    /// After an I/O error redb fails every call, so the handle is dropped and the file is opened again.
    database: Option<Database>,
    /// The file as this process has left it. `None` if it has to be verified before its next use.
    stamp: Option<Stamp>,
    /// Set for good once the file is found damaged. Nothing is read or written after that.
    pub damage: watch::Sender<Option<StoreError>>,
}

impl OpenStore {
    /// Makes a new store only if the state folder has never had one.
    pub fn open(home: &Home) -> Result<Self> {
        if !files::is_as_it_was_left(home) && files::verified(home)?.is_none() {
            let draft = Draft::of_the_store(home)?;
            drop(Database::create(draft.file()?)?);
            draft.finish(&home.store())?;
        }
        let file = File::options().read(true).write(true).open(home.store())?;
        file.set_permissions(Permissions::from_mode(0o600))?;
        let stamp = Some(stamp_of(&file)?);
        let mut store = Self { home: home.clone(), file, database: None, stamp, damage: watch::Sender::default() };
        match store.with(Database::registry).and_then(|_| store.write_labels()) {
            Ok(_) => Ok(store),
            Err(error) => store.verify().and(Err(error)),
        }
    }

    pub fn with<T>(&mut self, work: impl FnOnce(&Database) -> Result<T>) -> Result<T> {
        self.verify_if_changed()?;
        let (open, file) = (self.database.take(), &self.file);
        let working = || {
            let database = open.map_or_else(|| Database::open(file.try_clone()?), Ok)?;
            work(&database).map(|result| (database, result))
        };
        let Ok(worked) = catch_unwind(AssertUnwindSafe(working)) else {
            return self.verify().and(Err(StoreError::Failed("the daemon hit a bug while it used the store".into())));
        };
        self.stamp = stamp_of(&self.file).ok();
        let (database, result) = worked.inspect_err(|error| tracing::error!(%error, "the store failed"))?;
        self.database = Some(database);
        Ok(result)
    }

    /// Returns the number of the newest event.
    pub fn commit(&mut self, writes: &[Write]) -> Result<u64> {
        self.with(|database| database.commit(writes))?;
        self.write_labels()
    }

    /// Between two calls, the file is a store that can be opened. Returns the number of bytes.
    pub fn copy_to(&mut self, draft: &mut Draft) -> Result<u64> {
        self.verify_if_changed()?;
        Ok(draft.copy_from(&self.file)?)
    }

    /// Writes the store anew from the open file, if it has been deleted. Whatever has taken its place is set aside.
    pub fn put_back(&mut self) -> Result<()> {
        if !leads_to(&self.home.store(), &self.file) {
            let mut draft = Draft::of_the_store(&self.home)?;
            self.copy_to(&mut draft)?;
            let stranger = files::copy_aside(&self.home)?;
            self.database = None;
            self.file = draft.finish(&self.home.store())?;
            self.stamp = None;
            tracing::warn!(?stranger, "the store was deleted or replaced, and is put back");
        }
        if ![self.home.store_count(), self.home.store_format()].iter().all(|label| label.exists()) {
            self.write_labels()?;
        }
        self.verify_if_changed()
    }

    pub fn verify(&mut self) -> Result<()> {
        self.stamp = None;
        self.verify_if_changed()
    }

    fn verify_if_changed(&mut self) -> Result<()> {
        if let Some(damage) = self.damage.borrow().clone() {
            return Err(damage);
        }
        let stamp = Some(stamp_of(&self.file)?);
        if stamp != self.stamp
            && let Err(error) = files::verify(&self.home, self.file.try_clone()?)
        {
            if matches!(error, StoreError::Damaged(_)) {
                // Closing it would write to the damaged file.
                std::mem::forget(self.database.take());
                self.damage.send_replace(Some(error.clone()));
            }
            return Err(error);
        }
        self.stamp = stamp;
        Ok(())
    }

    /// Returns the number of the newest event. The labels only help after a loss, so failing to write them is no error.
    fn write_labels(&mut self) -> Result<u64> {
        let newest = self.with(Database::newest_event)?;
        let _ = self.stamp.as_ref().map(|stamp| files::write_labels(&self.home, newest, stamp));
        Ok(newest)
    }
}

impl Drop for OpenStore {
    /// Every commit leaves the file complete. Closing it would write once more, and the next daemon would verify it.
    fn drop(&mut self) {
        std::mem::forget(self.database.take());
    }
}

fn stamp_of(file: &File) -> io::Result<Stamp> {
    file.metadata().map(|found| Stamp::of(&found))
}
