//! Reads the parts of the repository that lie outside the working lanes. A part that cannot be read is left out.

use std::{path::PathBuf, time::Duration};

use nightcrew_core::{
    ids::TaskId,
    input::Survey,
    state::{LANDING_TRAILER, PULL_REQUEST_BRANCHES, Sighting},
};

use nightcrew_workers::git::Git;

use super::runner::EffectRunner;

/// For each git command. A Worker's turn may be waiting for the survey.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

impl EffectRunner {
    pub(super) async fn survey(&self, since: Option<&str>, resting: &[(TaskId, PathBuf)]) -> Survey {
        let (git, place) = (self.git.in_passing(LONGEST_WAIT), &self.config.place);
        let settings = git.shared_settings(&place.git_folder, &self.home.teams()).await.ok();
        let traces = git.traces(&self.config.canonical(), &place.git_folder).await.ok();
        let sighting = Sighting {
            settings,
            canonical: traces.map(|all| all.into_iter().filter(|(path, _)| !path.starts_with(".git/")).collect()),
            tip: git.tip(&place.destination).await.ok(),
            pushes: git
                .logged_pushes()
                .await
                .ok()
                .map(|all| all.into_iter().filter(|(push, _)| !push.contains(PULL_REQUEST_BRANCHES)).collect()),
            tags: Git::newest_tags(&place.git_folder).await.ok(),
        };
        let commits = match since.zip(sighting.tip.as_deref()).filter(|(since, tip)| since != tip) {
            Some((since, tip)) => git.commits_without(LANDING_TRAILER, since, tip).await.unwrap_or_default(),
            None => Vec::new(),
        };
        let mut lanes = Vec::new();
        for (id, path) in resting {
            lanes.extend(git.lane_state(path, "HEAD").await.ok().map(|state| (id.clone(), state.head, state.dirty)));
        }
        Survey { sighting, commits, lanes }
    }
}
