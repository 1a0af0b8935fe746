//! Lands a wave: merges its lanes in the stage, tests the result there, and fast-forwards the destination to it. The
//! release gate runs in the stage too.

use std::collections::BTreeMap;

use nightcrew_core::{
    SUITE_GATE,
    blame::Failure,
    input::{AdvanceFailure, Merge, Released, StageFailure, StagedWave},
    state::{Blame, Candidate, Check},
};
use nightcrew_workers::{
    checkout::Usage,
    git::{Advance, GitError, Result},
};

use super::{commands::GateResult, diagnosis::Case, runner::EffectRunner};

impl EffectRunner {
    pub(super) async fn stage(
        &self,
        lanes: &[Candidate],
        onto: Option<&String>,
        suite: Option<&str>,
    ) -> Result<StagedWave, StageFailure> {
        match self.merge_and_test(lanes, onto, suite).await {
            Ok(result) => result.map_err(StageFailure::HeldUp),
            Err(error) => {
                Err(self.blame_git(&error).await.map_or(StageFailure::MergeRefused(error.0), StageFailure::HeldUp))
            }
        }
    }

    /// The inner error is a red result whose cause is not the work.
    async fn merge_and_test(
        &self,
        lanes: &[Candidate],
        onto: Option<&String>,
        suite: Option<&str>,
    ) -> Result<Result<StagedWave, Blame>> {
        let base = self.reset_stage(onto).await?;
        let reference = format!("refs/heads/{}", onto.unwrap_or(&self.config.place.destination));
        let (mut head, mut merges) = (base.clone(), BTreeMap::new());
        for lane in lanes {
            let merge = match self.blame_rewrite(&lane.commit, &reference).await? {
                Some(blame) if lanes.len() == 1 => return Ok(Err(blame)),
                // A conflict gets the lane a wave of its own, in which it can be blamed.
                Some(_) => Merge::Conflicts(Vec::new()),
                None => self.merge(lane, &base).await?,
            };
            if let Merge::Made(commit) = &merge {
                head.clone_from(commit);
            }
            merges.insert(lane.task.clone(), merge);
        }
        let merged: Vec<&Candidate> =
            lanes.iter().filter(|lane| matches!(merges[&lane.task], Merge::Made(_))).collect();
        let (mut checks, red) = self.test_stage(&merged, suite).await?;
        // A red wave of several lanes is split first, so only a single lane is ever diagnosed.
        if let (Some((red, failure)), [lane]) = (&red, lanes) {
            let stage = self.config.stage();
            let case = Case {
                red,
                failure: *failure,
                folder: &stage,
                head: &head,
                destination: &base,
                baseline: lane.baseline.as_deref(),
            };
            if let Some(blame) = self.diagnose(case).await? {
                return Ok(Err(blame));
            }
        }
        checks.extend(red.map(|(red, _)| red.check));
        Ok(Ok(StagedWave { base, head, merges, checks }))
    }

    async fn merge(&self, lane: &Candidate, base: &str) -> Result<Merge> {
        if !lane.reserved.is_empty() {
            let changed = self.git.files_changed(base, &lane.commit, &[]).await?;
            if let Some(file) = changed.into_iter().find(|file| lane.reserved.contains(file)) {
                return Ok(Merge::Reserved(file));
            }
        }
        let (commit, message) = (lane.commit.clone(), lane.message.clone());
        let merge = self.in_queue(async move |git, config| git.merge(&config.stage(), &commit, &message).await).await?;
        Ok(merge.map_or_else(Merge::Conflicts, Merge::Made))
    }

    /// Runs the suite, and then each of the lanes' tests once. Returns the green checks, and the red one that it
    /// stopped at.
    async fn test_stage<'a>(
        &self,
        lanes: &[&'a Candidate],
        suite: Option<&'a str>,
    ) -> Result<(Vec<Check>, Option<(GateResult, Failure<'a>)>)> {
        let (stage, mut green) = (self.config.stage(), Vec::<Check>::new());
        if lanes.is_empty() {
            return Ok((green, None));
        }
        // The suite has to pass on what is committed, with no help from an earlier wave or from the tasks' tests.
        if suite.is_some() {
            self.checkout(&stage).remove_output(&self.git).await?;
        }
        if let Some(failed) = self.make_ready(&stage, Usage::Scratch).await? {
            return Ok((green, Some((failed, Failure::Preparation))));
        }

        let tests = lanes.iter().flat_map(|lane| {
            lane.tests.iter().enumerate().map(|(index, test)| ("test", test.as_str(), index < lane.own_tests))
        });
        for (gate, command, is_own) in suite.map(|command| (SUITE_GATE, command, false)).into_iter().chain(tests) {
            if green.iter().any(|check| check.item == command) {
                continue;
            }
            let result = match suite {
                Some(_) => self.scratch_gate(&stage, gate, command).await?,
                None => self.gate(&stage, gate, command).await,
            };
            if !result.check.ok {
                let failure = if is_own { Failure::Own(command) } else { Failure::Shared(command) };
                return Ok((green, Some((result, failure))));
            }
            green.push(result.check);
        }
        Ok((green, None))
    }

    /// Resets the stage to the branch's tip, and returns that commit.
    async fn reset_stage(&self, onto: Option<&String>) -> Result<String> {
        let branch = self.ensure_branch(onto).await?;
        self.in_queue(async move |git, config| {
            let tip = git.tip(&branch).await?;
            git.reset_stage(&config.stage(), &tip).await.map(|()| tip)
        })
        .await
    }

    pub(super) async fn advance(&self, base: &str, head: &str, onto: Option<&String>) -> Result<(), AdvanceFailure> {
        let obstructed = |GitError(error)| AdvanceFailure::Obstructed(error);
        let (base, head, branch) =
            (base.to_owned(), head.to_owned(), self.ensure_branch(onto).await.map_err(obstructed)?);
        match self.in_queue(async move |git, _| git.advance(&branch, &base, &head).await).await.map_err(obstructed)? {
            Advance::Done => Ok(()),
            Advance::Moved => Err(AdvanceFailure::DestinationMoved),
        }
    }

    pub(super) async fn release_gate(&self, command: &str) -> Result<Released> {
        let (commit, stage) = (self.reset_stage(None).await?, self.config.stage());
        let check = match self.make_ready(&stage, Usage::Scratch).await? {
            Some(failed) => failed.check,
            None => self.gate_once(&stage, "release", command).await.check,
        };
        Ok(Released { commit, check })
    }

    pub(super) async fn remove_stage(&self) -> Result<()> {
        // A crash in the middle of a comparison leaves its checkout behind.
        if let Ok(_unused) = self.locks.comparison.try_lock()
            && self.config.comparison().exists()
        {
            self.in_queue(async |git, config| git.discard_worktree(&config.comparison()).await).await?;
        }
        self.in_queue(async |git, config| git.discard_worktree(&config.stage()).await).await
    }
}
