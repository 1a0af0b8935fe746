//! Tells what a fast-forward from `base` to `head` has written in the owner's checkout from the owner's own edits.
//!
//! Only content decides. A file is the landing's if it is missing, is as one of the two commits has it, or is the
//! beginning of that. Replacing such a file loses nothing. Any other file is the owner's, and is never touched.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use super::{
    Git, Result,
    lane_records::git_folder_of,
    nul_terminated,
    path_boundary::{Change, undo},
};
use crate::blocking::off_thread;

/// A write that a full disk, a size limit or a kill cuts short ends at a multiple of this.
const BLOCK: usize = 512;

/// Whether `found` is what is left of an unfinished write of `new`, or of `old` when that was being put back.
fn is_cut_short(found: &[u8], old: Option<&[u8]>, new: Option<&[u8]>) -> bool {
    // After a power cut, the part that never reached the disk can read as zeros.
    let written = &found[..found.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)];
    let begins = |whole: Option<&[u8]>| whole.is_some_and(|whole| whole.starts_with(written));
    match (begins(old), begins(new)) {
        (false, begins_new) => begins_new,
        _ if written.len().is_multiple_of(BLOCK) => true,
        // The owner may have deleted the file's last lines.
        (true, begins_new) => begins_new && !written.ends_with(b"\n"),
    }
}

/// Whether something other than a folder is at the path, with no symbolic link on the way there.
fn has_file(checkout: &Path, file: &Path) -> bool {
    let mut folders = file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    checkout.join(file).symlink_metadata().is_ok_and(|found| !found.is_dir())
        && !folders.any(|folder| checkout.join(folder).is_symlink())
}

impl Git {
    /// The uncommitted changes that a fast-forward would overwrite. One that already is as `head` has it is not listed.
    pub(super) async fn edits_in_the_way(&self, base: &str, head: &str) -> Result<Vec<String>> {
        let changes = self.uncommitted_among(base, head).await?;
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let (unlike, staged) = (self.unlike(head, base, &changes).await?, self.staged_by_the_owner(base, head).await?);
        Ok(changes
            .into_iter()
            .map(|change| change.path)
            .filter(|path| unlike.contains(path) || staged.contains(path))
            .collect())
    }

    /// Makes the landing's files, and their entries in the index, what HEAD has. Returns how many there were.
    pub(super) async fn take_back(&self, base: &str, head: &str) -> Result<usize> {
        // After a power cut the new index can be empty, which git takes for damage.
        let index = git_folder_of(&self.folder).join("index");
        if index.metadata().is_ok_and(|found| found.len() == 0) {
            fs::remove_file(index)?;
            self.run(&["reset", "-q"]).await?;
        }
        let mut changes = self.uncommitted_among(base, head).await?;
        if changes.is_empty() {
            return Ok(0);
        }
        let staged = self.staged_by_the_owner(base, head).await?;
        changes.retain(|change| !staged.contains(&change.path));
        let (unlike_head, unlike_base) =
            (self.unlike(head, base, &changes).await?, self.unlike(base, head, &changes).await?);
        let mut ours = Vec::new();
        for change in &changes {
            let is_whole = !unlike_head.contains(&change.path) || !unlike_base.contains(&change.path);
            if is_whole || !has_file(&self.folder, &change.file) || self.is_partly_written(change).await? {
                ours.push(change.file.clone());
            }
        }
        if !changes.is_empty() {
            let literal =
                |change: &Change| [":(literal)".as_ref(), change.file.as_os_str()].into_iter().collect::<OsString>();
            let reset = ["reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.fed(&nul_terminated(changes.iter().map(literal))).run(&reset).await?;
        }
        self.write_from_the_index(ours).await
    }

    async fn write_from_the_index(&self, mut files: Vec<PathBuf>) -> Result<usize> {
        let (count, checkout, doomed) = (files.len(), self.folder.clone(), files.clone());
        off_thread(move || {
            for file in doomed.iter().filter(|file| has_file(&checkout, file)) {
                fs::remove_file(checkout.join(file))?;
                let folders = file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
                let _first_that_is_not_empty =
                    folders.map(|folder| fs::remove_dir(checkout.join(folder))).find(std::io::Result::is_err);
            }
            Ok(())
        })
        .await?;
        let missing: BTreeSet<String> = self.entries(&["ls-files", "-z", "--deleted"]).await?.into_iter().collect();
        files.retain(|file| missing.contains(&*file.to_string_lossy()));
        if !files.is_empty() {
            self.fed(&nul_terminated(files)).run(&["checkout-index", "--index", "-z", "--stdin"]).await?;
        }
        Ok(count)
    }

    /// The files that the landing changes, and that are not as HEAD has them.
    async fn uncommitted_among(&self, base: &str, head: &str) -> Result<Vec<Change>> {
        let mut changes = self.changes(base, head).await?;
        let listed: BTreeSet<String> = self.status("no").await?.into_iter().collect();
        let tracked: BTreeSet<String> = self.entries(&["ls-files", "-z"]).await?.into_iter().collect();
        let checkout = self.folder.clone();
        let choosing = off_thread(move || {
            let is_untracked = |change: &Change| !tracked.contains(&change.path) && has_file(&checkout, &change.file);
            changes.retain(|change| change.old != change.new || change.new.is_some());
            changes.retain(|change| listed.contains(&change.path) || is_untracked(change));
            Ok(changes)
        });
        Ok(choosing.await?)
    }

    /// The paths whose entry in the index is like neither commit's.
    async fn staged_by_the_owner(&self, base: &str, head: &str) -> Result<BTreeSet<String>> {
        let unlike = async |commit: &str| -> Result<BTreeSet<String>> {
            Ok(self
                .entries(&["diff-index", "-z", "--cached", "--name-only", commit, "--"])
                .await?
                .into_iter()
                .collect())
        };
        Ok(&unlike(base).await? & &unlike(head).await?)
    }

    /// Those of `chosen` whose file is not as `commit` has it. `other` is the landing's other commit.
    async fn unlike(&self, commit: &str, other: &str, chosen: &[Change]) -> Result<BTreeSet<String>> {
        let chosen: BTreeSet<&String> = chosen.iter().map(|change| &change.path).collect();
        let changes = self.changes(commit, other).await?;
        let (present, absent): (Vec<&Change>, Vec<&Change>) =
            changes.iter().filter(|change| chosen.contains(&change.path)).partition(|change| change.old.is_some());
        let folder = tempfile::tempdir()?;
        let git = Self { index: Some(folder.path().join("index")), ..self.clone() };
        git.fed(&undo(present)).run(&["update-index", "-z", "--index-info"]).await?;
        git.run(&["update-index", "-q", "--refresh"]).await?;
        let differing = git.entries(&["diff-files", "-z", "--name-only"]).await?;
        let extra = absent.into_iter().filter(|change| has_file(&self.folder, &change.file));
        Ok(differing.into_iter().chain(extra.map(|change| change.path.clone())).collect())
    }

    async fn is_partly_written(&self, change: &Change) -> Result<bool> {
        let path = self.folder.join(&change.file);
        if !path.symlink_metadata()?.is_file() {
            return Ok(false);
        }
        let found = off_thread(|| fs::read(path)).await?;
        if found.is_empty() {
            return Ok(true);
        }
        let mut versions = [None, None];
        for (version, blob) in versions.iter_mut().zip([&change.old, &change.new]) {
            if let Some(blob) = blob {
                *version = Some(self.as_checked_out(&change.file, blob).await?);
            }
        }
        Ok(is_cut_short(&found, versions[0].as_deref(), versions[1].as_deref()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_cut_short_only_if_the_owner_cannot_have_meant_it() {
        let (old, new) = (Some(&b"one\ntwo\n"[..]), Some(&b"one\ntwo\nthree\n"[..]));
        for ours in ["", "on", "one\ntwo\nth", "one\ntwo\nth\0\0\0\0", "\0\0\0"] {
            assert!(is_cut_short(ours.as_bytes(), old, new), "{ours:?}");
        }
        for theirs in ["one\n", "one\ntwo\nfour\n", "one\ntwo\nthree\nfour\n", "two\n"] {
            assert!(!is_cut_short(theirs.as_bytes(), old, new), "{theirs:?}");
        }
        assert!(is_cut_short(b"one\n", None, new));
        assert!(!is_cut_short(b"on", old, None));
    }
}
