//! Moves the destination to a tested merge, without touching the owner's work.
//!
//! Git writes a checkout's files, then its index, then the branch, and can be cut off anywhere. So an **intent** is
//! stored first. Whoever finds an intent takes back what that try has written, and the landing then starts afresh.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Git, GitError, Report, Result, lock_wait::LockWait, merging::SURVIVES_A_POWER_CUT, some_of};
use crate::{blocking::off_thread, folders::children};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advance {
    /// The branch has the merge, and so has its checkout.
    Done,
    /// Someone else moved the branch first, or git has pruned the merge.
    Outdated,
    /// Nothing was changed, for this reason.
    Obstructed(String),
    /// The checkout has part of a landing, which cannot be taken back now, for this reason.
    HalfWritten(String),
}

#[derive(Serialize, Deserialize)]
struct Intent {
    branch: String,
    checkout: Option<PathBuf>,
    base: String,
    head: String,
}

impl Intent {
    /// Returns the file, which is locked for as long as this try goes on.
    async fn store(&self, path: &Path) -> Result<File> {
        let (path, bytes) = (path.to_owned(), serde_json::to_vec(self).map_err(std::io::Error::from)?);
        let storing = off_thread(move || {
            let folder = path.parent().expect("an intent is in a folder");
            fs::create_dir_all(folder)?;
            let mut file = File::create(&path)?;
            file.lock()?;
            file.write_all(&bytes)?;
            file.sync_all()?;
            File::open(folder)?.sync_all().map(|()| file)
        });
        storing.await.map_err(|error| GitError(format!("the landing cannot be recorded: {error}")))
    }
}

impl Git {
    /// Moves `branch` from `base` to `head`.
    pub async fn advance(&self, branch: &str, base: &str, head: &str) -> Advance {
        let folder = match self.folder_of_intents().await {
            Ok(folder) => folder,
            Err(GitError(reason)) => return Advance::Obstructed(reason),
        };
        if let Err(GitError(reason)) = self.settle_intents(&folder, branch).await {
            return Advance::HalfWritten(reason);
        }
        let tried = self.try_advance(branch, base, head, &folder.join(head)).await;
        if let Err(GitError(reason)) = self.settle_intents(&folder, branch).await {
            let cause = tried.err().map(|error| format!("{error}\n")).unwrap_or_default();
            return Advance::HalfWritten(format!("{cause}{reason}"));
        }
        // The branch counts, and not the exit code: a hook may hang after the move, or move the branch back.
        let judging = async {
            let tip = self.tip(branch).await?;
            if !self.has_commit(head).await? {
                return Ok(Advance::Outdated);
            }
            if self.is_ancestor(head, &tip).await? {
                self.forgive_trouble();
                return Ok(Advance::Done);
            }
            if tip != base {
                return Ok(Advance::Outdated);
            }
            tried.and(Err(GitError(format!("git reported success, but {branch} has not moved; a hook may undo it"))))
        };
        judging.await.unwrap_or_else(|GitError(reason)| Advance::Obstructed(reason))
    }

    /// Takes back what is left of a landing that is no longer wanted.
    pub async fn take_back_landings(&self, branch: &str) -> Result<()> {
        self.settle_intents(&self.folder_of_intents().await?, branch).await
    }

    async fn folder_of_intents(&self) -> Result<PathBuf> {
        Ok(self.common_folder().await?.join("nightcrew-landings"))
    }

    async fn try_advance(&self, branch: &str, base: &str, head: &str, record: &Path) -> Result<()> {
        if self.tip(branch).await? != base || !self.has_commit(head).await? {
            return Ok(());
        }
        let checkout = self.checkout_of(branch).await?;
        let intent = Intent { branch: branch.into(), checkout: checkout.clone(), base: base.into(), head: head.into() };
        let git = self.with_settings([SURVIVES_A_POWER_CUT.to_owned(), format!("branch.{branch}.mergeOptions=")]);
        // A lock from before the intent is not this landing's, and must never be taken for it.
        self.wait_for_locks(checkout.as_deref(), branch).await?;
        let Some(checkout) = checkout else {
            let _intent = intent.store(record).await?;
            // Unlike update-ref, fetch also refuses a branch that is being rebased or bisected.
            let target = format!("{head}:refs/heads/{branch}");
            let fetch = ["fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", ".", &target];
            return git.run(&fetch).await.map(drop);
        };
        let (git, changes) = (git.inside(&checkout).await?, self.changes(base, head).await?);
        let edited = git.edits_in_the_way(base, head).await?;
        if !edited.is_empty() {
            return Err(GitError(format!(
                "{} has uncommitted changes that would be overwritten: {}",
                checkout.display(),
                some_of(&edited)
            )));
        }
        let _intent = intent.store(record).await?;
        git.take_back(base, head).await?;
        git.hide_phantom_changes(|file| changes.iter().any(|change| change.path == *file)).await?;
        let merge = ["merge", "-q", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", head];
        git.run(&merge).await.map(drop)
    }

    /// The owner's own git commands hold a lock for a while.
    async fn wait_for_locks(&self, checkout: Option<&Path>, branch: &str) -> Result<()> {
        let mut wait = LockWait::new();
        while let Some(lock) = self.locks_of(checkout, Some(branch)).await?.first() {
            if !wait.pause(self).await {
                let lock = lock.display();
                return Err(GitError(format!("another git holds {lock}. If none is running, delete that file.")));
            }
        }
        Ok(())
    }

    /// Deals with every try on `branch` that has ended, whichever Team made it.
    async fn settle_intents(&self, folder: &Path, branch: &str) -> Result<()> {
        for path in children(folder)? {
            let Ok(file) = File::open(&path) else { continue };
            let is_under_way = !is_unlocked(&file).await;
            match serde_json::from_reader::<_, Intent>(&file) {
                Ok(intent) if intent.branch != branch => continue,
                Ok(intent) if is_under_way => match self.is_ancestor(&intent.head, &self.tip(branch).await?).await? {
                    true => continue,
                    false => return Err(GitError("another Team's landing has not finished writing".into())),
                },
                Ok(intent) => self.settle(&intent).await?,
                Err(_) if is_under_way => continue,
                // It was cut off while it was stored, and so before git began.
                Err(_) => {}
            }
            fs::remove_file(path)?;
        }
        // Left in place if another intent is in it.
        let _ = fs::remove_dir(folder);
        Ok(())
    }

    async fn settle(&self, Intent { branch, checkout, base, head }: &Intent) -> Result<()> {
        let checkout = checkout.as_deref().filter(|checkout| checkout.exists());
        let place = checkout.unwrap_or(&self.folder).to_owned();
        self.remove_unless_held(self.locks_of(checkout, Some(branch)).await?, vec![place]).await?;
        let Some(checkout) = checkout else { return Ok(()) };
        if !self.has_commit(head).await? || !self.has_commit(base).await? {
            return Ok(());
        }
        let count = self.inside(checkout).await?.take_back(base, head).await?;
        if count > 0 {
            let text =
                format!("a landing in {} was cut off, and its files were put right ({count})", checkout.display());
            self.report(Report::Repair(text));
        }
        Ok(())
    }
}

/// A process that is just being started holds a copy of every open file, and with it the lock, for a moment.
async fn is_unlocked(file: &File) -> bool {
    for _ in 0..50 {
        if file.try_lock().is_ok() {
            return true;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    false
}
