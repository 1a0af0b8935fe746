//! The effects on one lane.

use std::path::Path;

use nightcrew_core::{
    effect::{Effect, LANDING_TRAILER, LaneAction, LaneFacts, Outcome},
    state::{Charter, Edit},
};
use nightcrew_workers::git::{Branch, Changes, Doomed, Git, GitError, LaneState, Removal, Result};

use super::{Workshop, context};

impl Workshop {
    pub(super) async fn prepare_lane(
        &self,
        path: &Path,
        branch: &str,
        is_unused: bool,
        skills: &[String],
        attach: Option<&(Vec<String>, Vec<String>)>,
    ) -> Result<Outcome> {
        let (lane, name) = (path.to_owned(), branch.to_owned());
        let make = self.in_turn(async move |git, charter| -> Result<(String, bool)> {
            let tip = git.tip(&charter.place.destination).await?;
            let is_new = git.ensure_checkout(&lane, &name, &tip).await?;
            // Whatever mended a failed setup is probably a commit on the destination.
            if is_unused && !is_new {
                git.refresh_lane(&lane, &tip).await?;
            }
            Ok((tip, is_new))
        });
        let (base, is_new) = make.await?;
        if is_new || is_unused {
            self.git.copy_included(path).await?;
            if let Some(failed) = self.set_up(path).await {
                return Err(GitError(format!("the setup command ({}) failed: {}", failed.item, failed.note)));
            }
        }
        let skills = context::skills(&self.charter, path, skills)?;
        let files = match attach {
            Some((edit, read)) => context::attachments(&self.git, branch, (edit, read), &skills).await?,
            None => Vec::new(),
        };
        Ok(Outcome::LaneReady { base, skills, files })
    }

    pub(super) async fn write_edits(&self, path: &Path, edits: Option<&(Vec<Edit>, String)>) -> Result<()> {
        let Some((edits, message)) = edits else { return Ok(()) };
        let files: Vec<_> = edits.iter().map(|edit| (edit.path.as_str(), edit.text.as_deref())).collect();
        self.git.commit_files(path, &files, message).await
    }

    pub(super) async fn check_lane(
        &self,
        path: &Path,
        base: Option<&str>,
        files: &[String],
        gates: &[(String, String)],
    ) -> Result<Outcome> {
        let lane = self.lane_facts(path, base, files).await?;
        let mut commands = Vec::new();
        for (gate, command) in gates {
            commands.push(self.gate(path, gate, command).await);
        }
        if self.git.lane_state(path, &self.charter.place.destination).await?.head != lane.head {
            return Err(GitError("the lane got a new commit while its gates ran, so they prove nothing".into()));
        }
        Ok(Outcome::Checked { lane, commands })
    }

    pub(super) async fn lane_facts(&self, path: &Path, base: Option<&str>, files: &[String]) -> Result<LaneFacts> {
        let destination = &self.charter.place.destination;
        let LaneState { head, ahead, dirty } = self.git.lane_state(path, destination).await?;
        let (leaked, missing) =
            (self.git.leaked_by(&head, destination).await?, self.git.missing_from(&head, files).await?);
        let strays = match base {
            Some(base) => self.git.commits_without(LANDING_TRAILER, base, destination).await?,
            None => Vec::new(),
        };
        let Changes { changes_files, unshared } = self.git.changes_of(path, &head, destination).await?;
        Ok(LaneFacts { head, ahead, dirty, leaked, changes_files, unshared, missing, strays })
    }

    pub(super) async fn remove(&self, effect: &Effect) -> Outcome {
        let effect = effect.clone();
        self.in_turn(async move |git, charter| removal(&git, &charter, &effect, true).await).await
    }
}

/// Carries out an effect that removes a checkout, or only says what it would do.
pub async fn removal(git: &Git, charter: &Charter, effect: &Effect, acts: bool) -> Outcome {
    let (canonical, destination) = (charter.canonical(), charter.place.destination.as_str());
    let doomed = match effect {
        Effect::Lane { path, branch, action: LaneAction::Remove { keep_unmerged_branch }, .. } => {
            let policy = if *keep_unmerged_branch { Branch::MayBeUnmerged } else { Branch::MustBeMerged };
            Doomed { path, branch, destination, policy }
        }
        Effect::RemoveCanonical => Doomed { path: &canonical, branch: destination, destination, policy: Branch::Stays },
        _ => unreachable!("only these effects remove a checkout"),
    };
    match if acts { git.remove_lane(&doomed).await } else { git.judge_lane(&doomed).await } {
        Removal::Removed => Outcome::Removed,
        Removal::BranchKept => Outcome::BranchKept,
        Removal::Retained { reason, bytes } => Outcome::Retained { reason, bytes },
    }
}
