//! The git steps of landing: merging in the stage, and moving the destination branch without touching the owner's work.

use std::path::Path;

use super::{Git, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advance {
    Done,
    /// Someone else moved the branch first.
    Moved,
}

impl Git {
    /// Makes `stage` a clean, detached checkout of `commit`. Ignored build output stays, to keep builds short.
    pub async fn reset_stage(&self, stage: &Path, commit: &str) -> Result<()> {
        match self.reuse_stage(stage, commit).await {
            Ok(()) => Ok(()),
            // The stage is new, or a crash has broken it. It never holds work, so it is made afresh.
            Err(_) => self.add_worktree(stage, &["--detach"], commit).await,
        }
    }

    async fn reuse_stage(&self, stage: &Path, commit: &str) -> Result<()> {
        let git = self.inside(stage).await?;
        git.run(&["reset", "-q", "--hard"]).await?;
        git.run(&["checkout", "-q", "--force", "--detach", commit]).await?;
        git.run(&["clean", "-ffdq"]).await.map(drop)
    }

    /// Returns the merge commit, or the files that conflict. After a conflict the checkout is as its HEAD has it.
    pub async fn merge(
        &self,
        stage: &Path,
        commit: &str,
        message: &str,
    ) -> Result<std::result::Result<String, Vec<String>>> {
        let git = self.inside(stage).await?;
        let options = ["merge", "-q", "--no-ff", "--no-squash", "--commit", "--no-edit", "--no-autostash"];
        if let Err(error) = git.run(&[&options[..], &["-m", message, commit]].concat()).await {
            let conflicts = git.entries(&["diff", "-z", "--name-only", "--diff-filter=U"]).await?;
            git.run(&["reset", "-q", "--hard"]).await?;
            return if conflicts.is_empty() { Err(error) } else { Ok(Err(conflicts)) };
        }
        Ok(Ok(git.run(&["rev-parse", "HEAD"]).await?))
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

    /// Finds the commits in `commit` that were dropped from the branch: its reflog shows that it once had them, and it
    /// lacks their changes. Each is given as an id and a subject.
    ///
    /// The list is empty if the branch once had every commit, since then the work itself was tried on the branch.
    pub async fn dropped_from(&self, reference: &str, commit: &str) -> Result<Vec<String>> {
        let former_tips = self.run(&["rev-list", "--walk-reflogs", "--max-count=1000", reference, "--"]).await?;
        let never_there =
            ["rev-list", "--ignore-missing", commit, "--not", reference].into_iter().chain(former_tips.lines());
        let own = self.run(&never_there.collect::<Vec<_>>()).await?;
        if own.is_empty() {
            return Ok(Vec::new());
        }
        let lacking = self.run(&["cherry", "-v", reference, commit]).await?;
        let lacking = lacking.lines().filter_map(|line| line.strip_prefix("+ ")?.split_once(' '));
        Ok(lacking.filter(|(id, _)| !own.contains(id)).map(|(id, subject)| format!("{id:.10} {subject}")).collect())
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

    /// Moves `branch` from `base` to `head`. Git itself refuses if that would overwrite anything uncommitted.
    pub async fn advance(&self, branch: &str, base: &str, head: &str) -> Result<Advance> {
        let tip = self.tip(branch).await?;
        if self.is_ancestor(head, &tip).await? {
            return Ok(Advance::Done);
        }
        if tip != base {
            return Ok(Advance::Moved);
        }
        match self.checkout_of(branch).await? {
            Some(checkout) => {
                let merge =
                    ["merge", "-q", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", head];
                self.inside(&checkout).await?.run(&merge).await?;
            }
            // Unlike update-ref, fetch also refuses a branch that is being rebased or bisected.
            None => {
                let target = format!("{head}:refs/heads/{branch}");
                self.run(&["fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", ".", &target])
                    .await?;
            }
        }
        Ok(if self.is_ancestor(head, &self.tip(branch).await?).await? { Advance::Done } else { Advance::Moved })
    }
}
