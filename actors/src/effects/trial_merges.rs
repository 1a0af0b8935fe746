//! Finds out whether a lane conflicts with the destination, without changing either. This only saves a review, so if
//! git cannot tell, no conflict is reported and the landing finds out.

use nightcrew_core::input::Collision;
use nightcrew_workers::git::LaneHistory;

use super::{lanes::Site, runner::EffectRunner};

impl EffectRunner {
    /// For a commit that was checked some time ago. If the destination has been rewritten since, the landing carries
    /// the commit over, and a merge would be the wrong advice.
    pub(super) async fn try_merge(&self, site: Site<'_>, commit: &str, base: Option<&str>) -> Option<Collision> {
        let destination = &self.compared_with(site).await.ok()?;
        let history = LaneHistory { path: site.path, branch: site.branch, destination, base };
        match self.git.fork_of(&history, commit).await.ok()? {
            Some(_) => None,
            None => self.collision_of(site, commit).await,
        }
    }

    pub(super) async fn collision_of(&self, site: Site<'_>, commit: &str) -> Option<Collision> {
        if site.is_in_place() {
            return None;
        }
        let tip = self.git.find_ref(&self.compared_with(site).await.ok()?).await.ok()??;
        let files = self.git.conflicts_between(site.path, &tip, commit).await.ok()?;
        (!files.is_empty()).then_some(Collision { tip, files })
    }
}
