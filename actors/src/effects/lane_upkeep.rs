//! What the host puts right in a lane before it reads the lane or hands it to a Worker.

use std::path::{Path, PathBuf};

use nightcrew_workers::git::{Carried, LaneHistory, Result};

use super::{lanes::Site, runner::EffectRunner};

impl EffectRunner {
    /// Undoes what a killed command has left in the lane, and what its Worker has done to the owner's stash.
    pub(super) async fn tidy_lane(&self, site: Site<'_>) -> Result<()> {
        // Canonical's locks and stash may be in the owner's own use.
        if site.is_in_place() || !site.path.join(".git").is_file() {
            return self.git.end_host_command(site.path).await;
        }
        self.git.clear_dead_locks(site.path, Some(site.branch)).await?;
        self.git.end_host_command(site.path).await?;
        self.git.guard_stash(site.path, site.branch).await
    }

    /// Carries the lane over to its destination, if that was rewritten. If that cannot be done, returns the commit after
    /// which the lane's own begin.
    pub(super) async fn follow_rewrite(&self, site: Site<'_>, base: Option<&str>) -> Result<Option<String>> {
        if site.is_in_place() {
            return Ok(None);
        }
        let destination = &self.compared_with(site).await?;
        let lane = LaneHistory { path: site.path, branch: site.branch, destination, base };
        Ok(match self.git.carry_lane_over(&lane, &self.scratch_for(site.path)).await? {
            Carried::To(_) => None,
            Carried::Stuck { fork } => Some(fork),
        })
    }

    /// A path for a temporary checkout, which only work on this lane uses.
    pub(super) fn scratch_for(&self, lane: &Path) -> PathBuf {
        self.config.folder.join(format!("carrying-{}", lane.file_name().unwrap_or_default().display()))
    }
}
