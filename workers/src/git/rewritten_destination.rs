//! A lane holds the destination's history as it was. If the owner has since amended, reset or rebased that, merging the
//! lane would bring back the **dropped** commits. So the lane's own commits are carried over to the new history.

use std::{collections::BTreeSet, path::Path};

use serde::{Deserialize, Serialize};

use super::{
    Git, Report, Result,
    lane_records::{Record, git_folder_of},
    safe_lane_removal::OPERATIONS,
};

pub struct LaneHistory<'a> {
    pub path: &'a Path,
    pub branch: &'a str,
    /// The destination's full ref.
    pub destination: &'a str,
    /// The destination's tip when the lane began.
    pub base: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Carried {
    /// This commit has the lane's changes, and no dropped commit.
    To(String),
    /// That needs a person or an agent. The lane's own commits are those after `fork`.
    Stuck { fork: String },
}

/// Kept besides the destination's reflog, which the owner may empty in order to be rid of a secret.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Inherited {
    /// Commits of the destination that the lane was seen to hold.
    commits: BTreeSet<String>,
    /// Where the host has last moved the lane.
    carried_to: Option<String>,
}

impl Record for Inherited {
    const NAME: &str = "nightcrew-inherited.json";
}

struct Rewrite {
    /// The newest dropped commit.
    fork: String,
    /// Oldest first.
    own: Vec<String>,
    has_merges: bool,
}

impl Git {
    /// Remembers how much of the destination the lane holds now.
    pub async fn note_inherited(&self, lane: &LaneHistory<'_>) -> Result<()> {
        let shared = self.answer(&["merge-base", lane.destination, &format!("refs/heads/{}", lane.branch)]).await?;
        let mut record = Inherited::read(lane.path);
        if shared.is_some_and(|commit| record.commits.insert(commit)) {
            record.write(lane.path)?;
        }
        Ok(())
    }

    /// The commit after which the lane's own begin, if `commit` has dropped commits as well as its own.
    pub async fn fork_of(&self, lane: &LaneHistory<'_>, commit: &str) -> Result<Option<String>> {
        Ok(self
            .rewrite_under(lane, commit)
            .await?
            .filter(|rewrite| !rewrite.own.is_empty())
            .map(|rewrite| rewrite.fork))
    }

    async fn rewrite_under(&self, lane: &LaneHistory<'_>, commit: &str) -> Result<Option<Rewrite>> {
        let ahead = self
            .run(&["rev-list", "--topo-order", "--reverse", "--parents", commit, "--not", lane.destination, "--"])
            .await?;
        if ahead.is_empty() {
            return Ok(None);
        }
        let former_tips = self.run(&["rev-list", "--walk-reflogs", "--max-count=1000", lane.destination, "--"]).await?;
        let record = Inherited::read(lane.path);
        let noted =
            record.commits.iter().map(String::as_str).filter(|id| id.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let words = ["rev-list", "--ignore-missing", commit, "--not", lane.destination].into_iter();
        let words: Vec<&str> = words.chain(former_tips.lines()).chain(noted).chain(lane.base).collect();
        let never_there = self.run(&words).await?;
        if never_there.lines().count() == ahead.lines().count() {
            return Ok(None);
        }
        // The owner may have tried the lane's work on the destination, and taken it off again. It is still the lane's.
        let moves = self
            .output(&["log", "--walk-reflogs", "--format=%H %gs", &format!("refs/heads/{}", lane.branch), "--"])
            .await?;
        let moves = String::from_utf8_lossy(&moves.stdout);
        let made_here = moves.lines().filter_map(|line| line.split_once(" commit").filter(|(id, _)| !id.contains(' ')));
        let mut own: BTreeSet<&str> = never_there.lines().chain(made_here.map(|(id, _)| id)).collect();
        let mut rewrite = Rewrite { fork: String::new(), own: Vec::new(), has_merges: false };
        for line in ahead.lines() {
            let ids: Vec<&str> = line.split(' ').collect();
            if ids.iter().any(|id| own.contains(id)) {
                own.insert(ids[0]);
                rewrite.own.push(ids[0].to_owned());
                rewrite.has_merges |= ids.len() > 2;
            } else {
                rewrite.fork = ids[0].to_owned();
            }
        }
        Ok(Some(rewrite).filter(|rewrite| !rewrite.fork.is_empty()))
    }

    /// Gives the lane's present commit a history without dropped commits, and moves the lane there. `scratch` is a free
    /// path for a temporary checkout.
    pub async fn carry_lane_over(&self, lane: &LaneHistory<'_>, scratch: &Path) -> Result<Carried> {
        let head = self.tip(lane.branch).await?;
        let carried = match self.rewrite_under(lane, &head).await? {
            None => Carried::To(head),
            Some(rewrite) => match self.replay(lane, &head, &rewrite, scratch).await? {
                Some(new) if self.move_if_at(lane, &head, &new).await? => Carried::To(new),
                _ => Carried::Stuck { fork: rewrite.fork },
            },
        };
        self.note_inherited(lane).await.map(|()| carried)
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
