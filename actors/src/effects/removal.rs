//! Removes a lane, or the checkout that a Team made for itself, unless that could lose work.

use std::path::PathBuf;

use nightcrew_core::{
    input::{HostFailure, Removal},
    state::{Squash, Target, TeamConfig},
};
use nightcrew_workers::{
    checkout::release_reservations,
    git::{self, Branch, Git, GitError, LaneToRemove, Squashed},
};

use super::{EffectRunner, lanes::destination};

pub struct CheckoutToRemove {
    path: PathBuf,
    branch: String,
    target: Target,
    policy: Branch,
    squashes: Vec<Squashed>,
}

impl CheckoutToRemove {
    pub fn lane(
        path: PathBuf,
        branch: String,
        target: Target,
        keep_unmerged_branch: bool,
        squashes: &[Squash],
    ) -> Self {
        let policy = if keep_unmerged_branch { Branch::MayBeUnmerged } else { Branch::MustBeMerged };
        let squashed = |squash: &Squash| Squashed { source: squash.source.clone(), landing: squash.landing.clone() };
        Self { path, branch, target, policy, squashes: squashes.iter().map(squashed).collect() }
    }

    pub fn canonical(config: &TeamConfig) -> Self {
        let branch = config.place.destination.clone();
        Self {
            path: config.canonical(),
            branch,
            target: Target::Destination,
            policy: Branch::Stays,
            squashes: Vec::new(),
        }
    }

    /// What a removal would do now.
    pub async fn preview(self, git: &Git, config: &TeamConfig) -> Removal {
        self.judge(git, config, false).await
    }

    async fn judge(self, git: &Git, config: &TeamConfig, removes: bool) -> Removal {
        let destination = match destination(git, config, &self.target).await {
            Ok(destination) => destination,
            Err(GitError(reason)) => return Removal::Failed(HostFailure(reason)),
        };
        let lane = LaneToRemove {
            path: &self.path,
            branch: &self.branch,
            destination: &destination,
            policy: self.policy,
            squashes: &self.squashes,
        };
        match if removes { git.remove_lane(&lane).await } else { git.preview_lane_removal(&lane).await } {
            git::Removal::Removed => Removal::Removed,
            git::Removal::BranchKept => Removal::BranchKept,
            git::Removal::Retained { reason, bytes } => Removal::Retained { reason, bytes },
        }
    }
}

impl EffectRunner {
    pub(super) async fn remove(&self, checkout: CheckoutToRemove) -> Removal {
        if checkout.policy != Branch::Stays {
            // The proof below decides, also for a lane in which these fail.
            let _ = self.git.clear_dead_locks(&checkout.path, Some(&checkout.branch)).await;
            let _ = self.git.guard_stash(&checkout.path, &checkout.branch).await;
        }
        let removal = self.repo.queue(checkout.judge(&self.git, &self.config, true)).await;
        release_reservations(&self.home).await;
        removal
    }
}
