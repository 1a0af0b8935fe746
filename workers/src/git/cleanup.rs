//! Removing a lane, only on proof that it holds nothing that exists nowhere else. An error is no proof.

use std::{ffi::OsStr, fs, path::Path};

use super::{Git, GitError, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    Removed,
    BranchKept,
    Retained { reason: String, bytes: u64 },
}

impl Git {
    /// With `keep_unmerged_branch`, a clean lane loses its worktree even though its branch has not been merged.
    pub async fn remove_lane(
        &self,
        path: &Path,
        branch: &str,
        destination: &str,
        keep_unmerged_branch: bool,
    ) -> Removal {
        match self.try_removal(path, branch, destination, keep_unmerged_branch).await {
            Ok(removal) => removal,
            Err(GitError(reason)) => {
                let path = path.to_owned();
                Removal::Retained { reason, bytes: tokio::task::spawn_blocking(move || size(&path)).await.unwrap_or(0) }
            }
        }
    }

    async fn try_removal(
        &self,
        path: &Path,
        branch: &str,
        destination: &str,
        keep_unmerged_branch: bool,
    ) -> Result<Removal> {
        let destination_tip = self.tip(destination).await?;
        let tip = self.find_tip(branch).await?;
        let is_merged = match &tip {
            Some(tip) => self.is_ancestor(tip, &destination_tip).await?,
            None => true,
        };
        let worktree = self.worktrees().await?.into_iter().find(|tree| tree.path == path);
        if path.is_symlink() || (worktree.is_none() && path.exists()) {
            return Err(GitError("its folder is no longer the worktree that was made for it".into()));
        }
        if let Some(worktree) = worktree {
            if path.exists() {
                self.inside(path).await?.require_clean().await?;
            }
            if !is_merged && !keep_unmerged_branch {
                return Err(GitError(format!("its branch has commits that {destination} lacks")));
            }
            if Some(&worktree.head) != tip.as_ref() && !self.is_ancestor(&worktree.head, &destination_tip).await? {
                return Err(GitError(format!("its HEAD has commits that neither its branch nor {destination} has")));
            }
            // Without --force, git looks once more for changes at the moment of removal.
            self.run(&[OsStr::new("worktree"), "remove".as_ref(), path.as_os_str()]).await?;
        }
        match tip {
            Some(_) if !is_merged || self.checkout_of(branch).await?.is_some() => Ok(Removal::BranchKept),
            Some(tip) => {
                self.run(&["update-ref", "-d", &format!("refs/heads/{branch}"), &tip]).await.map(|_| Removal::Removed)
            }
            None => Ok(Removal::Removed),
        }
    }

    async fn require_clean(&self) -> Result<()> {
        let dirty = self.uncommitted().await?;
        if !dirty.is_empty() {
            return Err(GitError(format!("it has uncommitted changes: {}", dirty[..dirty.len().min(10)].join(", "))));
        }
        // Status does not look at a file that is marked assume-unchanged (lower case) or skip-worktree (S).
        let entries = self.entries(&["ls-files", "-z", "-v"]).await?;
        let mut marked = entries.iter().filter(|entry| !entry.starts_with('H')).filter_map(|entry| entry.get(2..));
        match marked.find(|file| self.folder.join(file).exists()) {
            Some(file) => Err(GitError(format!("git was told to overlook changes to {file}"))),
            None => Ok(()),
        }
    }
}

/// Bytes in the files below `path`, without following links. What cannot be read counts as nothing.
fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|entry| size(&entry.path())).sum()
        }
        Ok(found) => found.len(),
        Err(_) => 0,
    }
}
