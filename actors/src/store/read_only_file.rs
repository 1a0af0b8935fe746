//! A file for redb whose writes stay in memory.
//!
//! redb writes to a database even to verify it, and its read-only mode refuses one that was not closed. With this, a
//! damaged store is examined without being changed.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    sync::{Mutex, MutexGuard, PoisonError},
};

use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub struct ReadOnlyFile {
    file: File,
    length_on_disk: u64,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    length: u64,
    /// Each with its offset, oldest first.
    writes: Vec<(u64, Vec<u8>)>,
}

impl ReadOnlyFile {
    pub fn new(file: File) -> io::Result<Self> {
        let length = file.metadata()?.len();
        Ok(Self { file, length_on_disk: length, changes: Mutex::new(Changes { length, writes: Vec::new() }) })
    }

    pub fn is_empty(&self) -> bool {
        self.length_on_disk == 0
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl StorageBackend for ReadOnlyFile {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let (changes, end) = (self.changes(), offset.saturating_add(out.len() as u64));
        if end > changes.length {
            return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the file is cut short").into());
        }
        let (on_disk, beyond) = out.split_at_mut(end.min(self.length_on_disk).saturating_sub(offset) as usize);
        self.file.read_exact_at(on_disk, offset)?;
        beyond.fill(0);
        for (at, bytes) in &changes.writes {
            let (from, to) = (offset.max(*at), end.min(at + bytes.len() as u64));
            if from < to {
                let within = |start: u64| (from - start) as usize..(to - start) as usize;
                out[within(offset)].copy_from_slice(&bytes[within(*at)]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.changes().length = length;
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        self.changes().writes.push((offset, bytes.to_vec()));
        Ok(())
    }
}
