//! Runs a task's test on the code as it was before the task, with the task's test files in place.

use nightcrew_core::{input::Before, state::Proof};
use nightcrew_workers::{
    command_verdict::Tally,
    evidence::{Trial, with_new_launchers},
    git::Result,
};

use super::evidence_trials::{Expecting, Work};

impl Work<'_> {
    /// `now` is what the test ran with the work in place.
    pub async fn try_on_old_code(&self, proof: Proof, now: Option<Tally>) -> Result<Before> {
        let (changes, now) = (self.changes, now.unwrap_or_default());
        let mut off = if now.skipped > 0 { changes.newly_switched_off(&self.runner.git).await? } else { Vec::new() };
        off.retain(|file| !self.declared.contains(file));
        if !off.is_empty() {
            return Ok(Before::SkipsItsOwn(off));
        }
        let taken = || Before::Passes(changes.tests.iter().map(|file| file.path.clone()).collect());
        let Some(trial) = self.trial_for(proof).await? else { return Ok(taken()) };
        let (before, now) = (trial.tally.unwrap_or_default().ran, now.ran);
        Ok(match trial.ok {
            _ if trial.lacked_setup => Before::Unknown(trial.note),
            // Tests that the task has declared or moved are counted by the check of the old tests.
            _ if before > now && self.declared.is_empty() && changes.thinned.is_empty() => {
                Before::RanMore { before, now }
            }
            true if before < now && trial.tally.is_some() => Before::PassesWithoutTheNewTests,
            true => taken(),
            false if proof == Proof::Refactor && !self.on_commit(&changes.head, &self.order.test).await?.ok => {
                Before::Unknown(format!("In a fresh checkout it fails with the work too: {}", trial.note))
            }
            false => Before::Fails(trial.note),
        })
    }

    /// `None` if only tests have changed, so that the test has just passed on those very files.
    async fn trial_for(&self, proof: Proof) -> Result<Option<Trial>> {
        let (git, changes, test) = (&self.runner.git, self.changes, &self.order.test);
        let mut more = with_new_launchers(git, changes, test).await?;
        if proof == Proof::Change {
            more.extend(changes.new_modules_without_code(git).await?);
        }
        let tree = changes.new_tests_on_old_code(git, &[], &more).await?;
        let expecting = if proof == Proof::Change { Expecting::AFailure } else { Expecting::APass };
        let trial = match tree == git.tree_of(&changes.head).await? {
            true => None,
            false => Some(self.on_tree(&tree, &changes.base, test, expecting).await?),
        };
        // The declared tests are the work itself where a wrong test is corrected, and cannot pass on the old code where
        // a refactoring renames something. So those two try their old versions.
        let tries_old_versions = match &trial {
            None => proof == Proof::Change,
            Some(trial) => proof == Proof::Refactor && !trial.ok,
        };
        if !tries_old_versions || self.declared.is_empty() {
            return Ok(trial);
        }
        let tree = changes.new_tests_on_old_code(git, self.declared, &more).await?;
        self.on_tree(&tree, &changes.base, test, expecting).await.map(Some)
    }
}
