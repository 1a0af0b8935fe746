//! The effects on one lane, or on canonical for a task that is worked on there.

use std::path::Path;

use nightcrew_core::{
    input::{Outcome, Prepared},
    paths::Boundary,
    state::{Blame, Cause, Charter, Effect, LaneAction, Target, Traces},
};
use nightcrew_workers::{
    checkout::Usage,
    git::{Branch, Crossing, Git, GitError, LaneState, LaneToRemove, Removal, Result, RevertBackup},
};

use super::{brief_files, lane_checks::LaneCheck, runner::EffectRunner};
use crate::peers::lane_copy::{LaneCopy, lane_checkout};

/// Where a task is worked on.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub path: &'a Path,
    pub branch: &'a str,
    pub target: &'a Target,
    /// The peer that has a copy of the lane, if the Worker runs on one.
    pub peer: Option<&'a str>,
}

impl Site<'_> {
    pub fn is_in_place(&self) -> bool {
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

impl EffectRunner {
    /// Runs a lane's action. If the lane has a copy on a peer, the copy is pulled first, and afterwards gets what has
    /// changed here. A link may be down for days, so those two steps end as soon as the effect is cancelled.
    pub(super) async fn in_lane(&self, site: Site<'_>, action: &LaneAction) -> Result<Outcome> {
        // A crash may have interrupted the last command before its changes were undone.
        self.git.end_host_command(site.path).await?;
        let Some(peer) = site.peer.filter(|_| !matches!(action, LaneAction::Check { .. })) else {
            return self.in_local_lane(site, action).await;
        };
        let copy = LaneCopy {
            links: &self.links,
            git: &self.git,
            charter: &self.charter,
            peer,
            checkout: lane_checkout(&self.charter, site.branch),
        };
        if let LaneAction::Recall { .. } = action {
            return copy.recall(site.path).await.map(|()| Outcome::Done);
        }
        let state = if site.path.exists() { self.unless_cancelled(copy.pull(site.path)).await? } else { None };
        let mut outcome = self.in_local_lane(site, action).await?;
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

    async fn in_local_lane(&self, site: Site<'_>, action: &LaneAction) -> Result<Outcome> {
        match action {
            LaneAction::Prepare { set_up, skills, attach, unless, afresh } => {
                let base = match site.is_in_place() {
                    true => self.enter_canonical(site, *set_up).await?,
                    false => match self.make_lane(site, *set_up, afresh.clone()).await {
                        Ok(base) => base,
                        Err(blame) => return Ok(Outcome::HeldUp(blame)),
                    },
                };
                if let Some(command) = unless
                    && self.gate_once(site.path, "unless", command).await.check.ok
                {
                    return Ok(Outcome::Needless);
                }
                let skills = brief_files::skills(&self.charter, site.path, skills).await?;
                let files = match attach {
                    Some((edit, read)) => {
                        brief_files::attachments(&self.git, site.branch, (edit, read), &skills).await?
                    }
                    None => Vec::new(),
                };
                Ok(Outcome::LaneReady(Prepared { base, skills, files, canonical: self.traces().await }))
            }
            LaneAction::SetUp { is_unused } => {
                Ok(self.make_lane(site, *is_unused, None).await.map_or_else(Outcome::HeldUp, |_| Outcome::Done))
            }
            LaneAction::Confine { edit, read, after_setup, recovery, files } => {
                if !site.is_in_place() {
                    let against = self.compared_with(site).await?;
                    if let Some(tree) = after_setup {
                        self.git.record_earlier_setup(site.path, &against, tree).await?;
                    }
                    self.git.uncommit_leftovers(site.path, &against, files).await?;
                }
                let excused = Git::tree_after_setup(site.path);
                let confined = self.confine(site, &Boundary::new(edit, read), excused.as_deref(), recovery).await?;
                // A setup that fails here runs again before the gates, and is diagnosed there.
                if !site.is_in_place() {
                    self.set_up(site.path, Usage::Lane).await?;
                }
                Ok(confined)
            }
            LaneAction::Check { base, baseline, catches_up, files, commands, edits, commit_all, contracts } => {
                if let Some((edits, message)) = edits {
                    let files: Vec<_> = edits.iter().map(|edit| (edit.path.as_str(), edit.text.as_deref())).collect();
                    self.git.commit_files(site.path, &files, message).await?;
                }
                if let Some(message) = commit_all {
                    self.git.commit_all(site.path, files, message).await?;
                }
                let (base, baseline, contracts) = (base.as_deref(), baseline.as_deref(), contracts.as_deref());
                self.check_lane(
                    site,
                    LaneCheck { base, baseline, files, gates: commands, contracts, catches_up: *catches_up },
                )
                .await
            }
            LaneAction::Inspect { .. } => self.lane_facts(site, None, &[]).await.map(Outcome::Inspected),
            LaneAction::Recall { .. } => Ok(Outcome::Done),
            LaneAction::Remove { .. } => unreachable!("`run` passes a removal to `remove`"),
        }
    }

    /// Checks the lane out and sets it up. Returns the commit that it is based on.
    async fn make_lane(
        &self,
        site: Site<'_>,
        is_unused: bool,
        afresh: Option<String>,
    ) -> std::result::Result<String, Blame> {
        let making = async {
            let (base, is_new) = self.check_out(site, is_unused, afresh).await?;
            let usage = if is_new || is_unused { Usage::NewLane } else { Usage::Lane };
            // In a lane that has been worked in, the Worker may have broken setup, and has to be started to fix that.
            Ok((base, self.set_up(site.path, usage).await?.filter(|_| is_unused)))
        };
        match making.await {
            Ok((base, None)) => Ok(base),
            Ok((_, Some(failed))) => Err(self.blame_surroundings(&failed).await),
            Err(GitError(error)) => Err(self.blame(Cause::Host, error).await),
        }
    }

    /// Returns the destination's tip, and whether the worktree had to be made.
    async fn check_out(&self, site: Site<'_>, is_unused: bool, afresh: Option<String>) -> Result<(String, bool)> {
        let (lane, name) = (site.path.to_owned(), site.branch.to_owned());
        let onto =
            self.ensure_branch(if let Target::Branch(branch) = site.target { Some(branch) } else { None }).await?;
        self.in_queue(async move |git, _| {
            let tip = git.tip(&onto).await?;
            let is_new = git.ensure_checkout(&lane, &name, &tip).await?;
            match afresh {
                Some(reference) => git.start_over(&lane, &tip, &reference).await?,
                // Whatever fixed a failed setup is probably a commit on the destination.
                None if is_unused && !is_new => git.refresh_lane(&lane, &tip).await?,
                None => {}
            }
            Ok((tip, is_new))
        })
        .await
    }

    /// Returns canonical's head. A Worker cannot tell the owner's uncommitted work from its own, so there must be none
    /// when the task starts.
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

    /// A record of canonical's state, to tell later whether a Worker has touched it. That only adds a note to a check,
    /// so a failure to read it is ignored.
    pub(super) async fn traces(&self) -> Traces {
        self.git.traces(&self.charter.canonical(), &self.charter.place.git_folder).await.unwrap_or_default()
    }

    /// The revision that the work is compared with: the destination, or for work in canonical the commit that it began
    /// at.
    pub(super) async fn compared_with(&self, site: Site<'_>) -> Result<String> {
        Ok(match site.target {
            Target::InPlace { base: Some(base) } => base.clone(),
            target => format!("refs/heads/{}", destination(&self.git, &self.charter, target).await?),
        })
    }

    /// Finds the changes outside the task's boundary. In a lane they are also taken out, and kept under `reference`.
    async fn confine(
        &self,
        site: Site<'_>,
        boundary: &Boundary,
        excused: Option<&str>,
        reference: &str,
    ) -> Result<Outcome> {
        let folder = self.charter.folder.join("recovered").join(reference.rsplit('/').next().unwrap_or_default());
        let rescue = RevertBackup { reference, folder: &folder, git_folder: &self.charter.place.git_folder };
        let (against, rescue) = (self.compared_with(site).await?, (!site.is_in_place()).then_some(&rescue));
        let Crossing { paths, set_aside } =
            self.git.confine(site.path, &against, |path| boundary.allows(path), excused, rescue).await?;
        Ok(Outcome::Confined { paths, set_aside, replaced: None })
    }

    pub(super) async fn remove(&self, effect: &Effect) -> Outcome {
        let effect = effect.clone();
        self.in_queue(async move |git, charter| removal(&git, &charter, &effect, true).await).await
    }
}

/// Carries out an effect that removes a checkout. Unless `acts`, it only returns the outcome that it would have.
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
    let doomed = LaneToRemove { path, branch, destination: &destination, policy };
    match if acts { git.remove_lane(&doomed).await } else { git.preview_lane_removal(&doomed).await } {
        Removal::Removed => Outcome::Removed,
        Removal::BranchKept => Outcome::BranchKept,
        Removal::Retained { reason, bytes } => Outcome::Retained { reason, bytes },
    }
}
