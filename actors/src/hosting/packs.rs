//! The git packs in which lanes travel between the caller and this machine, a chunk at a time.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::PathBuf,
    time::Duration,
};

use nightcrew_core::api::Refusal;
use nightcrew_workers::{home::private_folder, stray_output_cleanup::children};

use super::session::{Session, require_word};
use crate::{
    blocking::off_thread,
    peers::{io_refusal, read_chunk},
};

/// A pack that is older than this was left by a caller that crashed.
const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);

impl Session {
    fn packs_folder(&self) -> PathBuf {
        self.callers_folder().join("packs")
    }

    pub(super) fn pack_path(&self, name: &str) -> Result<PathBuf, Refusal> {
        private_folder(&self.packs_folder()).map_err(io_refusal)?;
        Ok(self.packs_folder().join(require_word(name)?))
    }

    pub(super) async fn remove_old_packs(&self) {
        let is_old = |pack: &PathBuf| {
            let modified = pack.metadata().and_then(|found| found.modified());
            modified.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > MAX_AGE))
        };
        let folder = self.packs_folder();
        off_thread(move || {
            children(&folder).unwrap_or_default().into_iter().filter(is_old).for_each(|pack| _ = fs::remove_file(pack));
        })
        .await;
    }

    pub(super) async fn write_pack(&self, name: &str, offset: u64, bytes: Vec<u8>) -> Result<(), Refusal> {
        let path = self.pack_path(name)?;
        let _pack = self.callers.lock(&path).await;
        let write =
            move || File::options().write(true).create(true).truncate(false).open(path)?.write_all_at(&bytes, offset);
        off_thread(write).await.map_err(io_refusal)
    }

    /// Reading at the pack's end returns no bytes, and removes the pack.
    pub(super) async fn read_pack(&self, name: &str, offset: u64) -> Result<Vec<u8>, Refusal> {
        let path = self.pack_path(name)?;
        let _pack = self.callers.lock(&path).await;
        let read = move || -> std::io::Result<Vec<u8>> {
            let chunk = if path.exists() { read_chunk(&File::open(&path)?, offset)? } else { Vec::new() };
            if chunk.is_empty() {
                let _ = fs::remove_file(path);
            }
            Ok(chunk)
        };
        off_thread(read).await.map_err(io_refusal)
    }
}
