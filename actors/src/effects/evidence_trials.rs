//! Runs a command on a tree, in the Team's checkout for evidence. That stays until the plan ends, so that builds in it
//! stay warm, and so do the results.

use nightcrew_core::state::EvidenceOrder;
use nightcrew_workers::{
    checkout::Usage,
    evidence::{KeptResults, TestChanges, Trial},
    git::{GitError, Result},
};

use super::runner::EffectRunner;
use crate::blocking::remove_tree;

/// The work on which evidence is gathered.
pub(super) struct Work<'a> {
    pub runner: &'a EffectRunner,
    pub order: &'a EvidenceOrder,
    pub changes: &'a TestChanges,
    /// The changed tests and judges that the task names.
    pub declared: &'a [String],
    pub is_a_test: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Expecting {
    /// A failure is believed only if it happens again, as with a gate.
    APass,
    AFailure,
}

impl Work<'_> {
    pub async fn on_commit(&self, commit: &str, command: &str) -> Result<Trial> {
        self.on_tree(&self.runner.git.tree_of(commit).await?, commit, command, Expecting::APass).await
    }

    /// `parent` gives the checkout its history, which a build may read.
    pub async fn on_tree(&self, tree: &str, parent: &str, command: &str, expecting: Expecting) -> Result<Trial> {
        let runner = self.runner;
        let (folder, settings) = (runner.config.proof_checkout(), &runner.config.settings);
        let inputs = [tree, command, settings.setup.as_deref().unwrap_or_default(), &settings.path.join(":")];
        if let Some(trial) = runner.trial_there(&inputs, (tree, parent), command, expecting).await? {
            return Ok(trial);
        }
        let _turn = runner.unless_cancelled(async { Ok(runner.locks.proof.lock().await) }).await?;
        if let Some(trial) = runner.kept_results().find(&inputs) {
            return Ok(trial);
        }
        let commit = runner.git.commit_of(tree, parent).await?;
        runner.repo.queue(runner.git.reset_stage(&folder, &commit)).await?;
        runner.checkout(&folder).remove_output(&runner.git).await?;
        let (result, lacked_setup) = match runner.make_ready(&folder, Usage::Scratch).await? {
            Some(failed) => (failed, true),
            None if expecting == Expecting::AFailure => (runner.gate_once(&folder, "test", command).await, false),
            None => (runner.scratch_gate(&folder, "test", command).await?, false),
        };
        if runner.is_cancelled() || runner.git.has_trouble() || runner.is_the_machines_fault(&result) {
            return Err(GitError(result.check.note));
        }
        let (tally, selected_no_test) = (result.tally, result.selected_no_test);
        let trial = Trial { ok: result.check.ok, note: result.check.note, tally, selected_no_test, lacked_setup };
        // `setup` may have failed for a reason that passes, such as a registry that is down.
        if !lacked_setup {
            runner.kept_results().keep(&inputs, &trial)?;
        }
        Ok(trial)
    }
}

impl EffectRunner {
    pub(super) fn kept_results(&self) -> KeptResults {
        KeptResults(self.config.folder.join("proof-results"))
    }

    pub(super) async fn remove_proof_checkout(&self) -> Result<()> {
        let (_turn, folder) = (self.locks.proof.lock().await, self.config.proof_checkout());
        // There are none if no trial has ended.
        let _ = remove_tree(self.kept_results().0).await;
        self.repo.queue(self.git.discard_worktree(&folder)).await
    }
}
