//! The state folder, and the path of everything in it.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Home(PathBuf);

impl Home {
    /// Names a state folder, which need not exist.
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// Creates the folder, closes it to other users, and returns it with its canonical path.
    pub fn create(&self) -> io::Result<Self> {
        private_folder(&self.0)?;
        fs::set_permissions(&self.0, Permissions::from_mode(0o700))?;
        Ok(Self(self.0.canonicalize()?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Whether the owner has deleted or emptied the folder, as opposed to a few of its files.
    pub fn is_removed(&self) -> bool {
        ![self.store(), self.backups(), self.lock()].iter().any(|path| path.exists())
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("daemon.sock")
    }

    /// Locked by the one daemon for as long as it lives.
    pub fn lock(&self) -> PathBuf {
        self.0.join("daemon.lock")
    }

    /// Exists while the daemon is meant to run.
    pub fn watch(&self) -> PathBuf {
        self.0.join("daemon.watch")
    }

    pub fn free_mebibytes(&self) -> io::Result<u64> {
        let disk = nix::sys::statvfs::statvfs(&self.0)?;
        Ok(((u128::from(disk.blocks_available()) * u128::from(disk.fragment_size())) >> 20) as u64)
    }

    /// Keeps bytes that could not be understood, for a person to look at.
    pub fn set_aside(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let path = self.set_aside_path(name)?;
        fs::write(&path, bytes).map(|()| path)
    }

    /// The path under which a damaged file of this name is kept. Its folder is created.
    pub fn set_aside_path(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.0.join("set-aside");
        private_folder(&folder).map(|()| folder.join(name))
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("daemon.log")
    }

    pub fn store(&self) -> PathBuf {
        self.0.join("store.redb")
    }

    /// Has the store's format as a number, so that a newer store can be refused without opening it.
    pub fn store_format(&self) -> PathBuf {
        self.0.join("store.format")
    }

    /// Has the number of events that the store held after its last commit, and a stamp of its file at that moment.
    pub fn store_count(&self) -> PathBuf {
        self.0.join("store.count")
    }

    /// Exists while no daemon can run because the store is damaged, and has the reason.
    pub fn store_damage(&self) -> PathBuf {
        self.0.join("store.damage")
    }

    /// What has been pushed to the owner's phone, with the nonces of its buttons.
    pub fn phone(&self) -> PathBuf {
        self.0.join("ntfy.json")
    }

    /// Exists while the web page is meant to be served, and has hashes of its links and sessions.
    pub fn web(&self) -> PathBuf {
        self.0.join("web.json")
    }

    pub fn backups(&self) -> PathBuf {
        self.0.join("backups")
    }

    /// The folder that is first on a tab's PATH.
    pub fn bin(&self) -> PathBuf {
        self.0.join("bin")
    }

    /// A symbolic link to the installed binary.
    pub fn program_link(&self) -> PathBuf {
        self.bin().join("nightcrew")
    }

    /// The folder that is second on a tab's PATH, in case the link in [`Self::bin`] is broken.
    pub fn spare(&self) -> PathBuf {
        self.0.join("spare")
    }

    /// The daemon's own copy of its binary.
    pub fn program(&self) -> PathBuf {
        self.spare().join("nightcrew")
    }

    /// A symbolic link that records where the binary was installed, even after it is removed from there.
    pub fn program_origin(&self) -> PathBuf {
        self.spare().join("origin")
    }

    /// Each checkout's range of ports, and the files of its environment.
    pub fn reservations(&self) -> PathBuf {
        self.0.join("slots")
    }

    /// The folder for the files of the reservation with this link.
    pub fn files_of_reservation(link: &Path) -> PathBuf {
        link.with_extension("files")
    }

    pub fn process_owners(&self) -> PathBuf {
        self.0.join("keepers")
    }

    /// Exists from a daemon's clean stop until the next one starts.
    pub(crate) fn clean_stop(&self) -> PathBuf {
        self.process_owners().join("clean-stop")
    }

    pub fn launches(&self) -> PathBuf {
        self.0.join("launches")
    }

    pub fn launch(&self, nonce: &str) -> LaunchFolder {
        LaunchFolder(self.launches().join(nonce))
    }

    /// What this machine keeps as a peer of others: copies of their repositories, and lanes.
    pub fn guests(&self) -> PathBuf {
        self.0.join("guests")
    }

    /// Says which build the daemon is.
    pub fn daemon_build(&self) -> PathBuf {
        self.path().join("daemon.build")
    }

    /// Tells this state folder from every other. It is made on first use.
    pub fn identity(&self) -> io::Result<String> {
        let file = self.path().join("identity");
        if !file.exists() {
            std::fs::write(&file, uuid::Uuid::new_v4().to_string())?;
        }
        std::fs::read_to_string(file)
    }

    /// Exists only in a pod. It is touched whenever the pod hears from its daemon.
    pub fn pod_contact(&self) -> PathBuf {
        self.path().join("pod-contact")
    }

    pub fn teams(&self) -> PathBuf {
        self.0.join("teams")
    }

    pub fn team(&self, id: &str) -> PathBuf {
        self.teams().join(id)
    }
}

/// The files of one launch.
#[derive(Clone, Debug)]
pub struct LaunchFolder(pub PathBuf);

impl LaunchFolder {
    pub fn socket(&self) -> PathBuf {
        self.0.join("holder.sock")
    }

    /// Locked by the holder for as long as it lives.
    pub fn lock(&self) -> PathBuf {
        self.0.join("holder.lock")
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal")
    }

    /// What the tab showed when its launch ended.
    pub fn last_screen(&self) -> PathBuf {
        self.0.join("screen.txt")
    }

    /// Exists if the launch is run for another machine.
    pub fn guest(&self) -> PathBuf {
        self.0.join("guest.json")
    }

    /// Says who a guest is, for this machine's status.
    pub fn about_guest(&self) -> PathBuf {
        self.0.join("about.json")
    }

    /// For a provider's own files.
    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }
}

/// Whether `path` still leads to the open file, which may have been deleted or replaced.
pub fn leads_to(path: &Path, file: &File) -> bool {
    let identity = |found: fs::Metadata| (found.dev(), found.ino());
    file.metadata().is_ok_and(|open| path.metadata().map(identity).ok() == Some(identity(open)))
}

pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
