//! Inspects a lane's commits and files. `against` is always the revision that the lane's work is to be merged into.

use std::path::Path;

use super::{Git, GitError, Result};

#[derive(Clone, Debug)]
pub struct LaneState {
    pub head: String,
    /// Commits that the destination lacks.
    pub ahead: u32,
    pub dirty: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Changes {
    pub changes_files: bool,
    /// Submodules that point at a commit which none of their remotes is known to have.
    pub unshared: Vec<String>,
}

pub(super) const SUBMODULE_MODE: &str = "160000";

impl Git {
    pub async fn changes_of(&self, path: &Path, head: &str, against: &str) -> Result<Changes> {
        let range = format!("{against}...{head}");
        let raw = self
            .entries(&["diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none", &range, "--"])
            .await?;
        let mut unshared = Vec::new();
        for change in raw.chunks_exact(2) {
            let fields: Vec<&str> = change[0].split(' ').collect();
            if let ([_, SUBMODULE_MODE, _, commit, _], true) =
                (&fields[..], path.join(&change[1]).join(".git").exists())
            {
                let only_here = self
                    .at(&path.join(&change[1]))
                    .run(&["rev-list", "-1", commit, "--not", "--remotes", "--"])
                    .await?;
                unshared.extend((!only_here.is_empty()).then(|| change[1].clone()));
            }
        }
        Ok(Changes { changes_files: !raw.is_empty(), unshared })
    }
    pub async fn lane_state(&self, path: &Path, against: &str) -> Result<LaneState> {
        let lane = self.inside(path).await?;
        let head = lane.run(&["rev-parse", "HEAD"]).await?;
        let ahead = if against == "HEAD" { 0 } else { lane.commits_ahead(&head, against).await? };
        Ok(LaneState { head, ahead, dirty: lane.uncommitted_work().await? })
    }

    pub async fn commits_ahead(&self, head: &str, against: &str) -> Result<u32> {
        let ahead = self.run(&["rev-list", "--count", &format!("{against}..{head}"), "--"]).await?;
        ahead.parse().map_err(|_| GitError(format!("git counted {ahead} commits")))
    }

    /// Changed and new paths, including those that the owner's git configuration would hide.
    pub(super) async fn uncommitted(&self) -> Result<Vec<String>> {
        self.status("normal").await
    }

    /// With `untracked` as "all", a new folder is listed file by file.
    pub(super) async fn status(&self, untracked: &str) -> Result<Vec<String>> {
        let untracked = format!("--untracked-files={untracked}");
        let status = ["status", "--porcelain", "-z", "--no-renames", &untracked, "--ignore-submodules=none"];
        let entries = self.entries(&status).await?;
        let modified: Vec<&str> = entries.iter().filter_map(|entry| entry.strip_prefix(" M ")).collect();
        let phantoms = self.phantoms_among(&modified).await?;
        let paths = entries.iter().filter_map(|entry| Some(entry.get(3..)?.to_owned()));
        Ok(paths.filter(|path| !phantoms.contains(path)).collect())
    }

    /// Fast-forwards an unused lane to `commit`. A lane with commits of its own stays as it is.
    pub async fn refresh_lane(&self, path: &Path, commit: &str) -> Result<()> {
        let lane = self.inside(path).await?;
        if lane.run(&["rev-parse", "HEAD"]).await? != commit && lane.is_ancestor("HEAD", commit).await? {
            self.move_lane(path, commit).await?;
        }
        Ok(())
    }

    /// Moves the lane's branch and files to `commit`. Git refuses if that would overwrite uncommitted work.
    pub(super) async fn move_lane(&self, path: &Path, commit: &str) -> Result<()> {
        let lane = self.inside(path).await?;
        self.drop_leftovers(path).await?;
        lane.hide_phantom_changes(|_| true).await?;
        lane.run(&["reset", "-q", "--keep", commit]).await?;
        self.check_out_submodules(path, false).await
    }

    /// Those of `files` that `commit` does not hold.
    pub async fn missing_from(&self, commit: &str, files: &[String]) -> Result<Vec<String>> {
        let mut missing = Vec::new();
        for file in files {
            let object = format!("{commit}:{}", file.trim_start_matches("./"));
            if self.answer(&["rev-parse", "-q", "--verify", &object]).await?.is_none() {
                missing.push(file.clone());
            }
        }
        Ok(missing)
    }

    /// Files from `.worktreeinclude` that some commit of the lane holds, even if a later one deleted them.
    pub async fn leaked_by(&self, head: &str, against: &str) -> Result<Vec<String>> {
        let mut included = self.untracked_matching(&self.folder.join(super::INCLUDE_FILE)).await?;
        if !included.is_empty() {
            let range = format!("{against}..{head}");
            let touched =
                self.entries(&["log", "-z", "--format=", "--name-only", "--no-show-signature", &range, "--"]).await?;
            included.retain(|file| touched.contains(file));
        }
        Ok(included)
    }

    /// The refs that have published the lane's work: tags on its own commits, and remote copies of its branch.
    pub async fn published(&self, head: &str, branch: &str, against: &str) -> Result<Vec<String>> {
        let (own, pushed) =
            ([format!("--merged={head}"), format!("--no-merged={against}")], format!("refs/remotes/*/{branch}"));
        let names = self.run(&["for-each-ref", "--format=%(refname)", &own[0], &own[1], "refs/tags", &pushed]).await?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    /// Commits made on `against` itself since `base`, other than those whose message holds `trailer`.
    pub async fn commits_without(&self, trailer: &str, base: &str, against: &str) -> Result<Vec<String>> {
        let (pattern, range) = (format!("--grep={trailer}"), format!("{base}..{against}"));
        let options = ["log", "-z", "--first-parent", "--no-show-signature", "--format=%h %s", "-F", "--invert-grep"];
        self.entries(&[&options[..], &[&pattern, &range, "--"]].concat()).await
    }
}
