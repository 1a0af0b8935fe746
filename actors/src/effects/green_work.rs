//! What follows once a lane's gates are green: its evidence, and its patch for a second reviewer.

use nightcrew_core::{input::Checked, limits, state::Blame};
use nightcrew_workers::{command_verdict::Tally, git::Result};

use super::{lane_checks::LaneCheck, lanes::Site, runner::EffectRunner};

impl EffectRunner {
    /// Work that has to change anyway gets neither, since its commit never lands.
    pub(super) async fn add_evidence(
        &self,
        site: Site<'_>,
        wanted: &LaneCheck<'_>,
        mut checked: Checked,
        tally: Option<Tally>,
    ) -> Result<Result<Checked, Blame>> {
        let lane = &checked.lane;
        if lane.ahead == 0 || !lane.dirty.is_empty() || !lane.unshared.is_empty() || lane.collision.is_some() {
            return Ok(Ok(checked));
        }
        let base = self.git.merge_base(&self.compared_with(site).await?, &lane.head).await?;
        if wanted.wants_diff {
            checked.diff = Some(self.patch_for_review(&base, &lane.head).await?);
        }
        let Some(order) = wanted.evidence else { return Ok(Ok(checked)) };
        let evidence = self.evidence(order, &base, &lane.head, tally).await;
        Ok(evidence.map(|evidence| Checked { evidence: Some(Box::new(evidence)), ..checked }))
    }

    /// The reviewer cannot open a file, so it gets as much around each change as fits. Lock files are left out.
    async fn patch_for_review(&self, base: &str, head: &str) -> Result<Result<String, String>> {
        let left_out = ["*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum"]
            .map(|name| format!(":(top,exclude,glob)**/{name}"));
        for context_lines in [60, 3] {
            let patch =
                self.git.reading_at_most(limits::REVIEWED_PATCH).patch(base, head, context_lines, &left_out).await?;
            if patch.len() <= limits::REVIEWED_PATCH {
                return Ok(Ok(if patch.is_empty() { "Only lock files have changed.".into() } else { patch }));
            }
        }
        Ok(Err(format!(
            "its patch is over {} KiB, which is more than a reviewer is given",
            limits::REVIEWED_PATCH / 1024
        )))
    }
}
