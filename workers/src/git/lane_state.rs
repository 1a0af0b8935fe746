//! Inspects a lane's commits and files. `against` is always the revision that the lane's work is to be merged into.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use super::{Git, GitError, Result, shared_settings::hooks_in};
use crate::blocking::off_thread;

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
/// The most uncommitted paths of one checkout that [`Git::traces`] looks at.
const TRACES: usize = 1000;

/// `None` for anything but a small file.
fn digest(path: &Path) -> Option<String> {
    let found = path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < 1 << 20)?;
    Some(format!("{:o} {:02x?}", found.mode(), &Sha256::digest(fs::read(path).ok()?)[..8]))
}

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
    pub async fn uncommitted(&self) -> Result<Vec<String>> {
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

    /// The size and modification time of each uncommitted path of a checkout and of the repository's tags, and a digest of
    /// its config, excludes and hooks. Comparing two results shows what was touched in between.
    pub async fn traces(&self, checkout: &Path, git_folder: &Path) -> Result<BTreeMap<String, String>> {
        Self::traces_of(self.at(checkout).uncommitted().await?, checkout, git_folder).await
    }

    /// Like [`Self::traces`], for uncommitted paths that are listed already. Listing them is the slow part.
    pub async fn traces_of(paths: Vec<String>, checkout: &Path, git_folder: &Path) -> Result<BTreeMap<String, String>> {
        let hooks = hooks_in(&git_folder.join("hooks"))
            .filter_map(|hook| Some(format!("hooks/{}", hook.file_name()?.display())));
        let shared = ["config", "info/exclude", "refs/tags"].map(str::to_owned).into_iter().chain(hooks);
        let shared = shared.map(|name| (format!(".git/{name}"), git_folder.join(name)));
        let own = paths.into_iter().take(TRACES).map(|name| (name.clone(), checkout.join(name)));
        let trace = |path: &Path| {
            path.symlink_metadata()
                .map_or("gone".into(), |found| format!("{} {}.{}", found.len(), found.mtime(), found.mtime_nsec()))
        };
        let (own, shared): (Vec<(String, PathBuf)>, Vec<_>) = (own.collect(), shared.collect());
        let tracing = move || {
            let own = own.into_iter().map(|(name, path)| (name, trace(&path)));
            // Git writes the config anew, unchanged, whenever a branch is deleted. Installers do the same with hooks.
            let shared = shared.into_iter().map(|(name, path)| (name, digest(&path).unwrap_or_else(|| trace(&path))));
            Ok(own.chain(shared).collect())
        };
        Ok(off_thread(tracing).await?)
    }

    /// Commits made on `against` itself since `base`, other than those whose message holds `trailer`.
    pub async fn commits_without(&self, trailer: &str, base: &str, against: &str) -> Result<Vec<String>> {
        let (pattern, range) = (format!("--grep={trailer}"), format!("{base}..{against}"));
        let options = ["log", "-z", "--first-parent", "--no-show-signature", "--format=%h %s", "-F", "--invert-grep"];
        self.entries(&[&options[..], &[&pattern, &range, "--"]].concat()).await
    }
}
