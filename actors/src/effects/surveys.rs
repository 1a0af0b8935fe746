//! Reads the parts of the repository that lie outside the working lanes. A part that cannot be read is left out.

use std::{path::PathBuf, time::Duration};

use nightcrew_core::{
    ids::TaskId,
    input::Survey,
    state::{Activity, LANDING_TRAILER, PULL_REQUEST_BRANCHES, Sighting, Tab},
};

use nightcrew_workers::git::{Git, SHARED_PREFIX, SharedFiles};

use super::runner::EffectRunner;

/// For each git command. A Worker's turn may be waiting for the survey.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// Far less than a model needs for its first step.
const WAIT_FOR_MESSAGES: Duration = Duration::from_millis(10);

impl EffectRunner {
    pub(super) async fn survey(&self, since: Option<&str>, resting: &[(TaskId, PathBuf)]) -> Survey {
        let (git, place) = (self.git.in_passing(LONGEST_WAIT), &self.config.place);
        // An agent may be starting, so what could run code is read first. That takes no process.
        let files = SharedFiles::read(&place.git_folder).await;
        let tags = Git::newest_tags(&place.git_folder).await.ok();
        let before =
            self.directory.get(&self.config.id).and_then(|team| team.repository.seen.as_ref()?.canonical.clone());
        let teams = self.home.teams();
        let (settings, traces) = tokio::join!(
            self.after_messages(async { git.shared_settings(files.ok()?, &teams).await.ok() }),
            self.after_messages(self.read_canonical(&git, before.unwrap_or_default())),
        );
        let tip = self.after_messages(git.tip(&place.destination)).await.ok();
        let pushes = self.after_messages(git.logged_pushes()).await.ok();
        let sighting = Sighting {
            settings,
            canonical: traces
                .ok()
                .map(|all| all.into_iter().filter(|(path, _)| !path.starts_with(SHARED_PREFIX)).collect()),
            tip,
            pushes: pushes
                .map(|all| all.into_iter().filter(|(push, _)| !push.contains(PULL_REQUEST_BRANCHES)).collect()),
            tags,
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

    /// Lets the messages that are on their way begin their turns, and then does `reading`. On a small machine, git's
    /// processes would double the time that those take.
    async fn after_messages<T>(&self, reading: impl Future<Output = T>) -> T {
        let is_awaited =
            |tab: &Tab| tab.delivery.is_some() && tab.live().is_some_and(|launch| launch.activity != Activity::Working);
        let is_delivering = || self.directory.get(&self.config.id).is_some_and(|team| team.open_tabs().any(is_awaited));
        let mut changes = self.directory.subscribe();
        let delivered = async { while is_delivering() && changes.changed().await.is_ok() {} };
        let _ = tokio::time::timeout(WAIT_FOR_MESSAGES, delivered).await;
        reading.await
    }
}
