//! Reads files from a commit, and commits files for an agent that does not commit by itself.

use std::{fs, path::Path};

use super::{Git, GitError, Result};
use crate::blocking::off_thread;

pub struct TreeEntry {
    pub path: String,
    pub object: String,
    /// The file's size. `None` for a symbolic link or a submodule.
    pub bytes: Option<usize>,
}

impl Git {
    pub async fn files_on(&self, branch: &str) -> Result<Vec<TreeEntry>> {
        let listing =
            self.entries(&["ls-tree", "-r", "-l", "-z", "--full-tree", &format!("refs/heads/{branch}")]).await?;
        let entry = |line: &String| {
            let (about, path) = line.split_once('\t')?;
            let [mode, _, object, size] = about.split_whitespace().collect::<Vec<_>>()[..] else { return None };
            Some(TreeEntry {
                path: path.into(),
                object: object.into(),
                bytes: size.parse().ok().filter(|_| mode.starts_with("100")),
            })
        };
        Ok(listing.iter().filter_map(entry).collect())
    }

    pub async fn content(&self, object: &str) -> Result<Vec<u8>> {
        self.bytes(&["cat-file", "blob", object]).await
    }

    /// Writes the files and commits them. One whose text is `None` is deleted. A second call makes no second commit.
    pub async fn commit_files(&self, lane: &Path, files: &[(&str, Option<&str>)], message: &str) -> Result<()> {
        let git = self.inside(lane).await?;
        for (path, _) in files {
            if Path::new(path).ancestors().any(|part| !part.as_os_str().is_empty() && lane.join(part).is_symlink()) {
                return Err(GitError(format!("{path} is a link, or lies behind one, so nothing was written")));
            }
        }
        for (path, text) in files {
            let (file, text) = (lane.join(path), text.map(str::to_owned));
            let written = off_thread(move || match text {
                Some(text) => file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, text)),
                None if file.exists() => fs::remove_file(&file),
                None => Ok(()),
            });
            written.await.map_err(|error| GitError(format!("{path} cannot be written: {error}")))?;
            git.run(&["update-index", "--add", "--remove", "--", path]).await?;
        }
        git.commit_staged(message).await
    }

    /// Commits every change. The leftovers of `setup` are left out, unless they are `wanted`.
    pub async fn commit_all(&self, lane: &Path, wanted: &[String], message: &str) -> Result<()> {
        let git = self.inside(lane).await?;
        git.hide_phantom_changes(|_| true).await?;
        git.run(&["add", "--all"]).await?;
        let unwanted: String =
            git.unwanted_leftovers(wanted).await?.iter().map(|path| format!(":(literal){path}\0")).collect();
        if !unwanted.is_empty() {
            git.fed(unwanted.as_bytes()).run(&["reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"]).await?;
        }
        git.commit_staged(message).await
    }

    async fn commit_staged(&self, message: &str) -> Result<()> {
        if self.answer(&["diff", "--cached", "--quiet"]).await?.is_none() {
            self.run(&["commit", "-q", "-m", message]).await?;
        }
        Ok(())
    }
}
