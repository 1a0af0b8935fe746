//! Creates, lists and discards worktrees, and verifies that a folder really is the expected checkout.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::time::Instant;

use super::{Git, GitError, LOCK_TIMEOUT, Result};
use crate::blocking::off_thread;

#[derive(Clone, Debug, Default)]
pub(super) struct Worktree {
    pub path: PathBuf,
    pub head: String,
    pub branch: Option<String>,
    /// Git is still checking it out, or was cut off while it did.
    pub is_unfinished: bool,
    pub is_locked: bool,
}

impl Git {
    pub(super) async fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut found: Vec<Worktree> = Vec::new();
        for entry in self.entries(&["worktree", "list", "--porcelain", "-z"]).await? {
            found.last_mut().into_iter().for_each(|last| last.is_locked |= entry.starts_with("locked"));
            match (entry.split_once(' '), found.last_mut()) {
                (Some(("worktree", path)), _) => found.push(Worktree { path: path.into(), ..Worktree::default() }),
                (Some(("locked", "initializing")), Some(last)) => last.is_unfinished = true,
                (Some(("HEAD", head)), Some(last)) => last.head = head.to_owned(),
                (Some(("branch", name)), Some(last)) => {
                    last.branch = name.strip_prefix("refs/heads/").map(str::to_owned)
                }
                _ => {}
            }
        }
        Ok(found)
    }

    pub async fn is_worktree(&self, path: &Path) -> Result<bool> {
        Ok(self.worktrees().await?.iter().any(|tree| tree.path == path))
    }

    /// Where a branch is checked out, if anywhere.
    pub async fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let mut worktrees = self.worktrees().await?.into_iter();
        Ok(worktrees.find(|tree| tree.branch.as_deref() == Some(branch) && tree.path.exists()).map(|tree| tree.path))
    }

    /// Git in the checkout at `path`, which must be its top folder. In a broken checkout, git would otherwise act on a
    /// repository further up.
    pub(super) async fn inside(&self, path: &Path) -> Result<Self> {
        let git = self.at(path);
        if Path::new(&git.run(&["rev-parse", "--show-toplevel"]).await?) == path {
            return Ok(git);
        }
        Err(GitError(format!("{} is no longer a checkout of its own", path.display())))
    }

    /// Gives `branch` a checkout at `path`, starting it from `start` if it is new. Says whether one had to be made.
    pub async fn ensure_checkout(&self, path: &Path, branch: &str, start: &str) -> Result<bool> {
        if path.exists() && self.is_finished(path).await? {
            return self.inside(path).await.map(|_| false);
        }
        if self.find_tip(branch).await?.is_none() {
            self.run(&["branch", "--no-track", "--", branch, start]).await?;
        }
        self.add_worktree(path, &[], branch).await?;
        Ok(true)
    }

    /// Waits for a `git worktree add` that a crashed daemon left running. After a power cut it never finishes, and this
    /// returns false.
    async fn is_finished(&self, path: &Path) -> Result<bool> {
        let began = Instant::now();
        while self.worktrees().await?.iter().any(|tree| tree.path == path && tree.is_unfinished) {
            if began.elapsed() >= LOCK_TIMEOUT {
                return Ok(false);
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(true)
    }

    pub(super) async fn add_worktree(&self, path: &Path, options: &[&str], revision: &str) -> Result<()> {
        self.discard_worktree(path).await?;
        let words = ["worktree", "add", "-q"].iter().chain(options).chain(&["--"]).map(OsStr::new);
        self.run(&words.chain([path.as_os_str(), OsStr::new(revision)]).collect::<Vec<_>>()).await.map(drop)
    }

    /// Removes a checkout, whatever it holds. Only for the stage, and for a checkout that is gone or was never
    /// completed.
    pub async fn discard_worktree(&self, path: &Path) -> Result<()> {
        if path.exists() {
            let path = path.to_owned();
            off_thread(|| fs::remove_dir_all(path)).await?;
        }
        if self.worktrees().await?.iter().any(|tree| tree.path == path) {
            self.run(&[OsStr::new("worktree"), "remove".as_ref(), "-ff".as_ref(), path.as_os_str()]).await?;
        }
        Ok(())
    }
}
