//! Finds and reverts a lane's changes to paths that its task may not change. Nothing is reverted before it is saved.
//!
//! The lane is compared with the newest commit that it shares with its destination, so what it has merged from there
//! does not count. Commits and files are compared separately, since either can hide a change in the other.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::{Git, GitError, Result, lane_state::SUBMODULE_MODE, snapshot::Snapshot};
use crate::folders::children;

const SAVED: &str = "Save changes that crossed a task's boundary";

/// Where reverted changes are saved: in a ref, or in a folder if a commit cannot hold them.
pub struct RevertBackup<'a> {
    pub reference: &'a str,
    pub folder: &'a Path,
    pub git_folder: &'a Path,
}

#[derive(Clone, Debug, Default)]
pub struct Crossing {
    pub paths: Vec<String>,
    pub set_aside: Option<PathBuf>,
}

pub(super) struct Change {
    pub path: String,
    /// `path` as it is on disk, even if that is not UTF-8.
    pub file: PathBuf,
    /// The file's blob before and after. `None` where there is no file, or a submodule.
    pub old: Option<String>,
    pub new: Option<String>,
    /// Its mode before and after, which is all zeros where there is no file.
    pub modes: [String; 2],
    /// The line for `update-index --index-info` that reverts this change.
    undo: Vec<u8>,
    pub is_new_repository: bool,
}

pub(super) fn undo<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<u8> {
    changes.into_iter().flat_map(|change| change.undo.iter().copied()).collect()
}

impl Git {
    /// Reverts the changes to paths that `allows` refuses. Without `rescue`, it only reports them. Uncommitted changes
    /// that match the tree `excused` do not count.
    pub async fn confine(
        &self,
        path: &Path,
        against: &str,
        allows: impl Fn(&str) -> bool,
        excused: Option<&str>,
        rescue: Option<&RevertBackup<'_>>,
    ) -> Result<Crossing> {
        let was_unlinked = rescue.map_or(Ok(false), |rescue| relink(path, rescue))?;
        let (lane, mut paths) =
            (self.inside(path).await?, BTreeSet::from_iter(was_unlinked.then(|| ".git".to_owned())));
        if let Some(rescue) = rescue {
            paths.extend(lane.saved_in(rescue.reference).await?);
        }
        // Repeated, because reverting a .gitignore reveals the files that it hid.
        for _ in 0..3 {
            let snapshot = lane.snapshot().await?;
            let (committed, standing) = lane.forbidden_changes(&snapshot.tree, against, &allows, excused).await?;
            paths.extend(committed.iter().chain(&standing).map(|change| change.path.clone()));
            let Some(rescue) = rescue.filter(|_| !committed.is_empty() || !standing.is_empty()) else { break };
            lane.save(&snapshot.tree, rescue.reference, &format!("{SAVED}\n\n{}", serde_json::json!(paths))).await?;
            lane.revert_files(&snapshot, &standing, rescue).await?;
            let message = format!("Revert changes outside the task's paths\n\nThey are saved in {}", rescue.reference);
            lane.revert_commits(&snapshot.git, &committed, &message).await?;
            lane.fed(&[undo(&committed), undo(&standing)].concat())
                .run(&["update-index", "-z", "--index-info"])
                .await?;
            lane.hide_phantom_changes(|file| paths.contains(file)).await?;
        }
        let set_aside = rescue.map(|rescue| rescue.folder.to_owned()).filter(|folder| folder.exists());
        Ok(Crossing { paths: paths.into_iter().collect(), set_aside })
    }

    /// The paths that an earlier try of this same check reverted, before a crash lost its result.
    async fn saved_in(&self, reference: &str) -> Result<Vec<String>> {
        let body = self.run(&["for-each-ref", "--format=%(contents:body)", reference]).await?;
        Ok(serde_json::from_str(&body).unwrap_or_default())
    }

    /// Returns the forbidden changes in the lane's commits, and those in its files.
    async fn forbidden_changes(
        &self,
        tree: &str,
        against: &str,
        allows: &impl Fn(&str) -> bool,
        excused: Option<&str>,
    ) -> Result<(Vec<Change>, Vec<Change>)> {
        let base = self.run(&["merge-base", against, "HEAD"]).await?;
        let base_of_files = match self.answer(&["rev-parse", "-q", "--verify", "MERGE_HEAD"]).await? {
            Some(merging) => self.run(&["merge-base", against, "HEAD", &merging]).await?,
            None => base.clone(),
        };
        let (committed, mut standing) =
            (self.forbidden(&base, "HEAD", allows).await?, self.forbidden(&base_of_files, tree, allows).await?);
        // If git has pruned that tree, nothing is excused.
        if let Some(excused) = excused.filter(|_| !standing.is_empty())
            && let Ok(since) = self.changes(excused, tree).await
        {
            let touched: BTreeSet<&String> = since.iter().chain(&committed).map(|change| &change.path).collect();
            standing.retain(|change| touched.contains(&change.path));
        }
        Ok((committed, standing))
    }

    /// The changes to forbidden paths. If a file was moved to one, its old path is included, since reverting only the
    /// new path would delete the file.
    async fn forbidden(&self, from: &str, to: &str, allows: &impl Fn(&str) -> bool) -> Result<Vec<Change>> {
        let mut changes = self.changes(from, to).await?;
        if changes.iter().all(|change| allows(&change.path)) {
            return Ok(Vec::new());
        }
        let moves = self
            .entries(&["diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", from, to, "--"])
            .await?;
        let sources: BTreeSet<&String> =
            moves.chunks_exact(3).filter(|moved| !allows(&moved[2])).map(|moved| &moved[1]).collect();
        changes.retain(|change| !allows(&change.path) || sources.contains(&change.path));
        Ok(changes)
    }

    pub(super) async fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let raw =
            self.bytes(&["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--"]).await?;
        let change = |pair: &[&[u8]]| {
            let [was, is, object, new_object, ..] =
                str::from_utf8(pair[0]).ok()?.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let blob = |mode: &str, id: &str| (!["000000", SUBMODULE_MODE].contains(&mode)).then(|| id.to_owned());
            Some(Change {
                path: String::from_utf8_lossy(pair[1]).into_owned(),
                file: OsStr::from_bytes(pair[1]).into(),
                old: blob(was, object),
                new: blob(is, new_object),
                modes: [was, is].map(str::to_owned),
                undo: [format!("{was} {object}\t").as_bytes(), pair[1], b"\0"].concat(),
                is_new_repository: is == SUBMODULE_MODE && was != SUBMODULE_MODE,
            })
        };
        let fields: Vec<&[u8]> = raw.split(|byte| *byte == 0).collect();
        fields
            .chunks_exact(2)
            .map(change)
            .collect::<Option<_>>()
            .ok_or_else(|| GitError("git's list of changes cannot be read".into()))
    }

    async fn revert_files(&self, snapshot: &Snapshot, changes: &[Change], rescue: &RevertBackup<'_>) -> Result<()> {
        for change in changes.iter().filter(|change| change.is_new_repository) {
            set_aside(&self.folder.join(&change.path), &rescue.folder.join(&change.path))?;
        }
        snapshot.undo(changes).await
    }

    /// Reverts by adding a commit, so that history is never rewritten.
    pub(super) async fn revert_commits(&self, scratch: &Self, changes: &[Change], message: &str) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let head = self.run(&["rev-parse", "HEAD"]).await?;
        scratch.run(&["read-tree", &head]).await?;
        scratch.fed(&undo(changes)).run(&["update-index", "-z", "--index-info"]).await?;
        let tree = scratch.run(&["write-tree"]).await?;
        // Unlike `git commit`, this command does not read the setting by itself.
        let signs = self.answer(&["config", "--type=bool", "commit.gpgSign"]).await?.as_deref() == Some("true");
        let signing = if signs { "--gpg-sign" } else { "--no-gpg-sign" };
        let commit = self.run(&["commit-tree", signing, &tree, "-p", &head, "-m", message]).await?;
        self.run(&["update-ref", "-m", message.lines().next().unwrap_or_default(), "HEAD", &commit, &head])
            .await
            .map(drop)
    }
}

pub(super) fn set_aside(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.symlink_metadata().is_ok() {
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(from, to)?;
    }
    Ok(())
}

/// Repairs a lane's `.git` file, and returns whether that was needed. The file names the lane's folder in the
/// repository, which in turn names the lane, so the right value can be found from the other side.
fn relink(lane: &Path, rescue: &RevertBackup<'_>) -> Result<bool> {
    let follow = |file: &Path| {
        Some(file.parent()?.join(fs::read_to_string(file).ok()?.trim_start_matches("gitdir: ").trim_end_matches('\n')))
    };
    let (link, real) =
        (lane.join(".git"), lane.canonicalize().map_err(|error| GitError(format!("{}: {error}", lane.display())))?);
    let is_ours = |own: &PathBuf| {
        follow(&own.join("gitdir")).and_then(|named| named.parent()?.canonicalize().ok()).as_ref() == Some(&real)
    };
    let Some(own) =
        children(&rescue.git_folder.join("worktrees"))?.into_iter().find(is_ours).filter(|_| !lane.is_symlink())
    else {
        return Err(GitError(format!("{} is no longer a checkout of its own", lane.display())));
    };
    let is_file = link.symlink_metadata().is_ok_and(|found| found.is_file());
    if is_file && follow(&link).and_then(|named| named.canonicalize().ok()) == Some(own.canonicalize()?) {
        return Ok(false);
    }
    set_aside(&link, &rescue.folder.join("dot-git"))?;
    fs::write(&link, format!("gitdir: {}\n", own.display()))?;
    Ok(true)
}
