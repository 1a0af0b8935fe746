//! Reading a lane.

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

const SUBMODULE_MODE: &str = "160000";

impl Git {
    pub async fn changes_of(&self, path: &Path, head: &str, destination: &str) -> Result<Changes> {
        let range = format!("refs/heads/{destination}...{head}");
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
    pub async fn lane_state(&self, path: &Path, destination: &str) -> Result<LaneState> {
        let lane = self.inside(path).await?;
        let head = lane.run(&["rev-parse", "HEAD"]).await?;
        let ahead = lane.run(&["rev-list", "--count", &format!("refs/heads/{destination}..{head}"), "--"]).await?;
        let ahead = ahead.parse().map_err(|_| GitError(format!("git counted {ahead} commits")))?;
        Ok(LaneState { head, ahead, dirty: lane.uncommitted().await? })
    }

    /// Changed and new paths, whatever the owner's configuration would hide.
    pub(super) async fn uncommitted(&self) -> Result<Vec<String>> {
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=none"];
        Ok(self.entries(&status).await?.iter().filter_map(|entry| Some(entry.get(3..)?.to_owned())).collect())
    }

    /// Brings a lane in which no one has worked yet up to `commit`. One with commits of its own stays as it is.
    pub async fn refresh_lane(&self, path: &Path, commit: &str) -> Result<()> {
        let lane = self.inside(path).await?;
        if lane.is_ancestor("HEAD", commit).await? {
            lane.run(&["reset", "-q", "--keep", commit]).await?;
        }
        Ok(())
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
    pub async fn leaked_by(&self, head: &str, destination: &str) -> Result<Vec<String>> {
        let mut included = self.included_files().await?;
        if !included.is_empty() {
            let range = format!("refs/heads/{destination}..{head}");
            let touched =
                self.entries(&["log", "-z", "--format=", "--name-only", "--no-show-signature", &range, "--"]).await?;
            included.retain(|file| touched.contains(file));
        }
        Ok(included)
    }

    /// Commits made on the destination itself since `base`, other than those whose message holds `trailer`.
    pub async fn commits_without(&self, trailer: &str, base: &str, destination: &str) -> Result<Vec<String>> {
        let (pattern, range) = (format!("--grep={trailer}"), format!("{base}..refs/heads/{destination}"));
        let options = ["log", "-z", "--first-parent", "--no-show-signature", "--format=%h %s", "-F", "--invert-grep"];
        self.entries(&[&options[..], &[&pattern, &range, "--"]].concat()).await
    }
}
