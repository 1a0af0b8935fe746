//! Keeps a warm lane's build output between two tasks, and prepares such a lane ahead.

use std::path::{Path, PathBuf};

use nightcrew_core::{
    input::{LaneOutcome, Removal},
    state::{Squash, Target},
};
use nightcrew_workers::{
    checkout::{Usage, shelved_bytes},
    git::Result,
};

use super::{commands::GateResult, lanes::Site, removal::CheckoutToRemove, runner::EffectRunner};
use crate::blocking::remove_tree;

impl EffectRunner {
    /// Like `set_up`, for a new lane at a warm path. If `setup` fails on the build output, it gets a second run without.
    pub(super) async fn set_up_warm(&self, lane: &Path) -> Result<Option<GateResult>> {
        let (checkout, setup) = (self.checkout(lane), self.setup());
        checkout.take_shelved_output(&self.git, &setup, &self.config.shelf_of(lane)).await?;
        self.clear_shelf(lane).await;
        let mut failed = self.set_up(lane, Usage::NewLane).await?;
        if failed.is_some() && self.make_cold(lane).await? {
            failed = self.set_up(lane, Usage::NewLane).await?;
        }
        if failed.is_none() {
            checkout.note_output_of_setup(&self.git, &setup).await?;
        }
        Ok(failed)
    }

    /// Returns whether the lane had an earlier one's build output, so that a failure there has to be confirmed.
    pub(super) async fn make_cold(&self, lane: &Path) -> Result<bool> {
        Ok(self.config.is_warm_path(lane) && !self.is_cancelled() && self.checkout(lane).make_cold(&self.git).await?)
    }

    /// A lane that was green and is red in the stage may have leant on an earlier one's output. Its Worker has to be able to
    /// see the failure. If this fails, `setup` runs again before the next gates.
    pub(super) async fn cool_after_bounce(&self, lane: &Path) {
        if self.make_cold(lane).await.unwrap_or(false) {
            let _ = self.set_up(lane, Usage::Lane).await;
        }
    }

    pub(super) async fn remove_lane(
        &self,
        site: Site<'_>,
        keep_unmerged_branch: bool,
        squashes: &[Squash],
        keeps_output: bool,
    ) -> LaneOutcome {
        let Site { path, branch, target, .. } = site;
        let lane =
            || CheckoutToRemove::lane(path.into(), branch.into(), target.clone(), keep_unmerged_branch, squashes);
        // Nothing is taken out of a lane that stays.
        if keeps_output && path.exists() && lane().preview(&self.git, &self.config).await == Removal::Removed {
            self.clear_shelf(path).await;
            if let Err(error) = self.checkout(path).shelve_output(&self.git, &self.config.shelf_of(path)).await {
                tracing::warn!(%error, "a lane's build output cannot be kept");
            }
        }
        let removal = self.remove(lane()).await;
        if matches!(removal, Removal::Removed | Removal::BranchKept) {
            let _ = std::fs::remove_file(crate::peers::conversation_file(&self.config, branch));
        }
        match shelved_bytes(&self.config.shelf_of(path)) {
            Some(bytes) if keeps_output && removal == Removal::Removed => LaneOutcome::KeptWarm(bytes),
            _ => {
                self.clear_shelf(path).await;
                LaneOutcome::Remove(removal)
            }
        }
    }

    /// Makes a lane as for a task, and removes it as if that had landed.
    pub(super) async fn warm_up(&self, path: &Path) -> Option<u64> {
        self.discard_unfinished_warming(path).await.ok()?;
        if path.exists() {
            return None;
        }
        let branch = &self.config.warming_branch(path);
        let site = Site { path, branch, target: &Target::Destination, peer: None };
        self.make_lane(site, true, None).await.ok()?;
        match self.remove_lane(site, false, &[], true).await {
            LaneOutcome::KeptWarm(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub(super) async fn give_up_warm_lanes(&self, paths: &[PathBuf]) {
        for path in paths {
            self.clear_shelf(path).await;
            if let Err(error) = self.discard_unfinished_warming(path).await {
                tracing::warn!(%error, "a lane that was prepared ahead cannot be removed");
            }
        }
    }

    /// No one has worked in a lane that is on its warming branch.
    async fn discard_unfinished_warming(&self, path: &Path) -> Result<()> {
        let branch = self.config.warming_branch(path);
        if self.git.find_tip(&branch).await?.is_none() {
            return Ok(());
        }
        if self.git.checkout_of(&branch).await?.as_deref() == Some(path) {
            self.repo.queue(self.git.discard_worktree(path)).await?;
        }
        if !path.exists() {
            self.remove(CheckoutToRemove::lane(path.into(), branch, Target::Destination, false, &[])).await;
        }
        Ok(())
    }

    async fn clear_shelf(&self, lane: &Path) {
        // Most of the time there is none.
        let _ = remove_tree(self.config.shelf_of(lane)).await;
    }
}
