//! Tracks **leftovers**: the changes that the host's own commands, such as `setup` and gates, make in a lane. They are
//! not the Worker's work, so no gate demands that they are committed, they do not land, and they do not keep a lane
//! from being removed.
//!
//! The record is written before a command starts, so that after a crash its files are not taken for the Worker's.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{
    Git, Result,
    lane_records::Record,
    path_boundary::{set_aside, undo},
    safe_lane_removal::DROPPED,
};

/// What becomes of the changes that a command makes to files which git does not ignore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Leftovers {
    /// They are reverted. This suits a test's report.
    Go,
    /// They stay, and the Worker may commit them. This suits a lock file that follows the Worker's own change.
    Stay,
    /// They stay, but have nothing to do with the Worker's change. If it commits them unchanged, they are taken out
    /// again.
    StayUncommitted,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct LeftoverRecord {
    /// The hash of the inputs of `setup` when it last passed.
    setup_digest: Option<String>,
    /// The paths that commands have changed. Each counts as a leftover only while its content is as in `tree`.
    paths: BTreeMap<String, Leftovers>,
    tree: Option<String>,
    running: Option<UnfinishedCommand>,
}

/// The lane as it was before a command whose end has not been recorded.
#[derive(Serialize, Deserialize)]
struct UnfinishedCommand {
    head: String,
    tree: String,
    leftovers: Leftovers,
}

impl Record for LeftoverRecord {
    const NAME: &str = "nightcrew.json";
}

impl Git {
    pub fn setup_digest(lane: &Path) -> Option<String> {
        LeftoverRecord::read(lane).setup_digest
    }

    pub fn set_setup_digest(lane: &Path, setup_digest: Option<String>) -> io::Result<()> {
        LeftoverRecord { setup_digest, ..LeftoverRecord::read(lane) }.write(lane)
    }

    /// The git tree of the lane's files after the last command whose changes stay.
    pub fn tree_after_setup(lane: &Path) -> Option<String> {
        LeftoverRecord::read(lane).tree
    }

    /// Writes the record for a lane that has none, from the `tree` that its Team stored after setup.
    pub async fn record_earlier_setup(&self, lane: &Path, against: &str, tree: &str) -> Result<()> {
        if LeftoverRecord::file(lane).exists() {
            return Ok(());
        }
        let git = self.inside(lane).await?;
        // If git has pruned that tree, nothing counts as a leftover.
        let changes = git.changes(&git.merge_base(against, "HEAD").await?, tree).await.unwrap_or_default();
        let paths = changes.into_iter().map(|change| (change.path, Leftovers::Stay)).collect();
        Ok(LeftoverRecord { paths, tree: Some(tree.to_owned()), ..LeftoverRecord::default() }.write(lane)?)
    }

    pub async fn begin_host_command(&self, lane: &Path, leftovers: Leftovers) -> Result<()> {
        self.end_host_command(lane).await?;
        let git = self.inside(lane).await?;
        let running = UnfinishedCommand {
            head: git.run(&["rev-parse", "HEAD"]).await?,
            tree: git.present_tree().await?,
            leftovers,
        };
        Ok(LeftoverRecord { running: Some(running), ..LeftoverRecord::read(lane) }.write(lane)?)
    }

    /// Reverts or records what the command changed. Does nothing unless [`Self::begin_host_command`] was called.
    pub async fn end_host_command(&self, lane: &Path) -> Result<()> {
        let mut record = LeftoverRecord::read(lane);
        let Some(before) = record.running.take() else { return Ok(()) };
        let git = self.inside(lane).await?;
        let now = git.present_tree().await?;
        // If someone has committed meanwhile, their changes cannot be told from the command's, so all are left alone.
        if now != before.tree && git.run(&["rev-parse", "HEAD"]).await? == before.head {
            if before.leftovers == Leftovers::Go {
                git.put_back(&before.tree, |_| true).await?;
            } else {
                record.paths = git.unchanged_since(&record, &before.tree).await;
                for change in git.changes(&before.tree, &now).await? {
                    record.paths.entry(change.path).or_insert(before.leftovers);
                }
                record.tree = Some(now);
            }
        }
        Ok(record.write(lane)?)
    }

    /// Treats files as if `setup` had made them.
    pub(crate) async fn count_as_leftovers(&self, lane: &Path, files: Vec<String>) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let (git, mut record) = (self.inside(lane).await?, LeftoverRecord::read(lane));
        let now = git.present_tree().await?;
        record.paths = git.unchanged_since(&record, &now).await;
        record.paths.extend(files.into_iter().map(|file| (file, Leftovers::StayUncommitted)));
        Ok(LeftoverRecord { tree: Some(now), ..record }.write(lane)?)
    }

    async fn present_tree(&self) -> Result<String> {
        match self.uncommitted().await?.is_empty() {
            true => self.run(&["rev-parse", "HEAD^{tree}"]).await,
            false => Ok(self.snapshot().await?.tree),
        }
    }

    /// The recorded leftovers that are still the same in `tree`. There are none if git has pruned the recorded tree.
    async fn unchanged_since(&self, record: &LeftoverRecord, tree: &str) -> BTreeMap<String, Leftovers> {
        let Some(recorded) = &record.tree else { return BTreeMap::new() };
        let Ok(changes) = self.changes(recorded, tree).await else { return BTreeMap::new() };
        let mut paths = record.paths.clone();
        changes.iter().for_each(|change| _ = paths.remove(&change.path));
        paths
    }

    async fn leftovers(&self) -> Result<BTreeMap<String, Leftovers>> {
        let record = LeftoverRecord::read(&self.folder);
        Ok(if record.paths.is_empty() {
            record.paths
        } else {
            self.unchanged_since(&record, &self.present_tree().await?).await
        })
    }

    /// The changed and new paths, without the leftovers.
    pub(super) async fn uncommitted_work(&self) -> Result<Vec<String>> {
        let leftovers = self.leftovers().await?;
        let mut paths = self.status(if leftovers.is_empty() { "normal" } else { "all" }).await?;
        paths.retain(|path| !leftovers.contains_key(path.trim_end_matches('/')));
        Ok(paths)
    }

    /// The untracked files, without the leftovers.
    pub async fn new_work_in(&self, lane: &Path) -> Result<Vec<String>> {
        let (leftovers, mut files) = (self.inside(lane).await?.leftovers().await?, self.untracked_in(lane).await?);
        files.retain(|file| !leftovers.contains_key(file) && !file.ends_with('/'));
        Ok(files)
    }

    /// Restores the chosen paths from `tree`. Their content is first saved in a reflog, in case a person or an agent
    /// wrote it.
    async fn put_back(&self, tree: &str, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
        let snapshot = self.snapshot().await?;
        let mut changes = self.changes(tree, &snapshot.tree).await?;
        changes.retain(|change| is_chosen(&change.path));
        if changes.is_empty() {
            return Ok(());
        }
        let saved = self
            .run(&["commit-tree", "--no-gpg-sign", &snapshot.tree, "-p", "HEAD", "-m", "Save what a command left"])
            .await?;
        self.run(&["update-ref", "--create-reflog", "-m", "left in a lane by a command", DROPPED, &saved]).await?;
        // A commit cannot hold a nested repository, so that is moved to the lane's git folder, and lasts as long as the
        // lane.
        let aside = LeftoverRecord::file(&self.folder).with_file_name(format!("nightcrew-{saved:.10}"));
        for change in changes.iter().filter(|change| change.is_new_repository) {
            set_aside(&self.folder.join(&change.path), &aside.join(&change.path))?;
        }
        snapshot.undo(&changes).await
    }

    /// Deletes new files that are known to be a command's output.
    pub async fn drop_files(&self, lane: &Path, files: &[String]) -> Result<()> {
        let files: BTreeSet<&str> = files.iter().map(String::as_str).collect();
        self.inside(lane).await?.put_back("HEAD", |path| files.contains(path)).await
    }

    /// Reverts all leftovers and deletes the record, so that `setup` runs again.
    pub async fn drop_leftovers(&self, lane: &Path) -> Result<()> {
        self.end_host_command(lane).await?;
        if LeftoverRecord::file(lane).exists() {
            let git = self.inside(lane).await?;
            let leftovers = git.leftovers().await?;
            if !leftovers.is_empty() {
                git.put_back("HEAD", |path| leftovers.contains_key(path)).await?;
            }
            fs::remove_file(LeftoverRecord::file(lane))?;
        }
        Ok(())
    }

    /// The leftovers that must stay out of commits, but for those that are `wanted` by name.
    pub(super) async fn unwanted_leftovers(&self, wanted: &[String]) -> Result<BTreeSet<String>> {
        let is_wanted = |path: &String| wanted.iter().any(|name| name.trim_start_matches("./") == path);
        let leftovers = self.leftovers().await?.into_iter();
        Ok(leftovers
            .filter(|(path, fate)| *fate == Leftovers::StayUncommitted && !is_wanted(path))
            .map(|(path, _)| path)
            .collect())
    }

    /// Adds a commit that removes unwanted leftovers which `git add -A` has swept in. The files stay in the lane.
    pub async fn uncommit_leftovers(&self, lane: &Path, against: &str, wanted: &[String]) -> Result<()> {
        if LeftoverRecord::read(lane).paths.is_empty() {
            return Ok(());
        }
        let git = self.inside(lane).await?;
        let unwanted = git.unwanted_leftovers(wanted).await?;
        let mut changes = git.changes(&git.run(&["merge-base", against, "HEAD"]).await?, "HEAD").await?;
        changes.retain(|change| unwanted.contains(&change.path));
        if changes.is_empty() {
            return Ok(());
        }
        git.revert_commits(&git.snapshot().await?.git, &changes, "Leave out the files that setup made").await?;
        git.fed(&undo(&changes)).run(&["update-index", "-z", "--index-info"]).await.map(drop)
    }
}
