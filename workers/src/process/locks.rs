//! The locks that show that a daemon or a holder is alive. The system releases them when their process dies.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use crate::home::{Home, leads_to};

/// A process that only tests a lock holds it for an instant. So a lock counts as taken only after this many tries.
const TRIES: usize = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(5);

/// A file that this process has locked.
pub struct LockFile {
    path: PathBuf,
    file: File,
}

impl LockFile {
    /// Returns `None` if another process has the lock.
    pub fn take(path: PathBuf) -> io::Result<Option<Self>> {
        let file = File::create(&path)?;
        Ok(try_to_lock(&file)?.then_some(Self { path, file }))
    }

    /// Makes the file anew if it has been deleted. It is locked before it gets its name, so it never looks free.
    pub fn put_back(&mut self) -> io::Result<()> {
        if !leads_to(&self.path, &self.file) {
            let fresh = self.path.with_extension("new");
            let file = File::create(&fresh)?;
            file.try_lock()?;
            fs::rename(fresh, &self.path)?;
            self.file = file;
        }
        Ok(())
    }
}

/// The right to use a state folder's store. The daemon holds it, or a command that works on the store without one.
///
/// The lock is on the folder itself, so that deleting a file cannot let a second daemon in. The lock file is taken as
/// well, because earlier releases know only that.
pub struct DaemonLock {
    home: Home,
    folder: File,
    pub file: LockFile,
}

impl DaemonLock {
    /// Returns `None` if another process has the lock.
    pub fn take(home: &Home) -> io::Result<Option<Self>> {
        let folder = File::open(home.path())?;
        if !try_to_lock(&folder)? {
            return Ok(None);
        }
        Ok(LockFile::take(home.lock())?.map(|file| Self { home: home.clone(), folder, file }))
    }

    pub fn is_taken(home: &Home) -> bool {
        [home.path(), &home.lock()].iter().any(|path| is_locked(path).unwrap_or(false))
    }

    /// False once the folder has been deleted or moved, even if another has taken its place.
    pub fn has_its_folder(&self) -> bool {
        leads_to(self.home.path(), &self.folder)
    }
}

pub(crate) fn is_locked(path: &Path) -> io::Result<bool> {
    match File::open(path)?.try_lock_shared() {
        Ok(()) => Ok(false),
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn try_to_lock(file: &File) -> io::Result<bool> {
    for _ in 0..TRIES {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) => thread::sleep(BETWEEN_TRIES),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
    Ok(false)
}
