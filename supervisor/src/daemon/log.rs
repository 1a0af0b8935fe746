//! The daemon's log: the current file and the one before it, each of limited size. It never holds a message's text.

use std::{env, fs::OpenOptions, os::unix::fs::OpenOptionsExt, panic, sync::Mutex};

use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use nightcrew_workers::home::Home;
use tracing::Level;

use crate::wire::autostart::LOG_LEVEL_VARIABLE;

const FILE_BYTES: usize = 4 << 20;

fn file(home: &Home) -> FileRotate<AppendCount> {
    let mut options = OpenOptions::new();
    options.read(true).create(true).append(true).mode(0o600);
    FileRotate::new(
        home.log(),
        AppendCount::new(1),
        ContentLimit::BytesSurpassed(FILE_BYTES),
        Compression::None,
        Some(options),
    )
}

pub fn start(home: &Home) {
    let level = env::var(LOG_LEVEL_VARIABLE).ok().and_then(|level| level.parse().ok()).unwrap_or(Level::INFO);
    tracing_subscriber::fmt().with_max_level(level).with_target(false).with_writer(Mutex::new(file(home))).init();
    panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn the_log_stays_bounded() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = file(&Home::at(folder.path().into()));
        (0..300).for_each(|_| log.write_all(&[b'x'; 64 << 10]).unwrap());
        let sizes: Vec<u64> =
            folder.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).collect();
        assert!(sizes.len() == 2 && sizes.iter().all(|size| *size <= FILE_BYTES as u64 + (64 << 10)), "{sizes:?}");
    }
}
