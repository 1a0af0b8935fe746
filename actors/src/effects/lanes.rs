//! The effects on one lane, or on canonical for a task that is worked on there.

use std::path::Path;

use nightcrew_core::{
    effect::{Effect, LANDING_TRAILER, LaneAction, LaneFacts, Outcome, Prepared, Target},
    paths::Boundary,
    state::{Charter, Check, Traces},
};
use nightcrew_workers::{
    git::{Branch, Changes, Crossing, Doomed, Git, GitError, LaneState, Removal, Rescue, Result},
    map::Map,
};

use super::{
    Workshop, context,
    remote::{Copy, spot_of_lane},
};

/// Where a task is worked on.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub path: &'a Path,
    pub branch: &'a str,
    pub target: &'a Target,
    /// The peer that has a copy.
    pub peer: Option<&'a str>,
}

impl Site<'_> {
    fn is_in_place(&self) -> bool {
        matches!(self.target, Target::InPlace { .. })
    }
}

/// The branch that a lane's work goes to.
async fn destination(git: &Git, charter: &Charter, target: &Target) -> Result<String> {
    Ok(match target {
        Target::Branch(branch) if git.find_tip(branch).await?.is_some() => branch.clone(),
        _ => charter.place.destination.clone(),
    })
}

impl Workshop {
    /// Where the lane has a copy, that is brought home first, and afterwards given what has changed here. A link may be
    /// down for days, so this gives up as soon as it is no longer wanted.
    pub(super) async fn in_lane(&self, site: Site<'_>, action: &LaneAction) -> Result<Outcome> {
        let Some(peer) = site.peer.filter(|_| !matches!(action, LaneAction::Check { .. })) else {
            return self.at_home(site, action).await;
        };
        let copy = Copy {
            links: &self.links,
            git: &self.git,
            charter: &self.charter,
            peer,
            spot: spot_of_lane(&self.charter, site.branch),
        };
        if let LaneAction::Recall { .. } = action {
            return copy.recall(site.path).await.map(|()| Outcome::Done);
        }
        let state = if site.path.exists() { self.unless_cancelled(copy.pull(site.path)).await? } else { None };
        let mut outcome = self.at_home(site, action).await?;
        if matches!(outcome, Outcome::LaneReady(_) | Outcome::Confined { .. }) {
            let (destination, is_unused) = (
                destination(&self.git, &self.charter, site.target).await?,
                matches!(action, LaneAction::Prepare { set_up: true, .. }),
            );
            self.unless_cancelled(copy.push(site.path, &destination, state, is_unused)).await?;
        }
        if let Outcome::Confined { replaced, .. } = &mut outcome {
            *replaced = copy.take_replaced().await?;
        }
        Ok(outcome)
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut cancelled = self.cancelled.clone();
        tokio::select! { done = work => done, Ok(_) = cancelled.wait_for(|cancelled| *cancelled) => Err(GitError("it was cancelled".into())) }
    }

    async fn at_home(&self, site: Site<'_>, action: &LaneAction) -> Result<Outcome> {
        match action {
            LaneAction::Prepare { set_up, skills, attach, unless, afresh } => {
                let (base, after_setup) = match site.is_in_place() {
                    true => (self.enter_canonical(site, *set_up).await?, None),
                    false => self.make_lane(site, *set_up, afresh.clone()).await?,
                };
                if let Some(command) = unless
                    && self.gate(site.path, "unless", command).await.ok
                {
                    return Ok(Outcome::Needless);
                }
                let skills = context::skills(&self.charter, site.path, skills)?;
                let files = match attach {
                    Some((edit, read)) => context::attachments(&self.git, site.branch, (edit, read), &skills).await?,
                    None => Vec::new(),
                };
                Ok(Outcome::LaneReady(Prepared { base, skills, files, after_setup, canonical: self.traces().await }))
            }
            LaneAction::Confine { edit, read, after_setup, recovery } => {
                self.confine(site, &Boundary::new(edit, read), after_setup.as_deref(), recovery).await
            }
            LaneAction::Check { base, files, commands, edits, commit_all, contracts } => {
                if let Some((edits, message)) = edits {
                    let files: Vec<_> = edits.iter().map(|edit| (edit.path.as_str(), edit.text.as_deref())).collect();
                    self.git.commit_files(site.path, &files, message).await?;
                }
                if let Some(message) = commit_all {
                    self.git.commit_all(site.path, message).await?;
                }
                let lane = self.lane_facts(site, base.as_deref(), files).await?;
                let mut commands = self.run_gates(site, &lane, commands).await?;
                commands.extend(contracts.iter().map(|folder| check_contracts(site.path, folder)));
                Ok(Outcome::Checked { lane, commands })
            }
            LaneAction::Inspect { .. } => self.lane_facts(site, None, &[]).await.map(Outcome::Inspected),
            LaneAction::Recall { .. } => Ok(Outcome::Done),
            LaneAction::Remove { .. } => unreachable!("a removal goes by the whole effect"),
        }
    }

    /// Returns its base, and its tree if setup has left that changed.
    async fn make_lane(
        &self,
        site: Site<'_>,
        is_unused: bool,
        afresh: Option<String>,
    ) -> Result<(String, Option<String>)> {
        let (lane, name) = (site.path.to_owned(), site.branch.to_owned());
        let onto =
            self.ensure_branch(if let Target::Branch(branch) = site.target { Some(branch) } else { None }).await?;
        let make = self.in_turn(async move |git, _| -> Result<(String, bool)> {
            let tip = git.tip(&onto).await?;
            let is_new = git.ensure_checkout(&lane, &name, &tip).await?;
            match afresh {
                Some(reference) => git.start_over(&lane, &tip, &reference).await?,
                // Whatever mended a failed setup is probably a commit on the destination.
                None if is_unused && !is_new => git.refresh_lane(&lane, &tip).await?,
                None => {}
            }
            Ok((tip, is_new))
        });
        let (base, is_new) = make.await?;
        if !is_new && !is_unused {
            return Ok((base, None));
        }
        self.git.copy_included(site.path).await?;
        if let Some(failed) = self.set_up(site.path).await {
            return Err(GitError(format!("the setup command ({}) failed: {}", failed.item, failed.note)));
        }
        Ok((
            base,
            if self.charter.settings.setup.is_some() { self.git.uncommitted_tree(site.path).await? } else { None },
        ))
    }

    /// A Worker cannot tell the owner's uncommitted work from its own, so there must be none when it first comes.
    async fn enter_canonical(&self, Site { path, branch, .. }: Site<'_>, is_first: bool) -> Result<String> {
        if self.git.checkout_of(branch).await?.as_deref() != Some(path) {
            return Err(GitError(format!("{} is not on the branch {branch}", path.display())));
        }
        match self.git.lane_state(path, "HEAD").await? {
            LaneState { dirty, .. } if is_first && !dirty.is_empty() => Err(GitError(format!(
                "it has uncommitted work, which a Worker could harm: {}",
                dirty[..dirty.len().min(10)].join(", ")
            ))),
            LaneState { head, .. } => Ok(head),
        }
    }

    /// They only add a note to a check, so a canonical that cannot be read holds no lane up.
    async fn traces(&self) -> Traces {
        self.git.traces(&self.charter.canonical(), &self.charter.place.git_folder).await.unwrap_or_default()
    }

    async fn against(&self, site: Site<'_>) -> Result<String> {
        Ok(match site.target {
            Target::InPlace { base: Some(base) } => base.clone(),
            target => format!("refs/heads/{}", destination(&self.git, &self.charter, target).await?),
        })
    }

    async fn confine(
        &self,
        site: Site<'_>,
        boundary: &Boundary,
        excused: Option<&str>,
        reference: &str,
    ) -> Result<Outcome> {
        let folder = self.charter.folder.join("recovered").join(reference.rsplit('/').next().unwrap_or_default());
        let rescue = Rescue { reference, folder: &folder, git_folder: &self.charter.place.git_folder };
        let (against, rescue) = (self.against(site).await?, (!site.is_in_place()).then_some(&rescue));
        let Crossing { paths, set_aside } =
            self.git.confine(site.path, &against, |path| boundary.allows(path), excused, rescue).await?;
        Ok(Outcome::Confined { paths, set_aside, replaced: None })
    }

    async fn run_gates(&self, site: Site<'_>, lane: &LaneFacts, gates: &[(String, String)]) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for (gate, command) in gates {
            checks.push(self.gate(site.path, gate, command).await);
        }
        if self.git.lane_state(site.path, "HEAD").await?.head != lane.head {
            return Err(GitError("the lane got a new commit while its gates ran, so they prove nothing".into()));
        }
        if site.is_in_place() && self.git.tip(site.branch).await? != lane.head {
            return Err(GitError(format!("canonical is no longer on the branch {}", site.branch)));
        }
        Ok(checks)
    }

    async fn lane_facts(&self, site: Site<'_>, base: Option<&str>, files: &[String]) -> Result<LaneFacts> {
        let (git, against) = (&self.git, self.against(site).await?);
        let LaneState { head, ahead, dirty } = git.lane_state(site.path, &against).await?;
        let (leaked, missing) = (git.leaked_by(&head, &against).await?, git.missing_from(&head, files).await?);
        let strays = match base {
            Some(base) => git.commits_without(LANDING_TRAILER, base, &against).await?,
            None => Vec::new(),
        };
        let Changes { changes_files, unshared } = git.changes_of(site.path, &head, &against).await?;
        let (published, canonical) = (git.published(&head, site.branch, &against).await?, self.traces().await);
        Ok(LaneFacts { head, ahead, dirty, leaked, changes_files, unshared, missing, strays, canonical, published })
    }

    pub(super) async fn remove(&self, effect: &Effect) -> Outcome {
        let effect = effect.clone();
        self.in_turn(async move |git, charter| removal(&git, &charter, &effect, true).await).await
    }
}

fn check_contracts(lane: &Path, folder: &str) -> Check {
    let map = Map::of(lane, folder);
    let (ok, note) = match map.flags() {
        flags if !flags.is_empty() => (false, flags[..flags.len().min(30)].join("\n")),
        _ => (
            !map.contracts.is_empty(),
            format!("{folder} has {}", nightcrew_core::counted(map.contracts.len(), "contract")),
        ),
    };
    Check { gate: "contracts".into(), item: "each can be read, and its entry points exist".into(), ok, note }
}

/// Carries out an effect that removes a checkout, or only says what it would do.
pub async fn removal(git: &Git, charter: &Charter, effect: &Effect, acts: bool) -> Outcome {
    let canonical = charter.canonical();
    let (path, branch, target, policy) = match effect {
        Effect::Lane { path, branch, target, action: LaneAction::Remove { keep_unmerged_branch }, .. } => {
            (path, branch, target, if *keep_unmerged_branch { Branch::MayBeUnmerged } else { Branch::MustBeMerged })
        }
        Effect::RemoveCanonical => (&canonical, &charter.place.destination, &Target::Destination, Branch::Stays),
        _ => unreachable!("only these effects remove a checkout"),
    };
    let destination = match destination(git, charter, target).await {
        Ok(destination) => destination,
        Err(GitError(reason)) => return Outcome::Failed(reason),
    };
    let doomed = Doomed { path, branch, destination: &destination, policy };
    match if acts { git.remove_lane(&doomed).await } else { git.judge_lane(&doomed).await } {
        Removal::Removed => Outcome::Removed,
        Removal::BranchKept => Outcome::BranchKept,
        Removal::Retained { reason, bytes } => Outcome::Retained { reason, bytes },
    }
}
