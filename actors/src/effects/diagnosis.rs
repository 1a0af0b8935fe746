//! Finds out whose fault a red command is: the work's, the destination's, the environment's or this machine's. It runs
//! the trials that the core's `blame` module asks for, and that module draws the conclusion.

use std::path::Path;

use nightcrew_core::{
    blame::{Failure, Revision, Trials, cause_of},
    state::{Blame, Cause, LANDING_TRAILER},
};
use nightcrew_workers::{
    checkout::{Suspicion, Usage},
    command_verdict::Symptom,
    git::{GitError, Result},
};

use super::{commands::GateResult, runner::EffectRunner};
use crate::blocking::off_thread;

/// With less room than this, in MiB, a command that complains of a full disk is believed.
const FULL_DISK: u64 = 256;

/// A red result, and the commits that were tested.
pub(super) struct Case<'a> {
    pub red: &'a GateResult,
    pub failure: Failure<'a>,
    /// Where it was red, and the commit that is checked out there.
    pub folder: &'a Path,
    pub head: &'a str,
    /// The newest commit of the destination that `head` holds.
    pub destination: &'a str,
    pub baseline: Option<&'a str>,
}

/// Runs trials of a command on other commits than the red one.
struct Comparison<'a> {
    runner: &'a EffectRunner,
    case: &'a Case<'a>,
    folder: &'a Path,
    /// The destination's commits since the baseline that no Team has landed: newest first, each as its id and its
    /// subject.
    outside: Vec<String>,
    /// The result of the last trial on the destination, if it was red.
    on_the_destination: Option<GateResult>,
    error: Option<GitError>,
}

impl Comparison<'_> {
    async fn run(&mut self, revision: Revision, command: Option<&str>) -> Result<bool> {
        let (runner, case) = (self.runner, self.case);
        let commit = match revision {
            Revision::Destination => case.destination,
            Revision::Baseline => case.baseline.unwrap_or(case.destination),
            Revision::WithoutOutsideCommits => case.head,
        };
        runner.repo.queue(runner.git.reset_stage(self.folder, commit)).await?;
        runner.checkout(self.folder).remove_output(&runner.git).await?;
        let ids: Vec<String> = self.outside.iter().filter_map(|line| line.split(' ').next()).map(Into::into).collect();
        if revision == Revision::WithoutOutsideCommits && !runner.git.revert_in(self.folder, &ids).await? {
            return Ok(false);
        }
        let red = match (runner.make_ready(self.folder, Usage::Scratch).await?, command) {
            (None, Some(command)) => {
                Some(runner.scratch_gate(self.folder, "test", command).await?).filter(|run| !run.check.ok)
            }
            (failed, _) => failed,
        };
        let passes = red.is_none();
        if revision == Revision::Destination {
            self.on_the_destination = red;
        }
        Ok(passes)
    }
}

impl Trials for Comparison<'_> {
    fn has_outside_commits(&self) -> bool {
        !self.outside.is_empty()
    }

    async fn passes(&mut self, revision: Revision, command: Option<&str>) -> bool {
        self.run(revision, command).await.map_err(|error| self.error = Some(error)).unwrap_or(false)
    }
}

impl EffectRunner {
    pub(super) async fn blame(&self, cause: Cause, reason: String) -> Blame {
        Blame { cause, reason, is_git: false, tip: self.git.tip(&self.config.place.destination).await.ok() }
    }

    /// Blames a failure that the work cannot have caused on this machine, or else on the environment.
    pub(super) async fn blame_surroundings(&self, red: &GateResult) -> Blame {
        self.blame(
            if self.is_the_machines_fault(red) { Cause::Host } else { Cause::Environment },
            red.check.note.clone(),
        )
        .await
    }

    pub(super) fn is_the_machines_fault(&self, red: &GateResult) -> bool {
        match red.symptom {
            Some(Symptom::NotRun) => true,
            Some(Symptom::DiskFull) => self.home.free_mebibytes().unwrap_or(0) < FULL_DISK,
            _ => false,
        }
    }

    /// A missing program or module is the work's fault if the lane has changed what `setup` installs.
    async fn has_removed_a_dependency(&self, case: &Case<'_>) -> Result<bool> {
        let setup = self.setup();
        if setup.command.is_none() || !matches!(case.red.symptom, Some(Symptom::NoProgram(_) | Symptom::NoModule(_))) {
            return Ok(false);
        }
        let inputs = self.checkout(case.folder).inputs_of(&setup);
        Ok(!self.git.files_changed(case.destination, case.head, &inputs).await?.is_empty())
    }

    /// Looks for something that the checkout lacks. That searches folders and may run git, both of which block.
    async fn suspect_environment(&self, case: &Case<'_>) -> Option<Suspicion> {
        let (checkout, check, symptom) = (self.checkout(case.folder), case.red.check.clone(), case.red.symptom.clone());
        let subfolder = self.config.place.subfolder.clone();
        off_thread(move || checkout.suspect(&check.item, &check.note, symptom.as_ref(), subfolder.as_deref())).await
    }

    /// Returns `None` if the work is at fault. The trials run in the stage if that was red, and else in the comparison
    /// checkout.
    pub(super) async fn diagnose(&self, case: Case<'_>) -> Result<Option<Blame>> {
        let check = &case.red.check;
        let evidence = format!("{}: {}\n{}", check.gate, check.item, check.note);
        if self.is_cancelled() {
            return Ok(None);
        }
        if self.is_the_machines_fault(case.red) {
            return Ok(Some(self.blame(Cause::Host, format!("a command could not run to its end.\n{evidence}")).await));
        }
        let suspicion = match self.elsewhere(case.folder).await {
            Some(lane) => {
                let fault = self
                    .fault_of_peer(lane, &check.item, |other| is_alike(other, &case.red.symptom), case.destination)
                    .await?;
                fault.map(|fault| Suspicion { fault, is_certain: true })
            }
            None => self.suspect_environment(&case).await,
        };
        let is_ruled_out = case.failure == Failure::Preparation
            || (suspicion.is_some() && self.has_removed_a_dependency(&case).await?);
        let suspicion = suspicion.filter(|_| !is_ruled_out);
        if let Some(Suspicion { fault, is_certain: true }) = &suspicion {
            return Ok(Some(self.blame(Cause::Environment, format!("{fault}\n{evidence}")).await));
        }
        let outside = match case.baseline {
            Some(baseline) => self.git.commits_without(LANDING_TRAILER, baseline, case.destination).await?,
            None => Vec::new(),
        };
        let (stage, own) = (self.config.stage(), self.config.comparison());
        let folder = if case.folder == stage { &stage } else { &own };
        let uses_comparison =
            *folder == own && (suspicion.is_some() || !outside.is_empty() || !matches!(case.failure, Failure::Own(_)));
        let _lock = if uses_comparison {
            Some(self.unless_cancelled(async { Ok(self.locks.comparison.lock().await) }).await?)
        } else {
            None
        };
        let mut comparison =
            Comparison { runner: self, case: &case, folder, outside, on_the_destination: None, error: None };
        let is_confirmed = suspicion.is_some()
            && !comparison.passes(Revision::Destination, Some(&check.item)).await
            && comparison.on_the_destination.as_ref().is_some_and(|alone| is_alike(&alone.symptom, &case.red.symptom));
        let cause = match is_confirmed {
            true => Cause::Environment,
            false => cause_of(case.failure, self.config.settings.check.as_deref(), &mut comparison).await,
        };
        if uses_comparison {
            self.repo.queue(self.git.discard_worktree(&own)).await?;
        }
        let reason = match (cause, comparison.error) {
            (_, Some(error)) => {
                let reason = format!("the cause of a red command could not be found: {error}\n{evidence}");
                return Ok(Some(self.blame(Cause::Host, reason).await));
            }
            (Cause::Work, _) => return Ok(None),
            (Cause::Destination, _) => destination_is_red(&case, comparison.on_the_destination, &comparison.outside),
            _ => suspicion.map_or(check.note.clone(), |suspicion| format!("{}\n{evidence}", suspicion.fault)),
        };
        Ok(Some(self.blame(cause, reason).await))
    }
}

/// Missing files are compared by name, because their paths differ between checkouts.
fn is_alike(one: &Option<Symptom>, other: &Option<Symptom>) -> bool {
    match (one, other) {
        (Some(Symptom::NoFile(one)), Some(Symptom::NoFile(other))) => {
            Path::new(one).file_name() == Path::new(other).file_name()
        }
        _ => one == other,
    }
}

fn destination_is_red(case: &Case<'_>, alone: Option<GateResult>, outside: &[String]) -> String {
    let check = &case.red.check;
    let mut reason =
        format!("{} is red on {:.10} too, without the task's work: {}", check.gate, case.destination, check.item);
    if !outside.is_empty() {
        reason += &format!("\nCommits from outside the Team: {}", outside[..outside.len().min(10)].join("; "));
    }
    // A task's own test may not exist on the destination, so its failure there says little.
    let shown =
        alone.filter(|_| matches!(case.failure, Failure::Shared(_))).map_or(check.note.clone(), |red| red.check.note);
    format!("{reason}\n{shown}")
}
