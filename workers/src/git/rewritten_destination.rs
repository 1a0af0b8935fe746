//! A lane holds the destination's history as it was. If the owner has since amended, reset or rebased that, merging the
//! lane would bring back the dropped commits. So the lane's own commits are carried over to the new history.

use std::{collections::BTreeSet, path::Path};

use super::{
    Git, Report, Result,
    dropped_commits::{Inherited, LaneHistory},
    lane_records::{Record, git_folder_of},
    safe_lane_removal::OPERATIONS,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Carried {
    /// This commit has the lane's changes, and no dropped commit.
    To(String),
    /// That needs a person or an agent. The lane's own commits are those after `fork`.
    Stuck { fork: String },
}

struct Rewrite {
    /// The newest dropped commit.
    fork: String,
    /// Oldest first.
    own: Vec<String>,
    has_merges: bool,
}

impl Git {
    /// The commit after which the lane's own begin, if `commit` has dropped commits as well as its own.
    pub async fn fork_of(&self, lane: &LaneHistory<'_>, commit: &str) -> Result<Option<String>> {
        Ok(self
            .rewrite_under(lane, commit)
            .await?
            .filter(|rewrite| !rewrite.own.is_empty())
            .map(|rewrite| rewrite.fork))
    }

    async fn rewrite_under(&self, lane: &LaneHistory<'_>, commit: &str) -> Result<Option<Rewrite>> {
        let held = self.commits_held(lane, commit).await?;
        let mut rewrite = Rewrite { fork: String::new(), own: Vec::new(), has_merges: false };
        let mut reached = BTreeSet::from([commit]);
        for each in held.iter().rev() {
            if !reached.contains(&*each.id) {
                continue;
            }
            reached.extend(each.parents.iter().map(String::as_str));
            if !each.is_dropped {
                rewrite.own.insert(0, each.id.clone());
                rewrite.has_merges |= each.parents.len() > 1;
            } else if rewrite.fork.is_empty() {
                rewrite.fork.clone_from(&each.id);
            }
        }
        Ok(Some(rewrite).filter(|rewrite| !rewrite.fork.is_empty()))
    }

    /// Gives the lane's present commit a history without dropped commits, and moves the lane there. `scratch` is a free
    /// path for a temporary checkout.
    pub async fn carry_lane_over(&self, lane: &LaneHistory<'_>, scratch: &Path) -> Result<Carried> {
        let (head, shared) = tokio::join!(self.tip(lane.branch), self.note_inherited(lane));
        let head = head?;
        // The destination has all of the lane's commits, so none of them was dropped.
        if shared?.as_ref() == Some(&head) {
            return Ok(Carried::To(head));
        }
        let Some(rewrite) = self.rewrite_under(lane, &head).await? else { return Ok(Carried::To(head)) };
        match self.replay(lane, &head, &rewrite, scratch).await? {
            Some(new) if self.move_if_at(lane, &head, &new).await? => {
                self.note_inherited(lane).await.map(|_| Carried::To(new))
            }
            _ => Ok(Carried::Stuck { fork: rewrite.fork }),
        }
    }

    /// The same for a commit that was reviewed. The lane follows if it can, so that it counts as merged afterwards.
    pub async fn carry_commit_over(&self, lane: &LaneHistory<'_>, commit: &str, scratch: &Path) -> Result<Carried> {
        let Some(rewrite) = self.rewrite_under(lane, commit).await? else { return Ok(Carried::To(commit.to_owned())) };
        let Some(new) = self.replay(lane, commit, &rewrite, scratch).await?.filter(|_| !rewrite.own.is_empty()) else {
            return Ok(Carried::Stuck { fork: rewrite.fork });
        };
        self.move_if_at(lane, commit, &new).await.map(|_| Carried::To(new))
    }

    /// Applies the lane's commits to the destination one by one, or else as a single commit. `None` if they conflict.
    async fn replay(
        &self,
        lane: &LaneHistory<'_>,
        commit: &str,
        rewrite: &Rewrite,
        scratch: &Path,
    ) -> Result<Option<String>> {
        let tip = self.run(&["rev-parse", lane.destination]).await?;
        if rewrite.own.is_empty() {
            return Ok(Some(tip));
        }
        // The hooks have seen these commits already.
        let git = self.without_hooks();
        git.add_worktree(scratch, &["--detach"], &tip).await?;
        let replaying = async {
            let git = git.inside(scratch).await?;
            if !rewrite.has_merges
                && let Some(new) = git.pick(&tip, &rewrite.own).await?
            {
                return Ok(Some(new));
            }
            let log = ["log", "--no-walk=unsorted", "--no-merges", "--format=%B", "--stdin"];
            let messages = git.fed(rewrite.own.join("\n").as_bytes()).run(&log).await?;
            let squash = ["commit-tree", "--no-gpg-sign", &format!("{commit}^{{tree}}"), "-p", &rewrite.fork];
            git.pick(&tip, &[git.fed(messages.as_bytes()).run(&squash).await?]).await
        };
        let replayed = replaying.await;
        self.discard_worktree(scratch).await.and(replayed)
    }

    async fn pick(&self, onto: &str, commits: &[String]) -> Result<Option<String>> {
        self.run(&["reset", "-q", "--hard", onto]).await?;
        for commit in commits {
            let words = ["cherry-pick", "--keep-redundant-commits", "--allow-empty-message", commit];
            if let Err(error) = self.run(&words).await {
                let has_conflicts = !self.run(&["ls-files", "--unmerged"]).await?.is_empty();
                return if has_conflicts { Ok(None) } else { Err(error) };
            }
        }
        self.run(&["rev-parse", "HEAD"]).await.map(Some)
    }

    /// Moves the lane to `new`, unless it has moved on from `old` or has unfinished work in the way.
    async fn move_if_at(&self, lane: &LaneHistory<'_>, old: &str, new: &str) -> Result<bool> {
        let (record, reference) = (Inherited::read(lane.path), format!("refs/heads/{}", lane.branch));
        let Some(tip) =
            self.find_tip(lane.branch).await?.filter(|tip| tip == old || record.carried_to.as_ref() == Some(tip))
        else {
            return Ok(false);
        };
        if lane.path.exists() {
            let is_busy = OPERATIONS.iter().any(|name| git_folder_of(lane.path).join(name).exists());
            let is_on_it = self.checkout_of(lane.branch).await?.as_deref() == Some(lane.path);
            if is_busy || !is_on_it || self.move_lane(lane.path, new).await.is_err() {
                return Ok(false);
            }
            Inherited { carried_to: Some(new.to_owned()), ..record }.write(lane.path)?;
        } else {
            self.run(&["update-ref", &reference, new, &tip]).await?;
        }
        let destination = lane.destination.trim_start_matches("refs/heads/");
        self.report(Report::Repair(format!(
            "{destination} was rewritten, so the commits of {} were carried over to it, from {old:.10} to {new:.10}",
            lane.branch
        )));
        Ok(true)
    }
}
