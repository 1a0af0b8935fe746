//! The effects on one lane.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use nightcrew_core::{
    effect::{Effect, LANDING_TRAILER, LaneAction, LaneFacts, Outcome},
    limits,
    state::{Charter, Skill},
};
use nightcrew_workers::git::{Branch, Changes, Doomed, Git, GitError, LaneState, Removal, Result};

use super::Workshop;

impl Workshop {
    pub(super) async fn prepare_lane(
        &self,
        path: &Path,
        branch: &str,
        is_unused: bool,
        skills: &[String],
    ) -> Result<Outcome> {
        let (lane, branch) = (path.to_owned(), branch.to_owned());
        let make = self.in_turn(async move |git, charter| -> Result<(String, bool)> {
            let tip = git.tip(&charter.place.destination).await?;
            let is_new = git.ensure_checkout(&lane, &branch, &tip).await?;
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
        let read = |name: &String| {
            let in_lane = path.join(name);
            let file = if in_lane.exists() { in_lane } else { self.charter.place.repository.join(name) };
            let text =
                read_skill(&file).map_err(|error| GitError(format!("the skill {name} cannot be read: {error}")))?;
            Ok(Skill { path: name.clone(), text })
        };
        Ok(Outcome::LaneReady { base, skills: skills.iter().map(read).collect::<Result<_>>()? })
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

fn read_skill(path: &Path) -> io::Result<String> {
    // Opening a pipe or a terminal would stop the daemon's one thread.
    let found = path.metadata()?;
    if !found.is_file() || found.len() > limits::TEXT as u64 {
        return Err(io::Error::other(format!("it is not a file of at most {} bytes", limits::TEXT)));
    }
    let mut text = String::new();
    File::open(path)?.read_to_string(&mut text)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
