//! The files by which others find and reach a holder. It puts back those that are deleted while it runs.

use std::{fs::File, io, os::unix::net::UnixListener};

use crate::{
    home::{Home, LaunchFolder, leads_to, private_folder},
    process::{locks::LockFile, ownership::Registration},
    socket,
    tab::Tab,
};

pub(super) struct OwnFiles {
    pub listener: UnixListener,
    lock: LockFile,
    registration: Registration,
    state_folder: File,
}

impl OwnFiles {
    pub fn new(home: &Home, folder: &LaunchFolder, lock: LockFile, registration: Registration) -> io::Result<Self> {
        let (listener, state_folder) = (socket::listen(&folder.socket())?, File::open(home.path())?);
        Ok(Self { listener, lock, registration, state_folder })
    }

    /// Whether the launch was deleted together with the whole state folder. It then has to end.
    pub fn is_abandoned(&self, tab: &Tab) -> bool {
        let home = &tab.spec.home;
        !tab.folder.journal().exists() && (home.is_removed() || !leads_to(home.path(), &self.state_folder))
    }

    /// Returns whether the journal was among the missing files. One that cannot be made is tried again next time.
    pub fn put_back(&mut self, tab: &mut Tab) -> bool {
        let journal = tab.folder.journal();
        let lacked_journal = !journal.exists();
        let _ = private_folder(&tab.folder.scratch());
        let _ = self.lock.put_back();
        let _ = self.registration.put_back();
        if !tab.folder.socket().exists()
            && let Ok(listener) = socket::listen(&tab.folder.socket())
        {
            self.listener = listener;
        }
        tab.journal.put_back(&journal).is_ok() && lacked_journal
    }
}
