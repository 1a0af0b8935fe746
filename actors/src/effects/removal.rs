//! Removes a lane, or the checkout that a Team made for itself, unless that could lose work.

use std::path::PathBuf;

use nightcrew_core::{
    input::{HostFailure, Removal},
    state::{Charter, Target},
};
use nightcrew_workers::{
    checkout::release_reservations,
    git::{self, Branch, Git, GitError, LaneToRemove},
};

use super::{EffectRunner, lanes::destination};

pub struct CheckoutToRemove {
    path: PathBuf,
    branch: String,
    target: Target,
    policy: Branch,
}

impl CheckoutToRemove {
    pub fn lane(path: PathBuf, branch: String, target: Target, keep_unmerged_branch: bool) -> Self {
        let policy = if keep_unmerged_branch { Branch::MayBeUnmerged } else { Branch::MustBeMerged };
        Self { path, branch, target, policy }
    }

    pub fn canonical(charter: &Charter) -> Self {
        let branch = charter.place.destination.clone();
        Self { path: charter.canonical(), branch, target: Target::Destination, policy: Branch::Stays }
    }

    /// What a removal would do now.
    pub async fn preview(self, git: &Git, charter: &Charter) -> Removal {
        self.judge(git, charter, false).await
    }

    async fn judge(self, git: &Git, charter: &Charter, removes: bool) -> Removal {
        let destination = match destination(git, charter, &self.target).await {
            Ok(destination) => destination,
            Err(GitError(reason)) => return Removal::Failed(HostFailure(reason)),
        };
        let lane =
            LaneToRemove { path: &self.path, branch: &self.branch, destination: &destination, policy: self.policy };
        match if removes { git.remove_lane(&lane).await } else { git.preview_lane_removal(&lane).await } {
            git::Removal::Removed => Removal::Removed,
            git::Removal::BranchKept => Removal::BranchKept,
            git::Removal::Retained { reason, bytes } => Removal::Retained { reason, bytes },
        }
    }
}

impl EffectRunner {
    pub(super) async fn remove(&self, checkout: CheckoutToRemove) -> Removal {
        let removal = self.in_queue(async move |git, charter| checkout.judge(&git, &charter, true).await).await;
        release_reservations(&self.home).await;
        removal
    }
}
