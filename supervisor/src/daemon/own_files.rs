//! Puts back the daemon's files when they are deleted under it, and notices when the whole state folder is.

use std::{io, os::unix::fs::FileTypeExt, time::Duration};

use nightcrew_actors::Daemon;
use nightcrew_workers::{
    home::Home,
    platform::FolderWatch,
    process::{crash_recovery, locks::DaemonLock, ownership::Registration},
    socket,
};
use tokio::{net::UnixListener, sync::mpsc, time::sleep};

/// The wait between a change and its repair, so that deleting the whole folder is not undone file by file.
const SETTLE: Duration = Duration::from_millis(500);
/// How often the files are checked if the system cannot watch them.
const WITHOUT_A_WATCH: Duration = Duration::from_secs(5);

pub struct OwnFiles {
    pub home: Home,
    pub lock: DaemonLock,
    pub registration: Registration,
    /// Whether a service manager runs the daemon.
    pub is_managed: bool,
    /// Takes a new socket to the server.
    pub listeners: mpsc::UnboundedSender<UnixListener>,
}

impl OwnFiles {
    /// Returns once the state folder has been removed.
    pub async fn keep(&mut self, daemon: &Daemon) {
        let watch =
            FolderWatch::new().inspect_err(|error| tracing::warn!(%error, "the state folder cannot be watched"));
        while !self.is_removed() {
            // A folder is watched before it is checked, so that no change falls in between.
            let folders = [self.home.path().to_owned(), self.home.process_owners()];
            let watch = watch.as_ref().ok().filter(|watch| folders.iter().all(|folder| watch.add(folder).is_ok()));
            self.put_back(daemon).await;
            match watch {
                Some(watch) if watch.changed().await.is_ok() => {}
                _ => sleep(WITHOUT_A_WATCH).await,
            }
            if !self.is_removed() {
                sleep(SETTLE).await;
            }
        }
    }

    pub fn is_removed(&self) -> bool {
        !self.lock.has_its_folder() || self.home.is_removed()
    }

    async fn put_back(&mut self, daemon: &Daemon) {
        let repairs = [self.lock.file.put_back(), self.registration.put_back(), self.watch_file(), self.socket()];
        for error in repairs.into_iter().filter_map(Result::err) {
            tracing::warn!(%error, "a file of the daemon's cannot be put back");
        }
        if self.home.backups().exists() { daemon.put_store_back().await } else { daemon.secure_store().await }
    }

    fn watch_file(&self) -> io::Result<()> {
        if crash_recovery::is_wanted(&self.home) {
            return Ok(());
        }
        crash_recovery::mark_daemon_wanted(&self.home, self.is_managed)
    }

    fn socket(&self) -> io::Result<()> {
        if !self.home.socket().metadata().is_ok_and(|found| found.file_type().is_socket()) {
            let _ = self.listeners.send(socket::listen(&self.home.socket()).and_then(UnixListener::from_std)?);
        }
        Ok(())
    }
}
