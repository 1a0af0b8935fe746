//! A checkout as it stands, committed or not, as a tree. Taking one touches neither its files nor its index.

use std::{
    fs::{self, File},
    path::Path,
};

use tempfile::TempDir;

use super::{
    Git, Result,
    boundary::{Change, undo},
};

pub(super) struct Snapshot {
    /// Git in the checkout, with an index of its own that holds the tree.
    pub git: Git,
    pub tree: String,
    _index: TempDir,
}

impl Snapshot {
    /// Takes the changes back in the checkout's files. Git itself writes them, so that none is written through a link.
    pub async fn undo(&self, changes: &[Change]) -> Result<()> {
        let git = &self.git;
        git.fed(&undo(changes)).run(&["update-index", "-z", "--index-info"]).await?;
        let wanted = git.run(&["write-tree"]).await?;
        git.run(&["read-tree", "--reset", &self.tree]).await?;
        git.run(&["read-tree", "--reset", "-u", "--no-recurse-submodules", &wanted]).await.map(drop)
    }
}

impl Git {
    /// Ignored files are left out. Those that git was told to overlook are not.
    pub(super) async fn snapshot(&self) -> Result<Snapshot> {
        let own = self.run(&["rev-parse", "--path-format=absolute", "--git-path", "index"]).await?;
        let folder = tempfile::tempdir()?;
        let index = folder.path().join("index");
        // Git goes by the time of its index to know which files could have changed unseen.
        let written = fs::metadata(&own)?.modified()?;
        fs::copy(&own, &index)?;
        File::options().write(true).open(&index)?.set_modified(written)?;
        let git = Self { index: Some(index), ..self.clone() };

        let entries = git.entries(&["ls-files", "-z", "-v"]).await?;
        let marked = entries.iter().filter(|entry| !entry.starts_with(['H', 'M'])).filter_map(|entry| entry.get(2..));
        let marked: String =
            marked.filter(|file| self.folder.join(file).exists()).flat_map(|file| [file, "\0"]).collect();
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"].into_iter().filter(|_| !marked.is_empty()) {
            git.fed(marked.as_bytes()).run(&["update-index", flag, "-z", "--stdin"]).await?;
        }
        // It cannot add a repository that has no commit. The gate for uncommitted work names that.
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
        git.run(&["clean", "-fdq"]).await.map(drop)
    }
}
