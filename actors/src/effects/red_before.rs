//! Runs a task's test on the code as it was before the task, with the task's test files in place.

use nightcrew_core::{input::Before, state::Proof};
use nightcrew_workers::{command_verdict::Tally, git::Result};

use super::evidence_trials::{Expecting, Work};

impl Work<'_> {
    /// `now` is what the test ran with the work in place.
    pub async fn try_on_old_code(&self, proof: Proof, now: Option<Tally>) -> Result<Before> {
        let (git, changes, test) = (&self.runner.git, self.changes, &self.order.test);
        // A refactoring that renames something has to rewrite its tests, and their new versions cannot pass before.
        let (left, expecting) = match proof {
            Proof::Change => (&[][..], Expecting::AFailure),
            Proof::Refactor => (self.declared, Expecting::APass),
        };
        let tree = changes.new_tests_on_old_code(git, left).await?;
        // If only tests have changed, this is the tree on which the test has just passed.
        if tree == git.tree_of(&changes.head).await? {
            return Ok(Before::Passes);
        }
        let trial = self.on_tree(&tree, &changes.base, test, expecting).await?;
        let [before, now] = [trial.tally, now].map(|tally| tally.unwrap_or_default().ran);
        Ok(match trial.ok {
            _ if trial.lacked_setup => Before::Unknown(trial.note),
            // Tests that the task has declared or moved are counted by the check of the old tests.
            _ if before > now && self.declared.is_empty() && changes.thinned.is_empty() => {
                Before::RanMore { before, now }
            }
            true if before < now && trial.tally.is_some() => Before::PassesWithoutTheNewTests,
            true => Before::Passes,
            false if proof == Proof::Refactor && !self.on_commit(&changes.head, test).await?.ok => {
                Before::Unknown(format!("In a fresh checkout it fails with the work too: {}", trial.note))
            }
            false => Before::Fails(trial.note),
        })
    }
}
