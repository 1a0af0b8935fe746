//! The store's files in the state folder: telling a first use from a loss, and replacing the store in one step.

use std::{
    fs::{self, File},
    io::{self, Seek},
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use nightcrew_workers::home::Home;

use super::database::{Database, FORMAT, Result, StoreError};

/// Changes whenever a file is written or replaced.
#[derive(Clone, PartialEq)]
pub(super) struct Stamp(String);

impl Stamp {
    pub fn of(found: &fs::Metadata) -> Self {
        Self(format!("{}:{}:{}.{}", found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
    }
}

/// Whether nothing has touched the store since the last daemon's last commit. Verifying it, which takes longer the larger
/// it is, can then be left to the next backup.
pub(super) fn is_as_it_was_left(home: &Home) -> bool {
    let recorded = fs::read_to_string(home.store_count()).unwrap_or_default();
    let is_recorded = |Stamp(stamp)| recorded.split_whitespace().nth(1) == Some(stamp).as_deref();
    number_in(&home.store_format()) == Some(FORMAT.into())
        && home.store().metadata().is_ok_and(|found| is_recorded(Stamp::of(&found)))
}

/// Verifies the store and returns it for reading, or `None` if the folder has never had one. A damaged store stays in
/// its place, and gets a copy in `set-aside/`.
pub fn verified(home: &Home) -> Result<Option<Database>> {
    if let Some(format) = number_in(&home.store_format()).filter(|format| *format > FORMAT.into()) {
        return Err(StoreError::Newer(format));
    }
    match fs::metadata(home.store()) {
        Ok(found) if found.is_file() => verify(home, File::open(home.store())?).map(Some),
        Ok(_) => Err(StoreError::Damaged("is no longer a file".into())),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        Err(_) if has_had_a_store(home) => Err(StoreError::Damaged("is gone".into())),
        Err(_) => Ok(None),
    }
}

/// As [`verified`], for a store that is open.
pub(super) fn verify(home: &Home, file: File) -> Result<Database> {
    let checked = Database::verified(file).and_then(|database| {
        let unreadable = |error| StoreError::Damaged(format!("is damaged (its registry cannot be read: {error})"));
        database.registry().map_err(unreadable)?;
        match last_count(home).unwrap_or(0).saturating_sub(database.newest_event()?) {
            0 => Ok(database),
            lacking => Err(StoreError::Damaged(format!("is damaged (it lacks the last {lacking} of its events)"))),
        }
    });
    let Err(StoreError::Damaged(how)) = checked else { return checked };
    // A disk that decays leaves the file's stamp as it was, and no daemon may trust that any more.
    let _ = last_count(home).map(|events| write_labels(home, events, &Stamp(String::new())));
    Err(StoreError::Damaged(match copy_aside(home) {
        Ok(Some(copy)) => format!("{how}, and is set aside as {}", copy.display()),
        _ => how,
    }))
}

fn has_had_a_store(home: &Home) -> bool {
    let has_entries = |folder: PathBuf| folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    home.store().is_symlink()
        || [home.store_format(), home.store_count()].iter().any(|file| file.exists())
        || [home.backups(), home.teams()].into_iter().any(has_entries)
}

/// Keeps whatever is at the store's path in `set-aside/`. The name has the time of its last change, so doing this again
/// makes no second copy. Anything but a file is moved.
pub fn copy_aside(home: &Home) -> io::Result<Option<PathBuf>> {
    let Ok(found) = fs::metadata(home.store()) else { return Ok(None) };
    let changed = Timestamp::try_from(found.modified()?).map_err(io::Error::other)?;
    let kept = home.set_aside_path(&format!("store-{}.redb", changed.strftime("%Y%m%dT%H%M%S%.6fZ")))?;
    if !found.is_file() {
        fs::rename(home.store(), &kept)?;
    } else if !kept.exists() {
        let mut draft = Draft::new(kept.with_extension("new"))?;
        match draft.copy_from(&File::open(home.store())?) {
            Ok(_) => drop(draft.finish(&kept)?),
            // A link needs no room on the disk.
            Err(_) => fs::hard_link(home.store(), &kept)?,
        }
    }
    Ok(Some(kept))
}

/// How many events the store had after its last commit. After a power cut the number may be too low.
pub fn last_count(home: &Home) -> Option<u64> {
    number_in(&home.store_count())
}

/// Writes the files beside the store. The count is rewritten in place at a fixed size, which works on a full disk.
pub(super) fn write_labels(home: &Home, events: u64, Stamp(stamp): &Stamp) -> io::Result<()> {
    if number_in(&home.store_format()).is_none() {
        fs::write(home.store_format(), FORMAT.to_string())?;
    }
    let count = File::options().create(true).write(true).truncate(false).open(home.store_count())?;
    count.write_all_at(format!("{events:20} {stamp:80}").as_bytes(), 0)
}

fn number_in(path: &Path) -> Option<u64> {
    fs::read_to_string(path).ok()?.split_whitespace().next()?.parse().ok()
}

/// A file that gets its final name only once it is whole. It is deleted if it is dropped before that.
pub struct Draft {
    path: PathBuf,
    file: File,
}

impl Draft {
    /// Replaces a draft that a crash has left at `path`.
    pub fn new(path: PathBuf) -> io::Result<Self> {
        let _ = fs::remove_file(&path);
        let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
        Ok(Self { path, file })
    }

    pub fn of_the_store(home: &Home) -> io::Result<Self> {
        Self::new(home.store().with_extension("new"))
    }

    /// A draft that is only read, and leaves nothing behind after a crash.
    pub fn without_a_name(home: &Home) -> io::Result<Self> {
        Ok(Self { path: PathBuf::new(), file: tempfile::tempfile_in(home.path())? })
    }

    pub fn file(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    /// Returns the number of bytes.
    pub fn copy_from(&mut self, mut source: &File) -> io::Result<u64> {
        source.rewind()?;
        io::copy(&mut source, &mut self.file)
    }

    pub fn finish(self, path: &Path) -> io::Result<File> {
        self.file.sync_all()?;
        fs::rename(&self.path, path)?;
        path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
        self.file()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
