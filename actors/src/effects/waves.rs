//! The effects on the stage and the destination.

use std::collections::BTreeMap;

use nightcrew_core::effect::{Candidate, Outcome};
use nightcrew_workers::git::{Advance, Result};

use super::Workshop;

impl Workshop {
    pub(super) async fn stage(&self, lanes: &[Candidate], onto: Option<&String>) -> Result<Outcome> {
        // A run's branch is its Team's alone.
        if onto.is_none() {
            let mut cancelled = self.cancelled.clone();
            tokio::select! {
                () = self.repo.claim(&self.charter.place.destination, &self.claim) => {}
                _ = cancelled.wait_for(|cancelled| *cancelled) => return Ok(Outcome::Done),
            }
        }
        let (base, stage, candidates) = (self.reset_stage(onto).await?, self.charter.stage(), lanes.to_vec());
        let mut head = base.clone();
        let (mut merges, mut tests) = (BTreeMap::new(), Vec::new());
        for Candidate { task, commit, message, tests: own } in candidates {
            let merge =
                self.in_turn(async move |git, charter| git.merge(&charter.stage(), &commit, &message).await).await?;
            if let Ok(commit) = &merge {
                head.clone_from(commit);
                tests.extend(own);
            }
            merges.insert(task, merge);
        }
        let mut checks = Vec::new();
        if merges.values().any(|merge| merge.is_ok()) {
            self.git.copy_included(&stage).await?;
            checks.extend(self.set_up(&stage).await);
        }
        for (index, test) in tests.iter().enumerate() {
            if checks.iter().all(|check| check.ok) && !tests[..index].contains(test) {
                checks.push(self.gate(&stage, "test", test).await);
            }
        }
        Ok(Outcome::Staged { base, head, merges, checks })
    }

    /// Returns the branch's tip, which the stage now holds.
    async fn reset_stage(&self, onto: Option<&String>) -> Result<String> {
        let branch = self.ensure_branch(onto).await?;
        self.in_turn(async move |git, charter| {
            let tip = git.tip(&branch).await?;
            git.reset_stage(&charter.stage(), &tip).await.map(|()| tip)
        })
        .await
    }

    pub(super) async fn advance(&self, base: &str, head: &str, onto: Option<&String>) -> Result<Outcome> {
        let (base, head, branch) = (base.to_owned(), head.to_owned(), self.ensure_branch(onto).await?);
        Ok(match self.in_turn(async move |git, _| git.advance(&branch, &base, &head).await).await? {
            Advance::Done => Outcome::Done,
            Advance::Moved => Outcome::Moved,
        })
    }

    pub(super) async fn release_gate(&self, command: &str) -> Result<Outcome> {
        let (commit, stage) = (self.reset_stage(None).await?, self.charter.stage());
        self.git.copy_included(&stage).await?;
        let check = match self.set_up(&stage).await {
            Some(failed) => failed,
            None => self.gate(&stage, "release", command).await,
        };
        Ok(Outcome::Released { commit, check })
    }

    pub(super) async fn remove_stage(&self) -> Result<Outcome> {
        self.in_turn(async |git, charter| git.discard_worktree(&charter.stage()).await.map(|()| Outcome::Done)).await
    }
}
