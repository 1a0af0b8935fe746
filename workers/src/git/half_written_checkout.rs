//! Tells what a fast-forward from `base` to `head` has written in the owner's checkout from the owner's own edits.
//!
//! Only content decides. A file is the landing's if it is missing, is as one of the two commits has it, or is the
//! beginning of that. Replacing such a file loses nothing. Any other file is the owner's, and is never touched.
//!
//! Git moves the branch last. Once it has, a missing or shortened file is the owner's doing too.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Git, Result,
    lane_records::git_folder_of,
    nul_terminated,
    path_boundary::{Change, undo},
};
use crate::blocking::off_thread;

/// A write that a full disk, a size limit or a kill cuts short ends at a multiple of this.
const BLOCK: usize = 512;

/// The paths in which the owner, before the landing began, had made just the change that it makes. They look like the
/// landing's, and must not be taken back.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct SameEdits {
    staged: BTreeSet<String>,
    unstaged: BTreeSet<String>,
}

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

fn is_empty_or_ends_in_zero(path: &Path) -> bool {
    let Some(size) = path.symlink_metadata().ok().filter(fs::Metadata::is_file).map(|found| found.len()) else {
        return false;
    };
    let mut last = [1];
    size == 0 || (fs::File::open(path).and_then(|file| file.read_exact_at(&mut last, size - 1)).is_ok() && last == [0])
}

/// Whether something other than a folder is at the path, with no symbolic link on the way there.
fn has_file(checkout: &Path, file: &Path) -> bool {
    let mut folders = file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    checkout.join(file).symlink_metadata().is_ok_and(|found| !found.is_dir())
        && !folders.any(|folder| checkout.join(folder).is_symlink())
}

impl Git {
    /// The uncommitted changes that a fast-forward would overwrite, and those that already are as `head` has them.
    pub(super) async fn edits_among(&self, base: &str, head: &str) -> Result<(Vec<String>, SameEdits)> {
        let (changes, mut in_the_way, mut same) =
            (self.uncommitted_among(base, head).await?, Vec::new(), SameEdits::default());
        if !changes.is_empty() {
            let unlike = self.unlike(head, base, &changes).await?;
            let (staged, staged_unlike) = (self.staged_unlike(base).await?, self.staged_unlike(head).await?);
            for Change { path, .. } in changes {
                match staged.contains(&path) {
                    _ if unlike.contains(&path) => in_the_way.push(path),
                    true if staged_unlike.contains(&path) => in_the_way.push(path),
                    true => _ = same.staged.insert(path),
                    false => _ = same.unstaged.insert(path),
                }
            }
        }
        Ok((in_the_way, same))
    }

    /// Git accepts such an edit once it is staged, and then leaves its file alone.
    pub(super) async fn stage_same_edits(&self, base: &str, head: &str, same: &SameEdits) -> Result<()> {
        if same.unstaged.is_empty() {
            return Ok(());
        }
        let backwards = self.changes(head, base).await?;
        let entries = undo(backwards.iter().filter(|change| same.unstaged.contains(&change.path)));
        self.fed(&entries).run(&["update-index", "-z", "--index-info"]).await.map(drop)
    }

    /// After a power cut the new index can be empty, which git takes for damage.
    pub(super) async fn rebuild_an_empty_index(&self) -> Result<()> {
        let index = git_folder_of(&self.folder).join("index");
        if index.metadata().is_ok_and(|found| found.len() == 0) {
            fs::remove_file(index)?;
            self.run(&["reset", "-q"]).await?;
        }
        Ok(())
    }

    /// Makes sure that the checkout has a landing that its branch has. A power cut can lose the new index, or leave files
    /// that are empty or end in zeros. Returns how many files were written again.
    pub(super) async fn mend_after_landing(&self, base: &str, head: &str) -> Result<usize> {
        if !self.is_ancestor(head, "HEAD").await? {
            return Ok(0);
        }
        let (mut changes, staged) = (self.changes(base, head).await?, self.staged_unlike(base).await?);
        if !changes.iter().any(|change| staged.contains(&change.path)) {
            return self.take_back(base, head, &SameEdits::default()).await;
        }
        let checkout = self.folder.clone();
        let suspects = off_thread(move || {
            changes.retain(|change| change.new.is_some() && is_empty_or_ends_in_zero(&checkout.join(&change.file)));
            Ok(changes)
        })
        .await?;
        if suspects.is_empty() {
            return Ok(0);
        }
        let (edited, mut damaged) = (self.status("no").await?, Vec::new());
        for change in suspects.into_iter().filter(|change| edited.contains(&change.path)) {
            if self.is_partly_written(&change).await? {
                damaged.push(change.file);
            }
        }
        self.write_from_the_index(damaged).await
    }

    /// Makes the landing's files, and their entries in the index, what HEAD has. Returns how many there were.
    pub(super) async fn take_back(&self, base: &str, head: &str, same: &SameEdits) -> Result<usize> {
        let mut changes = self.uncommitted_among(base, head).await?;
        if changes.is_empty() {
            return Ok(0);
        }
        // An entry that is like neither commit's is the owner's.
        let staged = &self.staged_unlike(base).await? & &self.staged_unlike(head).await?;
        changes.retain(|change| !staged.contains(&change.path) && !same.staged.contains(&change.path));
        let (unlike_head, unlike_base) =
            (self.unlike(head, base, &changes).await?, self.unlike(base, head, &changes).await?);
        let mut ours = Vec::new();
        for change in changes.iter().filter(|change| !same.unstaged.contains(&change.path)) {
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

    /// The paths whose entry in the index is not as `commit` has it.
    async fn staged_unlike(&self, commit: &str) -> Result<BTreeSet<String>> {
        Ok(self.entries(&["diff-index", "-z", "--cached", "--name-only", commit, "--"]).await?.into_iter().collect())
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
