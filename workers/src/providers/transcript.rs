//! Reading the new lines of a transcript, which an agent program keeps appending to.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

/// Reads complete lines from `offset` until one is `wanted`, and returns whether one was. Advances `offset`.
pub(super) fn scan(transcript: &Path, offset: &mut u64, mut wanted: impl FnMut(&[u8]) -> bool) -> io::Result<bool> {
    // The agent has named the path, which could lead to a pipe or a device.
    let mut file = BufReader::new(File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(transcript)?);
    if !file.get_ref().metadata()?.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    if file.get_ref().metadata()?.len() < *offset {
        *offset = 0;
    }
    file.seek(SeekFrom::Start(*offset))?;
    let mut line = Vec::new();
    while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        *offset += line.len() as u64;
        if wanted(&line) {
            return Ok(true);
        }
        line.clear();
    }
    Ok(false)
}
