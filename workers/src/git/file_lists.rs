//! Lists a checkout's files: tracked, untracked, ignored, or matching a pattern.

use std::{collections::HashMap, ffi::OsStr, path::Path};

use super::{Git, Result};
use crate::blocking::off_thread;

pub const INCLUDE_FILE: &str = ".worktreeinclude";

impl Git {
    /// The untracked files of this checkout that match the file `patterns`. There are none if that file does not exist.
    pub async fn untracked_matching(&self, patterns: &Path) -> Result<Vec<String>> {
        if !patterns.exists() {
            return Ok(Vec::new());
        }
        let words = ["ls-files", "-z", "--others", "--ignored", "--exclude-from"].map(OsStr::new);
        self.entries(&[&words[..], &[patterns.as_os_str()]].concat()).await
    }

    pub async fn tracked_in(&self, checkout: &Path) -> Result<Vec<String>> {
        self.inside(checkout).await?.entries(&["ls-files", "-z"]).await
    }

    /// Two tracked files that this checkout cannot tell apart, because its file system ignores letter case, as that of macOS
    /// does. Only one of them is on the disk, and git takes that for a change to the other.
    pub async fn names_in_two_cases(&self, checkout: &Path) -> Result<Option<[String; 2]>> {
        let git = self.at(checkout);
        if git.answer(&["config", "--bool", "core.ignorecase"]).await?.as_deref() != Some("true") {
            return Ok(None);
        }
        let (entries, mut seen) = (git.entries(&["ls-files", "-z", "-t"]).await?, HashMap::new());
        // A file that a sparse checkout leaves out has another tag.
        let mut files = entries.iter().filter_map(|entry| entry.strip_prefix("H "));
        Ok(files.find_map(|file| Some([seen.insert(file.to_lowercase(), file)?.to_owned(), file.to_owned()])))
    }

    /// Ignored files are not listed.
    pub async fn untracked_in(&self, checkout: &Path) -> Result<Vec<String>> {
        self.inside(checkout).await?.entries(&["ls-files", "-z", "--others", "--exclude-standard"]).await
    }

    /// A folder that is ignored whole is one entry, which ends in a slash.
    pub async fn ignored_in(&self, checkout: &Path) -> Result<Vec<String>> {
        self.at(checkout)
            .entries(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
            .await
    }

    /// The existing files that `git status` skips: those marked assume-unchanged or skip-worktree. They are found as the
    /// entries of `ls-files -v` whose tag is not one of `usual_tags`.
    pub(super) async fn overlooked_files(&self, usual_tags: &'static [char]) -> Result<Vec<String>> {
        let (entries, folder) = (self.entries(&["ls-files", "-z", "-v"]).await?, self.folder.clone());
        // A sparse checkout has such an entry for every file that it leaves out.
        let existing = off_thread(move || {
            let marked =
                entries.iter().filter(|entry| !entry.starts_with(usual_tags)).filter_map(|entry| entry.get(2..));
            Ok(marked.filter(|file| folder.join(file).exists()).map(str::to_owned).collect())
        });
        Ok(existing.await?)
    }

    /// The files, tracked or new, that match one of the pathspecs.
    pub async fn files_matching(&self, checkout: &Path, pathspecs: &[String]) -> Result<Vec<String>> {
        let words = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"].map(str::to_owned);
        let mut files = self.inside(checkout).await?.entries(&[&words[..], pathspecs].concat()).await?;
        files.sort();
        files.dedup();
        Ok(files)
    }
}
