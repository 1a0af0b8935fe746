//! Gathers the evidence on whose fault a red command is. The core's `blame` weighs it.

use std::path::Path;

use nightcrew_core::{
    blame::{Failure, Revision, Trials, cause_of},
    effect::LANDING_TRAILER,
    state::{Blame, Cause},
};
use nightcrew_workers::{
    checkout::{Suspicion, Usage},
    gates::Symptom,
    git::{GitError, Result},
};

use super::{Workshop, commands::GateResult};

/// With less room than this, in MiB, a command that complains of a full disk is believed.
const FULL_DISK: u64 = 256;

/// A red result, and the commits that it is made of.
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

struct Comparison<'a> {
    workshop: &'a Workshop,
    case: &'a Case<'a>,
    folder: &'a Path,
    /// Newest first, each as its id and its subject.
    outside: Vec<String>,
    /// What the last trial of the destination ran into, if it was red.
    on_the_destination: Option<GateResult>,
    error: Option<GitError>,
}

impl Comparison<'_> {
    async fn run(&mut self, revision: Revision, command: Option<&str>) -> Result<bool> {
        let (workshop, case) = (self.workshop, self.case);
        let commit = match revision {
            Revision::Destination => case.destination,
            Revision::Baseline => case.baseline.unwrap_or(case.destination),
            Revision::WithoutOutsideCommits => case.head,
        };
        let (folder, commit) = (self.folder.to_owned(), commit.to_owned());
        workshop.in_turn(async move |git, _| git.reset_stage(&folder, &commit).await).await?;
        workshop.checkout(self.folder).remove_output(&workshop.git).await?;
        let ids: Vec<String> = self.outside.iter().filter_map(|line| line.split(' ').next()).map(Into::into).collect();
        if revision == Revision::WithoutOutsideCommits && !workshop.git.revert_in(self.folder, &ids).await? {
            return Ok(false);
        }
        let red = match (workshop.make_ready(self.folder, Usage::Scratch).await?, command) {
            (None, Some(command)) => {
                Some(workshop.scratch_gate(self.folder, "test", command).await?).filter(|run| !run.check.ok)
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

impl Workshop {
    pub(super) async fn blame(&self, cause: Cause, reason: String) -> Blame {
        Blame { cause, reason, is_rewrite: false, tip: self.git.tip(&self.charter.place.destination).await.ok() }
    }

    /// For a failure that is no work's, wherever it shows: the host's, or else the environment's.
    pub(super) async fn blame_surroundings(&self, red: &GateResult) -> Blame {
        self.blame(if self.is_the_hosts(red) { Cause::Host } else { Cause::Environment }, red.check.note.clone()).await
    }

    /// If the owner has taken commits off the branch that `commit` still holds. Landing it would bring them back.
    pub(super) async fn blame_rewrite(&self, commit: &str, reference: &str) -> Result<Option<Blame>> {
        let dropped = self.git.dropped_from(reference, commit).await?;
        if dropped.is_empty() {
            return Ok(None);
        }
        let reason =
            format!("the lane holds commits that were taken off it: {}", dropped[..dropped.len().min(10)].join("; "));
        Ok(Some(Blame { is_rewrite: true, ..self.blame(Cause::Destination, reason).await }))
    }

    /// Git has failed in a lane. That is the Worker's doing, unless the machine is in no state to run it.
    pub(super) async fn blame_git(&self, error: &GitError) -> Option<Blame> {
        let is_full =
            error.0.contains("No space left on device") && self.home.free_mebibytes().unwrap_or(0) < FULL_DISK;
        if is_full || !self.git.is_installed() { Some(self.blame(Cause::Host, error.0.clone()).await) } else { None }
    }

    fn is_the_hosts(&self, red: &GateResult) -> bool {
        match red.symptom {
            Some(Symptom::NotRun) => true,
            Some(Symptom::DiskFull) => self.home.free_mebibytes().unwrap_or(0) < FULL_DISK,
            _ => false,
        }
    }

    /// A lane that has changed what `setup` installs answers for a program that is missing afterwards.
    async fn has_removed_a_dependency(&self, case: &Case<'_>) -> Result<bool> {
        let setup = self.setup();
        if setup.command.is_none() || !matches!(case.red.symptom, Some(Symptom::NoProgram(_) | Symptom::NoModule(_))) {
            return Ok(false);
        }
        let inputs = self.checkout(case.folder).inputs_of(&setup);
        Ok(!self.git.files_changed(case.destination, case.head, &inputs).await?.is_empty())
    }

    /// `None` if the work is at fault. The stage is used for the trials if it is what was red.
    pub(super) async fn diagnose(&self, case: Case<'_>) -> Result<Option<Blame>> {
        let (check, subfolder) = (&case.red.check, self.charter.place.subfolder.as_deref());
        let evidence = format!("{}: {}\n{}", check.gate, check.item, check.note);
        if self.is_cancelled() {
            return Ok(None);
        }
        if self.is_the_hosts(case.red) {
            return Ok(Some(self.blame(Cause::Host, format!("a command could not run to its end.\n{evidence}")).await));
        }
        let suspicion =
            self.checkout(case.folder).suspect(&check.item, &check.note, case.red.symptom.as_ref(), subfolder);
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
        let (stage, own) = (self.charter.stage(), self.charter.comparison());
        let folder = if case.folder == stage { &stage } else { &own };
        let is_needed =
            *folder == own && (suspicion.is_some() || !outside.is_empty() || !matches!(case.failure, Failure::Own(_)));
        let _lock = if is_needed {
            Some(self.unless_cancelled(async { Ok(self.locks.comparison.lock().await) }).await?)
        } else {
            None
        };
        let mut comparison =
            Comparison { workshop: self, case: &case, folder, outside, on_the_destination: None, error: None };
        let is_confirmed = suspicion.is_some()
            && !comparison.passes(Revision::Destination, Some(&check.item)).await
            && comparison.on_the_destination.as_ref().is_some_and(|alone| is_alike(&alone.symptom, &case.red.symptom));
        let cause = match is_confirmed {
            true => Cause::Environment,
            false => cause_of(case.failure, self.charter.settings.check.as_deref(), &mut comparison).await,
        };
        if is_needed {
            self.in_turn(async |git, charter| git.discard_worktree(&charter.comparison()).await).await?;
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

/// A missing file has another path in each checkout.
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
