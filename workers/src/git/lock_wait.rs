//! Waits for another program to release one of git's locks.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Git;
use crate::process::anchors::GRACE_FOR_A_HOOK;

const LONGEST: Duration = Duration::from_secs(60);

pub(super) struct LockWait {
    began: Instant,
    pause: Duration,
}

impl LockWait {
    pub fn new() -> Self {
        Self { began: Instant::now(), pause: Duration::from_millis(20) }
    }

    /// Sleeps until the next try. Returns false at once if it is time to give up, which a cancel or a close brings forward.
    pub async fn pause(&mut self, git: &Git) -> bool {
        let is_hurried = git.watch.as_ref().is_some_and(|watch| *watch.hurry.borrow());
        if self.began.elapsed() > if is_hurried { GRACE_FOR_A_HOOK } else { LONGEST } {
            return false;
        }
        tracing::debug!(folder = %git.folder.display(), "git waits for a lock");
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(Duration::from_secs(1));
        true
    }
}
