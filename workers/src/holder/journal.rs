//! The facts of one launch, one JSON line each. Only its holder writes. A cursor is the offset of a line's end.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::Path,
};

use super::protocol::{Fact, json_line};

pub(super) struct Writer {
    file: File,
    length: u64,
    /// Facts that the disk has not taken yet. They are kept, in order, until it does.
    unwritten: Vec<u8>,
}

impl Writer {
    pub fn create(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::create_new(path)?, length: 0, unwritten: Vec::new() })
    }

    pub fn add(&mut self, fact: &Fact) {
        self.unwritten.extend(json_line(fact).expect("facts hold only text and numbers"));
    }

    pub fn is_behind(&self) -> bool {
        !self.unwritten.is_empty()
    }

    /// Says whether the journal grew. A write that failed half-way is repeated over the same bytes.
    pub fn flush(&mut self) -> bool {
        if self.unwritten.is_empty() || self.file.write_all_at(&self.unwritten, self.length).is_err() {
            return false;
        }
        self.length += std::mem::take(&mut self.unwritten).len() as u64;
        true
    }
}

/// The whole lines after `cursor`, each with the cursor that follows it. One that cannot be read means "unknown".
pub fn read(path: &Path, mut cursor: u64) -> io::Result<Vec<(u64, Fact)>> {
    let mut file = BufReader::new(File::open(path)?);
    file.seek(SeekFrom::Start(cursor))?;
    let (mut facts, mut line) = (Vec::new(), Vec::new());
    while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        cursor += line.len() as u64;
        let unknown = |error| Fact::Unknown { why: format!("its journal has a line that cannot be read: {error}") };
        facts.push((cursor, serde_json::from_slice(&line).unwrap_or_else(unknown)));
        line.clear();
    }
    Ok(facts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unfinished_line_waits_and_a_broken_one_is_unknown() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\"ready\"\n{\"turn_en\n\"working\"\n\"backgr").unwrap();
        let facts = read(file.path(), 0).unwrap();
        assert!(matches!(&facts[..], [(8, Fact::Ready), (_, Fact::Unknown { .. }), (_, Fact::Working)]));
        assert_eq!(read(file.path(), facts[2].0).unwrap(), []);
    }
}
