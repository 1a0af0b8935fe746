//! Removes the lock files that a killed git has left. Git never does, and refuses to work while one is there.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{Git, Report, Result, lane_records::git_folder_of, safe_lane_removal::DROPPED};
use crate::{blocking::off_thread, folders::children, platform, process::anchors::git_verb};

/// Commands that hold no lock without keeping its file open. Editors and pagers keep some of them running for days.
const READERS: [&str; 11] = [
    "blame",
    "cat-file",
    "config",
    "diff",
    "fsmonitor--daemon",
    "grep",
    "log",
    "ls-files",
    "rev-parse",
    "show",
    "status",
];

/// Git closes a lock's file while it runs a hook or an editor, so any git that works in one of `folders` may hold it.
fn is_held(lock: &Path, folders: &[PathBuf]) -> bool {
    let is_there = |folder: PathBuf| folders.iter().any(|own| folder.starts_with(own));
    let may_hold = |pid: i32| {
        git_verb(pid).is_some_and(|verb| !READERS.contains(&verb.as_str()))
            && platform::folder_of(pid).is_some_and(is_there)
    };
    platform::all_pids().into_iter().any(may_hold) || platform::is_open(lock)
}

impl Git {
    /// The lock files of a checkout and of a branch.
    pub(super) async fn locks_of(&self, checkout: Option<&Path>, branch: Option<&str>) -> Result<Vec<PathBuf>> {
        let mut locks = checkout.map_or(Ok(Vec::new()), |checkout| children(&git_folder_of(checkout)))?;
        // The first checkout's git folder also has the locks of things that all checkouts share.
        let is_own =
            |name: &str| name == "index.lock" || (name.ends_with(".lock") && name.starts_with(char::is_uppercase));
        locks.retain(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(is_own));
        if let Some(branch) = branch {
            let lock = self.common_folder().await?.join(format!("refs/heads/{branch}.lock"));
            locks.extend(lock.exists().then_some(lock));
        }
        Ok(locks)
    }

    /// For a checkout that nightcrew has made. A lock that a living process may hold stays.
    pub async fn clear_dead_locks(&self, checkout: &Path, branch: Option<&str>) -> Result<()> {
        self.remove_unless_held(self.locks_of(Some(checkout), branch).await?, vec![checkout.to_owned()]).await
    }

    /// The locks that removing a lane needs, and that any checkout's git may hold.
    pub(super) async fn clear_dead_shared_locks(&self) -> Result<()> {
        let common = self.common_folder().await?;
        let mut locks = vec![common.join("packed-refs.lock"), common.join(format!("{DROPPED}.lock"))];
        locks.retain(|lock| lock.exists());
        if locks.is_empty() {
            return Ok(());
        }
        let folders = self.worktrees().await?.into_iter().map(|tree| tree.path).chain([common]);
        self.remove_unless_held(locks, folders.collect()).await
    }

    pub(super) async fn remove_unless_held(&self, locks: Vec<PathBuf>, folders: Vec<PathBuf>) -> Result<()> {
        for lock in locks {
            let (folders, text) =
                (folders.clone(), format!("removed {}, which a dead process had left", lock.display()));
            let removing = off_thread(move || {
                // Its holder may finish during the search, and another take the lock.
                let written = || lock.metadata().and_then(|found| found.modified()).ok();
                let before = written();
                Ok(!is_held(&lock, &folders) && written() == before && fs::remove_file(&lock).is_ok())
            });
            if removing.await? {
                self.report(Report::Repair(text));
            }
        }
        Ok(())
    }
}
