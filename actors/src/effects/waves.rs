//! Lands a wave: merges its lanes in the stage, tests the result there, and fast-forwards the destination to it. The
//! release gate runs in the stage too.

use std::collections::BTreeMap;

use nightcrew_core::{
    blame::Failure,
    input::{AdvanceFailure, Merge, Released, StagedWave},
    state::{Blame, Candidate, Cause, LandingMethod, Squash},
};
use nightcrew_workers::{
    checkout::Usage,
    git::{Advance, Carried, Committed, GitError, LaneHistory, Result, StagedChange},
};

use super::{
    diagnosis::Case,
    runner::EffectRunner,
    stage_tests::{RedDestination, StagedTests},
};

impl EffectRunner {
    pub(super) async fn stage(
        &self,
        lanes: &[Candidate],
        onto: Option<&String>,
        suite: Option<&str>,
        are_suspects: bool,
    ) -> Result<StagedWave, Blame> {
        match self.merge_and_test(lanes, onto, suite, are_suspects).await {
            Ok(result) => result,
            Err(error) => {
                self.git.note_if_a_write_failed(&error.0);
                Err(self.blame_git(Cause::Environment, error).await)
            }
        }
    }

    /// The inner error is a red result whose cause is not the work.
    async fn merge_and_test(
        &self,
        lanes: &[Candidate],
        onto: Option<&String>,
        suite: Option<&str>,
        are_suspects: bool,
    ) -> Result<Result<StagedWave, Blame>> {
        let base = self.reset_stage(onto).await?;
        let reference = format!("refs/heads/{}", onto.unwrap_or(&self.config.place.destination));
        let (stage, mut head, mut merges) = (self.config.stage(), base.clone(), BTreeMap::new());
        // A `setup` that fails is diagnosed after the merges, one of which may mend it.
        if self.git.merging_runs_programs(&stage).await? {
            self.set_up(&stage, Usage::BeforeMerging).await?;
        }
        for lane in lanes {
            let merge = match self.merge(lane, &reference, &base, &head).await {
                Err(_) if lanes.len() > 1 && !self.git.has_trouble() => Merge::Refused,
                merge => merge?,
            };
            // A lane that had landed already has an earlier commit.
            if let Some(commit) = merge.commit()
                && !self.git.is_ancestor(commit, &head).await?
            {
                head.clone_from(commit);
            }
            merges.insert(lane.task.clone(), merge);
        }
        self.git.clean_stage(&stage).await?;
        let merged: Vec<&Candidate> = lanes.iter().filter(|lane| merges[&lane.task].commit().is_some()).collect();
        for lane in merged.iter().filter_map(|candidate| candidate.lane.as_ref()) {
            self.git.take_submodules_from(&lane.path, &stage).await?;
        }
        let mut known = self.locks.red_destination.lock().await;
        known.take_if(|known| !are_suspects || known.commit != base);
        let (is_alone, red_anyway) = (lanes.len() == 1, known.as_ref().map(|known| known.command.as_str()));
        let tests = StagedTests { lanes: &merged, suite, head: &head, is_alone, are_suspects, red_anyway };
        let (mut checks, red) = self.test_stage(tests).await?;
        // A red wave of several lanes is split first, so only a single lane is ever diagnosed.
        if let (Some((red, failure)), [lane]) = (&red, lanes) {
            if let Some(known) = known.as_ref().filter(|known| *failure == Failure::Shared(&known.command)) {
                return Ok(Err(known.blame.clone()));
            }
            let case = Case {
                red,
                failure: *failure,
                folder: &stage,
                head: &head,
                destination: &base,
                baseline: lane.baseline.as_deref(),
            };
            if let Some(blame) = self.diagnose(case).await? {
                if let (Cause::Destination, Failure::Shared(command)) = (blame.cause, *failure) {
                    *known = Some(RedDestination { commit: base, command: command.into(), blame: blame.clone() });
                }
                return Ok(Err(blame));
            }
            if let Some(own) = &lane.lane {
                self.cool_after_bounce(&own.path).await;
            }
        }
        checks.extend(red.map(|(red, _)| red.check));
        Ok(Ok(StagedWave { base, head, merges, checks }))
    }

    /// `base` is the tip of `destination` on which the wave is built, and `head` is the stage's commit.
    async fn merge(&self, candidate: &Candidate, destination: &str, base: &str, head: &str) -> Result<Merge> {
        if !self.has_commit_of(candidate).await? {
            return Ok(Merge::Gone);
        }
        // Git sees by itself that a commit is merged already, but not that it is squashed.
        if let Some(landing) = self.git.commit_made_from(&candidate.commit, base).await? {
            return Ok(Merge::Squashed(Squash { source: candidate.commit.clone(), landing, is_empty: false }));
        }
        let mut commit = candidate.commit.clone();
        if let Some(lane) = &candidate.lane {
            let history =
                LaneHistory { path: &lane.path, branch: &lane.branch, destination, base: lane.base.as_deref() };
            match self.git.carry_commit_over(&history, &commit, &self.scratch_for(&lane.path)).await? {
                Carried::To(carried) => commit = carried,
                Carried::Stuck { fork } => return Ok(Merge::Rewritten(fork)),
            }
        }
        if !candidate.reserved.is_empty() {
            let changed = self.git.files_changed(base, &commit, &[]).await?;
            if let Some(file) = changed.into_iter().find(|file| candidate.reserved.contains(file)) {
                return Ok(Merge::Reserved(file));
            }
        }
        self.commit_candidate(candidate, commit, head).await
    }

    async fn has_commit_of(&self, Candidate { commit, method, .. }: &Candidate) -> Result<bool> {
        match method {
            _ if !self.git.has_commit(commit).await? => Ok(false),
            LandingMethod::Revert { trailer } => self.git.has_line_in_message(commit, trailer).await,
            LandingMethod::Merge
            | LandingMethod::Squash
            | LandingMethod::Incoming
            | LandingMethod::Resolution { .. } => Ok(true),
        }
    }

    /// Makes the candidate's commit on top of `head`. `source` is its own commit, or the one that it was carried over to.
    async fn commit_candidate(&self, candidate: &Candidate, source: String, head: &str) -> Result<Merge> {
        let stage = self.config.stage();
        let set_up = async || drop(self.set_up(&stage, Usage::Scratch).await);
        let change = match &candidate.method {
            LandingMethod::Incoming if self.git.is_ancestor(head, &source).await? => {
                self.repo.queue(self.git.reset_stage(&stage, &source)).await?;
                return Ok(Merge::Made(source));
            }
            LandingMethod::Resolution { incoming } => StagedChange::Resolution { source: &source, incoming },
            LandingMethod::Merge if self.has_unsafe_messages(&source, head).await? => StagedChange::Squash(&source),
            LandingMethod::Merge | LandingMethod::Incoming => {
                let merging = self.git.merge_in_stage(&stage, &source, &candidate.message, set_up);
                return Ok(self.repo.queue(merging).await?.map_or_else(Merge::Conflicts, Merge::Made));
            }
            LandingMethod::Squash => StagedChange::Squash(&source),
            LandingMethod::Revert { .. } => StagedChange::Revert(&source),
        };
        Ok(match self.repo.queue(self.git.commit_in_stage(&stage, change, &candidate.message, set_up)).await? {
            Committed::As(landing) => Merge::Squashed(Squash { source, landing, is_empty: false }),
            Committed::Nothing => Merge::Squashed(Squash { source, landing: head.to_owned(), is_empty: true }),
            Committed::Conflicts(files) => Merge::Conflicts(files),
        })
    }

    /// Whether a Worker's commit messages would mention someone, close an issue or show a secret on a forge.
    async fn has_unsafe_messages(&self, source: &str, head: &str) -> Result<bool> {
        if self.pull_request.is_none() {
            return Ok(false);
        }
        let is_unsafe = |text: &String| {
            nightcrew_core::defused_message(&self.config.redacted(text, nightcrew_workers::secrets::redact)) != *text
        };
        Ok(self.git.messages_of(source, head).await?.iter().any(is_unsafe))
    }

    /// Resets the stage to the branch's tip, and returns that commit.
    async fn reset_stage(&self, onto: Option<&String>) -> Result<String> {
        let tip = self.git.tip(&self.ensure_branch(onto).await?).await?;
        self.repo.queue(self.git.reset_stage(&self.config.stage(), &tip)).await.map(|()| tip)
    }

    pub(super) async fn advance(&self, base: &str, head: &str, onto: Option<&String>) -> Result<(), AdvanceFailure> {
        let branch = self.ensure_branch(onto).await.map_err(|GitError(error)| AdvanceFailure::Obstructed(error))?;
        match self.repo.queue(self.git.advance(&branch, base, head)).await {
            Advance::Done => Ok(()),
            Advance::Outdated => Err(AdvanceFailure::Outdated),
            Advance::Obstructed(reason) => Err(AdvanceFailure::Obstructed(reason)),
            Advance::HalfWritten(reason) => Err(AdvanceFailure::HalfWritten(reason)),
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

    /// Git may still list a checkout whose folder is gone, if an earlier removal was cut short.
    pub(super) async fn remove_stage(&self) -> Result<()> {
        // A wave may have been cancelled while it was half written. If this fails, the next landing does it.
        let _ = self.git.take_back_landings(&self.config.place.destination).await;
        // A crash in the middle of a comparison leaves its checkout behind.
        if let Ok(_unused) = self.locks.comparison.try_lock() {
            self.repo.queue(self.git.discard_worktree(&self.config.comparison())).await?;
        }
        self.remove_proof_checkout().await?;
        self.repo.queue(self.git.discard_worktree(&self.config.stage())).await
    }
}
