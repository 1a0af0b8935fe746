//! A launch's journal: its facts, one JSON line each. Only its holder writes it. A **cursor** is the offset of a line's
//! end.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::Path,
};

use crate::{
    home::leads_to,
    platform,
    protocol::{Fact, json_line},
};

/// Disk space is freed in parts of this size.
const PART: u64 = 1 << 20;

pub(crate) struct Writer {
    file: File,
    length: u64,
    /// Facts that could not be written yet, as on a full disk. They are kept in order until they can be.
    unwritten: Vec<u8>,
}

impl Writer {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create_new(path)?, length: 0, unwritten: Vec::new() })
    }

    /// Writes the journal anew from the open file, if it has been deleted. Every cursor stays valid.
    pub fn put_back(&mut self, path: &Path) -> io::Result<()> {
        if !leads_to(path, &self.file) {
            let fresh = path.with_extension("new");
            let mut copy = File::options().read(true).write(true).create(true).truncate(true).open(&fresh)?;
            self.file.rewind()?;
            io::copy(&mut self.file, &mut copy)?;
            copy.sync_data()?;
            std::fs::rename(fresh, path)?;
            self.file = copy;
        }
        Ok(())
    }

    pub fn add(&mut self, fact: &Fact) {
        self.unwritten.extend(json_line(fact).expect("facts hold only text and numbers"));
    }

    /// Returns only once the fact is synced to disk. If that fails, the journal is left as it was.
    pub fn add_durably(&mut self, fact: &Fact) -> io::Result<()> {
        let bytes = [&self.unwritten[..], &json_line(fact)?].concat();
        if let Err(error) = self.file.write_all_at(&bytes, self.length).and_then(|()| self.file.sync_data()) {
            self.file.set_len(self.length)?;
            return Err(error);
        }
        self.add(fact);
        Ok(())
    }

    pub fn is_behind(&self) -> bool {
        !self.unwritten.is_empty()
    }

    /// Writes the waiting facts, and returns whether the journal grew. A write that failed half-way is repeated at the
    /// same offset.
    pub fn flush(&mut self) -> bool {
        if self.unwritten.is_empty() || self.file.write_all_at(&self.unwritten, self.length).is_err() {
            return false;
        }
        self.length += std::mem::take(&mut self.unwritten).len() as u64;
        true
    }
}

/// A fact, or the bytes of a line that cannot be parsed.
pub type Entry = Result<Fact, Vec<u8>>;

fn open_at(path: &Path, cursor: u64) -> io::Result<BufReader<File>> {
    let mut file = BufReader::new(File::open(path)?);
    file.seek(SeekFrom::Start(cursor))?;
    Ok(file)
}

/// The whole lines after `cursor`, each with the cursor that follows it.
pub fn read(path: &Path, mut cursor: u64) -> io::Result<Vec<(u64, Entry)>> {
    let (mut file, mut entries, mut line) = (open_at(path, cursor)?, Vec::new(), Vec::new());
    while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        cursor += line.len() as u64;
        let line = std::mem::take(&mut line);
        entries.push((cursor, serde_json::from_slice(&line).map_err(|_| line)));
    }
    Ok(entries)
}

/// The incomplete last line, if there is one, of a journal whose holder is gone.
pub fn torn_end(path: &Path, cursor: u64) -> io::Result<Option<Vec<u8>>> {
    let mut rest = Vec::new();
    open_at(path, cursor)?.read_to_end(&mut rest)?;
    Ok(Some(rest).filter(|rest| !rest.is_empty()))
}

/// Frees the disk space of facts that have been applied, as the cursor moves from `before` to `after`. The newest
/// applied part stays, since a restarted reader may begin a little early.
pub fn release(path: &Path, before: u64, after: u64) {
    let old_parts = |cursor: u64| (cursor / PART).saturating_sub(1);
    if old_parts(after) > old_parts(before) {
        let released = File::options()
            .write(true)
            .open(path)
            .and_then(|file| platform::release_start(&file, old_parts(after) * PART));
        released.unwrap_or_else(|error| tracing::debug!(%error, "a journal keeps its room"));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn an_unfinished_line_waits_and_a_broken_one_is_passed_on_as_it_is() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\"ready\"\n{\"turn_en\n\"working\"\n\"backgr").unwrap();
        let entries = read(file.path(), 0).unwrap();
        assert_eq!(entries, [(8, Ok(Fact::Ready)), (18, Err(b"{\"turn_en\n".to_vec())), (28, Ok(Fact::Working))]);
        assert_eq!(
            (read(file.path(), 28).unwrap(), torn_end(file.path(), 28).unwrap()),
            (Vec::new(), Some(b"\"backgr".to_vec()))
        );
    }

    #[test]
    fn a_journal_that_is_read_stays_small_on_the_disk() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let (mut writer, mut cursor) = (Writer::create(&path).unwrap(), 0);
        for _ in 0..60 {
            let fact = Fact::Unknown { why: "x".repeat(100_000) };
            writer.add(&fact);
            assert!(writer.flush());
            let [(after, entry)] = &read(&path, cursor).unwrap()[..] else { panic!("not one entry") };
            assert_eq!(*entry, Ok(fact));
            release(&path, std::mem::replace(&mut cursor, *after), *after);
        }
        assert!(path.metadata().unwrap().blocks() * 512 <= 2 * PART + 8192);
    }
}
