//! Captures a checkout's files, committed or not, as a git tree. That touches neither its files nor its index.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{
    Git, Result,
    path_boundary::{Change, undo},
};
use crate::blocking::off_thread;

pub(super) struct Snapshot {
    /// Git in the checkout, with an index of its own that holds the tree.
    pub git: Git,
    pub tree: String,
    _index: TempDir,
}

impl Snapshot {
    /// Reverts the changes in the checkout's files. Git writes the files, so that none is written through a symbolic
    /// link.
    pub async fn undo(&self, changes: &[Change]) -> Result<()> {
        let git = &self.git;
        git.fed(&undo(changes)).run(&["update-index", "-z", "--index-info"]).await?;
        let wanted = git.run(&["write-tree"]).await?;
        git.run(&["read-tree", "--reset", &self.tree]).await?;
        git.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", &wanted]).await.map(drop)
    }
}

/// Returns a temporary folder, and the copy in it.
fn copy_index(original: &Path) -> io::Result<(TempDir, PathBuf)> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("index");
    // The time is kept, because git compares it with the files' times to find changes that their size does not show.
    let written = fs::metadata(original)?.modified()?;
    fs::copy(original, &copy)?;
    File::options().write(true).open(&copy)?.set_modified(written)?;
    Ok((folder, copy))
}

impl Git {
    /// Ignored files are left out. Files marked assume-unchanged or skip-worktree are included.
    pub(super) async fn snapshot(&self) -> Result<Snapshot> {
        let own = self.run(&["rev-parse", "--path-format=absolute", "--git-path", "index"]).await?;
        let (folder, index) = off_thread(move || copy_index(Path::new(&own))).await?;
        let git = Self { index: Some(index), ..self.clone() };

        let marked = git.overlooked_files(&['H', 'M']).await?;
        let marked: String = marked.iter().flat_map(|file| [file, "\0"]).collect();
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"].into_iter().filter(|_| !marked.is_empty()) {
            git.fed(marked.as_bytes()).run(&["update-index", flag, "-z", "--stdin"]).await?;
        }
        let phantoms = git.phantom_changes().await?;
        if !phantoms.is_empty() {
            git.fed(&super::nul_terminated(phantoms))
                .run(&["update-index", "--assume-unchanged", "-z", "--stdin"])
                .await?;
        }
        // This fails on a nested repository that has no commit. The gate for uncommitted work reports that.
        git.answer(&["add", "--all", "--sparse", "--ignore-errors"]).await?;
        Ok(Snapshot { tree: git.run(&["write-tree"]).await?, git, _index: folder })
    }

    /// Points `reference` at a commit of `tree` on top of HEAD. What it pointed at before stays reachable.
    pub(super) async fn save(&self, tree: &str, reference: &str, message: &str) -> Result<()> {
        let earlier = self.answer(&["rev-parse", "-q", "--verify", reference]).await?;
        let mut words = vec!["commit-tree", "--no-gpg-sign", tree, "-p", "HEAD"];
        words.extend(earlier.iter().flat_map(|commit| ["-p", commit]));
        let commit = self.fed(message.as_bytes()).run(&words).await?;
        self.run(&["update-ref", reference, &commit]).await.map(drop)
    }

    /// Saves all that the lane holds to `reference`, and makes it a clean checkout of `commit`.
    pub async fn start_over(&self, path: &Path, commit: &str, reference: &str) -> Result<()> {
        let git = self.inside(path).await?;
        git.save(&git.snapshot().await?.tree, reference, "Save a lane before it starts over").await?;
        self.drop_leftovers(path).await?;
        git.run(&["reset", "-q", "--hard", commit]).await?;
        git.run(&["clean", "-fdq"]).await?;
        self.check_out_submodules(path, false).await
    }
}
