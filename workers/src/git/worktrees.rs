//! Creates, lists and discards worktrees, and verifies that a folder really is the expected checkout.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use super::{Git, GitError, Result, lane_records::git_folder_of};
use crate::{blocking::off_thread, folders::children};

#[derive(Clone, Debug, Default)]
pub(super) struct Worktree {
    pub path: PathBuf,
    pub head: String,
    pub branch: Option<String>,
    /// It is still being checked out, or that was cut off.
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

    /// Each checkout, with its branch unless it is detached.
    pub async fn checkouts(&self) -> Result<Vec<(PathBuf, Option<String>)>> {
        Ok(self.worktrees().await?.into_iter().map(|tree| (tree.path, tree.branch)).collect())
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
            return Ok(git.with_usable_filters());
        }
        Err(GitError(format!("{} is no longer a checkout of its own", path.display())))
    }

    /// Gives `branch` a checkout at `path`, starting it from `start` if it is new. Says whether one had to be made.
    pub async fn ensure_checkout(&self, path: &Path, branch: &str, start: &str) -> Result<bool> {
        let (is_listed, tip) = tokio::join!(self.discard_if_unfinished(path), self.find_tip(branch));
        let is_listed = is_listed?;
        if path.exists() {
            return self.inside(path).await.map(|_| false);
        }
        if tip?.is_none() {
            self.run(&["branch", "--no-track", "--", branch, start]).await?;
        }
        if is_listed {
            self.discard_worktree(path).await?;
        }
        self.add_new_worktree(path, &[], branch).await?;
        Ok(true)
    }

    /// Removes a checkout whose making was cut off. No one has worked in it yet. Returns whether git had listed the path.
    pub(super) async fn discard_if_unfinished(&self, path: &Path) -> Result<bool> {
        self.remove_stubs(path).await?;
        let listed = self.worktrees().await?.into_iter().find(|tree| tree.path == path);
        let is_unfinished = match &listed {
            Some(tree) => tree.is_unfinished,
            None => {
                path.is_dir()
                    && !path.is_symlink()
                    && children(path)?.iter().all(|file| file.ends_with(".git") && file.is_file())
            }
        };
        if is_unfinished {
            self.discard_worktree(path).await?;
        }
        Ok(listed.is_some())
    }

    /// A `git worktree add` that is killed at once leaves an entry that git can neither use nor remove. Some of these
    /// make every command fail that lists the worktrees.
    async fn remove_stubs(&self, path: &Path) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        for entry in children(&self.common_folder().await?.join("worktrees"))? {
            let is_empty = |file: &str| !entry.join(file).metadata().is_ok_and(|found| found.len() > 0);
            // Git adds a number to a name that is taken.
            let suffix = entry.file_name().and_then(OsStr::to_str).and_then(|own| own.strip_prefix(&*name));
            let is_ours = suffix.is_some_and(|suffix| suffix.bytes().all(|digit| digit.is_ascii_digit()));
            if is_ours && is_empty("index") && ["gitdir", "commondir", "HEAD"].into_iter().any(is_empty) {
                fs::remove_dir_all(&entry)?;
            }
        }
        Ok(())
    }

    /// Whatever was at the path is lost.
    pub(super) async fn add_worktree(&self, path: &Path, options: &[&str], revision: &str) -> Result<()> {
        self.discard_worktree(path).await?;
        self.add_new_worktree(path, options, revision).await
    }

    /// The worktree is locked until its files are complete, with the reason that git itself uses for that.
    async fn add_new_worktree(&self, path: &Path, options: &[&str], revision: &str) -> Result<()> {
        let words = ["worktree", "add", "-q", "--no-checkout", "--lock", "--reason=initializing"];
        let words = words.iter().chain(options).chain(&["--"]).map(OsStr::new);
        self.run(&words.chain([path.as_os_str(), OsStr::new(revision)]).collect::<Vec<_>>()).await?;
        self.write_files(path, None).await?;
        // This is all that `git worktree unlock` does.
        Ok(fs::remove_file(git_folder_of(path).join("locked"))?)
    }

    /// Removes a checkout, whatever it holds. Only for one that is known to hold no work.
    pub async fn discard_worktree(&self, path: &Path) -> Result<()> {
        if path.exists() {
            let path = path.to_owned();
            off_thread(|| fs::remove_dir_all(path)).await?;
        }
        self.remove_stubs(path).await?;
        if self.worktrees().await?.iter().any(|tree| tree.path == path) {
            self.run(&[OsStr::new("worktree"), "remove".as_ref(), "-ff".as_ref(), path.as_os_str()]).await?;
        }
        Ok(())
    }
}
