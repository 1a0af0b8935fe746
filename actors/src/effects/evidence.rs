//! Gathers the evidence on work whose gates are green: its test on the old code, the old tests on its code, and its
//! changes to the judges. The core decides what that means.

use nightcrew_core::{
    input::{Before, Evidence},
    paths::{Paths, tidy},
    state::{Blame, Cause, EvidenceOrder},
};
use nightcrew_workers::{
    command_verdict::Tally,
    evidence::{Judge, TestChanges, changed_judges, is_a_test_by_convention, test_scripts_of},
    git::{GitError, Result},
};

use super::{evidence_trials::Work, runner::EffectRunner};

impl EffectRunner {
    /// `tally` is what the task's test ran with the work in place. If git or the machine fails, `strict` holds the
    /// task up, and otherwise the reviewer is warned.
    pub(super) async fn evidence(
        &self,
        order: &EvidenceOrder,
        base: &str,
        head: &str,
        tally: Option<Tally>,
    ) -> Result<Evidence, Blame> {
        match self.gather(order, base, head, tally).await {
            Ok(evidence) => Ok(evidence),
            Err(GitError(error)) if self.config.settings.strict => {
                Err(self.blame(Cause::Host, format!("its evidence could not be gathered: {error}")).await)
            }
            Err(GitError(error)) => Ok(Evidence { before: Some(Before::Unknown(error)), ..Evidence::default() }),
        }
    }

    async fn gather(&self, order: &EvidenceOrder, base: &str, head: &str, tally: Option<Tally>) -> Result<Evidence> {
        let (git, settings) = (&self.git, &self.config.settings);
        let (chosen, scripts) = (settings.test_files.as_deref().map(Paths::new), test_scripts_of(&order.test));
        let is_a_test = |path: &str| match &chosen {
            Some(chosen) => chosen.holds(path),
            None => is_a_test_by_convention(path) || scripts.iter().any(|script| script == path),
        };
        let changes = TestChanges::between(git, base, head, is_a_test).await?;
        if changes.all.is_empty() {
            return Ok(Evidence::default());
        }
        let gates: Vec<String> =
            settings.check.iter().chain(&settings.release_gate).chain(settings.gates.values()).cloned().collect();
        let judges = changed_judges(git, &changes, &gates, &order.test).await?;

        let allowed = Paths::new(&order.rewrites_tests);
        let is_named =
            |judge: &Judge| judge.part.is_none() && order.named.iter().any(|entry| tidy(entry) == judge.path);
        let (meant, judges): (Vec<Judge>, Vec<Judge>) =
            judges.into_iter().partition(|judge| allowed.holds(&judge.path) || is_named(judge));
        let off = if order.rewrites_tests.is_empty() { Vec::new() } else { changes.newly_switched_off(git).await? };
        let touched =
            changes.rewritten().into_iter().chain(&changes.thinned).chain(&off).filter(|path| allowed.holds(path));
        let mut declared: Vec<String> = touched.cloned().chain(meant.into_iter().map(|judge| judge.path)).collect();
        declared.sort();
        declared.dedup();

        let work = Work { runner: self, order, changes: &changes, declared: &declared, is_a_test: &is_a_test };
        let before = match order.proof {
            Some(proof) => Some(work.try_on_old_code(proof, tally).await?),
            None => None,
        };
        let old_tests = work.try_old_tests().await?;
        let pathspecs: Vec<String> = declared.iter().map(|path| format!(":(top,literal){path}")).collect();
        let declared_changes = if declared.is_empty() {
            String::new()
        } else {
            git.reading_at_most(nightcrew_core::limits::REVIEWED_PATCH).patch(base, head, 3, &pathspecs).await?
        };
        let in_words = |Judge { path, part }| part.map_or(path.clone(), |part| format!("{path} ({part})"));
        Ok(Evidence {
            before,
            old_tests,
            judges: judges.into_iter().map(in_words).collect(),
            declared,
            declared_changes,
        })
    }
}
