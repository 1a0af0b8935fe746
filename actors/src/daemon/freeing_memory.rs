//! Gives back the memory that the Teams' work has freed. The daemon would otherwise stay as large as at its busiest moment.

use std::time::Duration;

use nightcrew_workers::platform::release_memory;

use crate::directory::TeamDirectory;

const PAUSE: Duration = Duration::from_secs(10);

/// An idle daemon is not woken for this.
pub(super) async fn free_memory_after_work(directory: TeamDirectory) {
    let mut changes = directory.subscribe();
    while changes.changed().await.is_ok() {
        tokio::time::sleep(PAUSE).await;
        changes.mark_unchanged();
        release_memory();
    }
}
