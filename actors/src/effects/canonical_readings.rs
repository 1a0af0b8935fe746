//! Reads canonical's uncommitted files, so that the core can tell whether an agent has touched them.

use std::{path::Path, time::SystemTime};

use nightcrew_core::state::{DirtyFiles, WHEN_READ};
use nightcrew_workers::git::{Git, Listing, Reading, Result};

use super::runner::EffectRunner;

fn from_stored(mut traces: DirtyFiles) -> Reading {
    Reading { taken: traces.remove(WHEN_READ).and_then(|text| serde_json::from_str(&text).ok()), traces }
}

fn to_store(Reading { mut traces, taken }: Reading) -> DirtyFiles {
    traces.extend(taken.and_then(|taken| Some((WHEN_READ.to_owned(), serde_json::to_string(&taken).ok()?))));
    traces
}

impl EffectRunner {
    pub(super) async fn list_canonical(&self, git: &Git) -> Result<Listing> {
        git.at(&self.config.canonical()).list_for_a_reading(&self.config.place.git_folder).await
    }

    async fn complete_reading(&self, git: &Git, listing: Listing, before: DirtyFiles) -> Result<DirtyFiles> {
        let (git, git_folder) = (git.at(&self.config.canonical()), &self.config.place.git_folder);
        git.read_traces(listing, git_folder, from_stored(before)).await.map(to_store)
    }

    /// A reading that is to be compared with `before`.
    pub(super) async fn read_canonical(&self, git: &Git, before: DirtyFiles) -> Result<DirtyFiles> {
        self.complete_reading(git, self.list_canonical(git).await?, before).await
    }

    /// The reading from before a Worker starts. What has changed since the listing, as by `setup`, is not the Worker's doing.
    /// A reading only adds a note to a check, so a failure is ignored.
    pub(super) async fn canonical_before_work(&self, listing: Result<Listing>) -> DirtyFiles {
        let Ok(mut listing) = listing else { return DirtyFiles::new() };
        listing.taken.time = SystemTime::now();
        self.complete_reading(&self.git, listing, DirtyFiles::new()).await.unwrap_or_default()
    }

    /// The reading from after the work in a lane.
    pub(super) async fn canonical_after_work(&self, lane: &Path) -> DirtyFiles {
        let before = self.directory.get(&self.config.id).and_then(|team| team.canonical_before_work_in(lane).cloned());
        self.read_canonical(&self.git, before.unwrap_or_default()).await.unwrap_or_default()
    }
}
