//! Merging in the stage, or into a lane.

use std::{fs, path::Path};

use super::{Git, GitError, Result, lane_state::SUBMODULE_MODE, printed};
use crate::blocking::off_thread;

/// Git does not flush a new commit or a moved branch to the disk unless it is told to.
pub(super) const SURVIVES_A_POWER_CUT: &str = "core.fsync=objects,reference";

impl Git {
    /// Makes `stage` a clean, detached checkout of `commit`. Ignored build output stays, to keep builds short.
    pub async fn reset_stage(&self, stage: &Path, commit: &str) -> Result<()> {
        match self.reuse_stage(stage, commit).await {
            Ok(()) => Ok(()),
            Err(error) if self.has_trouble() => Err(error),
            // The stage is new, or a crash has broken it. It never holds work, so it is made afresh.
            Err(_) => self.add_worktree(stage, &["--detach"], commit).await,
        }
    }

    async fn reuse_stage(&self, stage: &Path, commit: &str) -> Result<()> {
        self.discard_if_unfinished(stage).await?;
        if !stage.exists() {
            return Err(GitError("there is no stage".into()));
        }
        self.clear_dead_locks(stage, None).await?;
        let git = self.inside(stage).await?;
        git.run(&["clean", "-ffdq"]).await?;
        self.write_files(stage, Some(commit)).await?;
        git.run(&["clean", "-ffdq"]).await.map(drop)
    }

    /// Takes away what `setup` and hooks have left in the stage, except for ignored files.
    pub async fn clean_stage(&self, stage: &Path) -> Result<()> {
        let git = self.inside(stage).await?;
        git.run(&["reset", "-q", "--hard"]).await?;
        git.run(&["clean", "-ffdq"]).await?;
        self.check_out_submodules(stage, true).await
    }

    /// Like [`Self::merge`]. If a hook refuses the merge, it may need something that the lane adds. So `set_up` is called
    /// while the stage has the merged files, and the merge is tried once more.
    pub async fn merge_in_stage(
        &self,
        stage: &Path,
        commit: &str,
        message: &str,
        set_up: impl AsyncFnOnce(),
    ) -> Result<std::result::Result<String, Vec<String>>> {
        self.make_way(stage, commit).await?;
        match self.try_merge(stage, commit, message).await {
            Err(_) if !self.has_trouble() => set_up().await,
            merged => return merged,
        }
        self.make_way(stage, commit).await?;
        self.try_merge(stage, commit, message).await
    }

    /// Removes submodules and the output of `setup` where they would stop a merge of `commit`. The rest stays for the hooks.
    pub(super) async fn make_way(&self, stage: &Path, commit: &str) -> Result<()> {
        let git = self.inside(stage).await?;
        git.run(&["reset", "-q", "--hard"]).await?;
        if stage.join(".gitmodules").exists() {
            let changes = git.changes("HEAD", commit).await?;
            for gone in
                changes.iter().filter(|change| change.modes[0] == SUBMODULE_MODE && change.modes[1] != SUBMODULE_MODE)
            {
                let folder = stage.join(&gone.file);
                off_thread(move || fs::remove_dir_all(&folder).and_then(|()| fs::create_dir(&folder))).await?;
            }
        }
        let untracked = self.untracked_in(stage).await?;
        if !untracked.is_empty() {
            let changed = git.files_changed("HEAD", commit, &[]).await?;
            changed
                .iter()
                .filter(|file| untracked.contains(file))
                .try_for_each(|file| fs::remove_file(stage.join(file)))?;
        }
        Ok(())
    }

    /// Merges into a clean checkout. Returns the merge commit, or the files that conflict. Unless it was merged, the
    /// checkout is as its HEAD has it.
    pub async fn merge(
        &self,
        checkout: &Path,
        commit: &str,
        message: &str,
    ) -> Result<std::result::Result<String, Vec<String>>> {
        let merged = self.try_merge(checkout, commit, message).await;
        match merged {
            Err(_) => drop(self.inside(checkout).await?.run(&["reset", "-q", "--hard"]).await?),
            Ok(_) => self.check_out_submodules(checkout, false).await?,
        }
        merged
    }

    /// After an error the merged files are still there.
    async fn try_merge(
        &self,
        checkout: &Path,
        commit: &str,
        message: &str,
    ) -> Result<std::result::Result<String, Vec<String>>> {
        let git = self.inside(checkout).await?.with_settings([SURVIVES_A_POWER_CUT]);
        let before = git.run(&["rev-parse", "HEAD"]).await?;
        if git.is_ancestor(commit, &before).await? {
            return Ok(Ok(before));
        }
        git.hide_phantom_changes(|_| true).await?;
        let options = ["merge", "-q", "--no-ff", "--no-squash", "--commit", "--no-edit", "--no-autostash", "--no-log"];
        let merging = git.run(&[&options[..], &["--cleanup=whitespace", "-m", message, commit]].concat()).await;
        // The commit counts, and not the exit code: a hook may hang after the merge, or move HEAD.
        let made = git.run(&["rev-list", "--parents", "-1", "HEAD", "--"]).await?;
        if let Some(merge) = made.strip_suffix(&format!(" {before} {commit}")) {
            if merging.is_err() {
                git.forgive_trouble();
                git.run(&["merge", "--quit"]).await?;
            }
            return Ok(Ok(merge.to_owned()));
        }
        let conflicts = git.entries(&["diff", "-z", "--name-only", "--diff-filter=U"]).await?;
        if conflicts.is_empty() {
            return Err(merging.err().unwrap_or(GitError("a hook has moved HEAD away from the merge".into())));
        }
        git.run(&["reset", "-q", "--hard"]).await.map(|_| Err(conflicts))
    }

    /// The files in which `commit` conflicts with `tip`, found without touching a checkout. The lane's attributes choose
    /// the merge drivers. Fails before git 2.38.
    pub async fn conflicts_between(&self, lane: &Path, tip: &str, commit: &str) -> Result<Vec<String>> {
        let words = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", tip, commit];
        let output = self.inside(lane).await?.output(&words).await?;
        match output.status.code() {
            // The first entry is the merged tree.
            Some(0 | 1) => Ok(printed(output).split_terminator('\0').skip(1).map(str::to_owned).collect()),
            _ => Err(self.failure(&words, &output)),
        }
    }

    /// The files that `commit` has changed since it left `base`. With pathspecs, only those that match one.
    pub async fn files_changed(&self, base: &str, commit: &str, pathspecs: &[String]) -> Result<Vec<String>> {
        let words =
            ["diff", "-z", "--name-only", "--no-renames", &format!("{base}...{commit}"), "--"].map(str::to_owned);
        self.entries(&[&words[..], pathspecs].concat()).await
    }

    /// The newest common ancestor.
    pub async fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        self.run(&["merge-base", one, other]).await
    }

    /// Reverts `commits`, newest first, in the stage's files. Lines that were changed again later stay as they are.
    /// Returns false if a revert fails even so.
    pub async fn revert_in(&self, stage: &Path, commits: &[String]) -> Result<bool> {
        let words = ["revert", "--no-commit", "--mainline=1", "--strategy-option=ours"]
            .into_iter()
            .chain(commits.iter().map(String::as_str));
        let git = self.inside(stage).await?;
        let is_clean = git.output(&words.collect::<Vec<_>>()).await?.status.success();
        git.run(&["revert", "--quit"]).await.map(|_| is_clean)
    }
}
