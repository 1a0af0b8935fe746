//! Removes a lane, but only on proof that all its work exists elsewhere. If a check fails with an error, the lane
//! stays.

use std::{collections::BTreeSet, fs, path::Path};

use super::{Git, GitError, Result, lane_records::git_folder_of, worktrees::Worktree};
use crate::{blocking::off_thread, folders};

/// A ref whose reflog takes over the commits that only a removed lane's reflog had, until git expires them as usual.
pub(super) const DROPPED: &str = "refs/nightcrew/dropped";
/// Files in a checkout's own git folder that show an unfinished operation.
pub(super) const OPERATIONS: [&str; 7] =
    ["rebase-merge", "rebase-apply", "sequencer", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    Removed,
    BranchKept,
    Retained { reason: String, bytes: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch {
    /// The branch is deleted if it is merged. If it is not, the worktree is kept too.
    MustBeMerged,
    /// The branch is deleted if it is merged. A clean worktree is removed either way.
    MayBeUnmerged,
    Stays,
}

pub struct LaneToRemove<'a> {
    pub path: &'a Path,
    pub branch: &'a str,
    pub destination: &'a str,
    pub policy: Branch,
    /// The squashes through which the lane has landed, the last one first.
    pub squashes: &'a [Squashed],
}

/// The commit `landing` has the changes of `source`, which is not its ancestor.
pub struct Squashed {
    pub source: String,
    pub landing: String,
}

/// What has been proven safe to remove.
struct Proof {
    has_worktree: bool,
    /// The branch's tip, if the branch is to be deleted.
    tip_to_delete: Option<String>,
    keeps_branch: bool,
    /// Commits that are reachable only from the reflogs that are about to be deleted.
    dropped: Vec<String>,
    destination_tip: String,
}

impl Git {
    /// A dry run of [`Self::remove_lane`].
    pub async fn preview_lane_removal(&self, lane: &LaneToRemove<'_>) -> Removal {
        verdict(lane.path, self.prove(lane).await).await
    }

    pub async fn remove_lane(&self, lane: &LaneToRemove<'_>) -> Removal {
        verdict(lane.path, self.try_removal(lane).await).await
    }

    async fn try_removal(&self, lane: &LaneToRemove<'_>) -> Result<Proof> {
        self.discard_if_unfinished(lane.path).await?;
        self.clear_dead_shared_locks().await?;
        // A lane is renamed before it is deleted. One that a crash left half deleted would seem to hold changes.
        let trash =
            lane.path.with_file_name(format!(".{}.removed", lane.path.file_name().unwrap_or_default().display()));
        self.end_host_command(lane.path).await?;
        let proof = self.prove(lane).await?;
        let note = format!("dropped in {}", lane.branch);
        for commit in proof.dropped.iter().chain((!proof.dropped.is_empty()).then_some(&proof.destination_tip)) {
            self.run(&["update-ref", "--create-reflog", "-m", &note, DROPPED, commit]).await?;
        }
        if proof.has_worktree {
            self.drop_leftovers(lane.path).await?;
            if lane.path.exists() {
                self.inside(lane.path).await?.require_clean().await?;
                fs::rename(lane.path, &trash)?;
            }
            self.discard_worktree(lane.path).await?;
        }
        if trash.exists() {
            let shown = trash.display().to_string();
            off_thread(|| fs::remove_dir_all(trash))
                .await
                .map_err(|error| GitError(format!("{shown} cannot be deleted: {error}")))?;
        }
        if let Some(tip) = &proof.tip_to_delete {
            self.run(&["update-ref", "-d", &format!("refs/heads/{}", lane.branch), tip]).await?;
        }
        Ok(proof)
    }

    /// The destination's tip, and the source of each squash that the destination still has. The work of a commit is on
    /// the destination if it is an ancestor of one of these.
    async fn landed_tips(&self, destination_tip: &str, squashes: &[Squashed]) -> Result<Vec<String>> {
        let mut tips = vec![destination_tip.to_owned()];
        for Squashed { source, landing } in squashes {
            if self.has_commit(landing).await? && self.has_commit(source).await? && self.is_in(landing, &tips).await? {
                tips.push(source.clone());
            }
        }
        Ok(tips)
    }

    async fn is_in(&self, commit: &str, tips: &[String]) -> Result<bool> {
        for tip in tips {
            if self.is_ancestor(commit, tip).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn prove(
        &self,
        &LaneToRemove { path, branch, destination, policy, squashes }: &LaneToRemove<'_>,
    ) -> Result<Proof> {
        let (destination_tip, tip) = (self.tip(destination).await?, self.find_tip(branch).await?);
        let landed = self.landed_tips(&destination_tip, squashes).await?;
        let is_merged = match &tip {
            Some(tip) => self.is_in(tip, &landed).await?,
            None => true,
        };
        let (own, others): (Vec<Worktree>, _) = self.worktrees().await?.into_iter().partition(|tree| tree.path == path);
        if path.ancestors().take(3).any(Path::is_symlink) || (own.is_empty() && path.exists()) {
            return Err(GitError("its folder is no longer the worktree that was made for it".into()));
        }
        let mut visited = BTreeSet::new();
        if let Some(worktree) = own.first().filter(|worktree| !worktree.is_unfinished) {
            if worktree.is_locked {
                return Err(GitError("it is locked with git worktree lock".into()));
            }
            if path.exists() {
                let lane = self.inside(path).await?;
                lane.require_clean().await?;
                lane.require_no_hidden_work().await?;
                lane.require_no_inner_work().await?;
                visited = lane.reflog("HEAD").await?;
            }
            if !is_merged && policy == Branch::MustBeMerged {
                return Err(GitError(format!("its branch has commits that {destination} lacks")));
            }
            if Some(&worktree.head) != tip.as_ref() && !self.is_in(&worktree.head, &landed).await? {
                return Err(GitError(format!("its HEAD has commits that neither its branch nor {destination} has")));
            }
        }
        if let Some(other) =
            others.iter().find(|tree| tree.branch.as_deref() == Some(branch) && policy != Branch::Stays)
        {
            return Err(GitError(format!("its branch is checked out at {}", other.path.display())));
        }
        let keeps_branch = !is_merged && policy != Branch::Stays;
        let tip_to_delete = tip.filter(|_| !keeps_branch && policy != Branch::Stays);
        if tip_to_delete.is_some() {
            visited.extend(self.reflog(&format!("refs/heads/{branch}")).await?);
        }
        let mut dropped = self.on_no_branch(visited).await?;
        // Only the branch holds the single commits of a squashed lane.
        dropped.extend(tip_to_delete.clone().filter(|_| !squashes.is_empty()));
        Ok(Proof { has_worktree: !own.is_empty(), tip_to_delete, keeps_branch, dropped, destination_tip })
    }

    async fn reflog(&self, name: &str) -> Result<BTreeSet<String>> {
        Ok(self.run(&["rev-list", "--walk-reflogs", name, "--"]).await?.lines().map(str::to_owned).collect())
    }

    async fn on_no_branch(&self, commits: BTreeSet<String>) -> Result<Vec<String>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let ends = ["--not", "--branches", "--tags", "--remotes", "--"];
        let words: Vec<&str> = ["rev-list"].into_iter().chain(commits.iter().map(String::as_str)).chain(ends).collect();
        Ok(self
            .run(&words)
            .await?
            .lines()
            .rev()
            .filter(|commit| commits.contains(*commit))
            .map(str::to_owned)
            .collect())
    }

    async fn require_clean(&self) -> Result<()> {
        let dirty = self.uncommitted_work().await?;
        if !dirty.is_empty() {
            return Err(GitError(format!("it has uncommitted changes: {}", dirty[..dirty.len().min(10)].join(", "))));
        }
        match self.overlooked_files(&['H']).await?.first() {
            Some(file) => Err(GitError(format!("git was told to overlook changes to {file}"))),
            None => Ok(()),
        }
    }

    /// Checks the places in which a clean checkout of a merged commit can still hold work.
    async fn require_no_hidden_work(&self) -> Result<()> {
        let own = self.run(&["rev-parse", "--absolute-git-dir"]).await?;
        if let Some(name) = OPERATIONS.iter().find(|name| Path::new(&own).join(name).exists()) {
            return Err(GitError(format!("a git operation in it is unfinished ({name})")));
        }
        let private = self.run(&["for-each-ref", "--count=1", "--format=%(refname)", "refs/worktree"]).await?;
        if !private.is_empty() {
            return Err(GitError(format!("it has a ref of its own, {private}")));
        }
        let moves = self.run(&["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "HEAD", "--"]).await?;
        let left = moves.lines().filter_map(|line| line.strip_prefix("checkout: moving from ")?.split(' ').next());
        let detached = left.filter(|name| name.len() >= 40 && name.bytes().all(|digit| digit.is_ascii_hexdigit()));
        if let Some(commit) = self.on_no_branch(detached.map(str::to_owned).collect()).await?.pop() {
            return Err(GitError(format!("the commit {commit:.10} was left behind on a detached HEAD")));
        }
        Ok(())
    }

    pub(super) async fn require_only_a_clone(&self) -> Result<()> {
        let mut words = vec!["rev-list", "-1", "--all", "--not", "--remotes", "--"];
        if folders::is_bare_repository(&self.folder) {
            // The git folder of a removed submodule names a checkout that is gone.
            words.splice(..0, ["--git-dir=.", "--work-tree=."]);
        } else {
            self.inside(&self.folder).await?.require_clean().await?;
            self.require_no_hidden_work().await?;
        }
        match self.run(&words).await?.as_str() {
            "" => Ok(()),
            commit => Err(GitError(format!("no remote is known to have {commit:.10}"))),
        }
    }

    /// Checks submodules, and repositories in ignored folders. A plain clone, such as build tools make, holds no work.
    async fn require_no_inner_work(&self) -> Result<()> {
        let top = self.folder.clone();
        let modules = git_folder_of(&top).join("modules");
        let inner =
            off_thread(move || Ok([folders::repositories_in(&top)?, folders::repositories_in(&modules)?].concat()))
                .await?;
        for folder in inner.iter().filter(|folder| **folder != self.folder) {
            if let Err(GitError(why)) = self.at(folder).require_only_a_clone().await {
                return Err(GitError(format!(
                    "the repository at {} in it has work of its own: {why}",
                    folder.display()
                )));
            }
        }
        Ok(())
    }
}

async fn verdict(path: &Path, proof: Result<Proof>) -> Removal {
    match proof {
        Ok(Proof { keeps_branch: true, .. }) => Removal::BranchKept,
        Ok(_) => Removal::Removed,
        Err(GitError(reason)) => {
            let path = path.to_owned();
            Removal::Retained { reason, bytes: off_thread(move || Ok(folders::size(&path))).await.unwrap_or(0) }
        }
    }
}
