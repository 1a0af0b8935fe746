//! Notices a git command that takes long, finds the hook that it waits for, and says when it has to be ended.

use std::{fs, path::PathBuf, time::Duration};

use serde::Deserialize;
use tempfile::TempDir;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Git, Report};
use crate::process::anchors::{GRACE_FOR_A_HOOK, GRACE_FOR_GIT};

/// After this time the owner is told.
const SLOW: Duration = Duration::from_secs(30);

/// Git's own log of the programs that one command starts. The process list would not do, since a hook can replace
/// itself with another program.
///
/// It is in a folder of its own, so that a hook's background child cannot create it again.
pub(super) struct Trace(TempDir);

#[derive(Deserialize)]
struct TraceEvent {
    event: String,
    sid: String,
    child_id: u64,
    hook_name: Option<String>,
    #[serde(default)]
    argv: Vec<String>,
}

impl Trace {
    /// On a full disk there is none.
    pub fn new() -> Option<Self> {
        tempfile::tempdir().ok().map(Self)
    }

    pub fn file(&self) -> PathBuf {
        self.0.path().join("trace")
    }

    /// The hook, filter or signer that git has started and not seen end.
    fn awaited_program(&self) -> Option<String> {
        let mut running: Vec<TraceEvent> = Vec::new();
        for line in String::from_utf8_lossy(&fs::read(self.file()).ok()?).lines() {
            match serde_json::from_str::<TraceEvent>(line) {
                Ok(start) if start.event == "child_start" => running.push(start),
                Ok(end) => running.retain(|child| (&child.sid, child.child_id) != (&end.sid, end.child_id)),
                Err(_) => {}
            }
        }
        let hook = running.iter().find_map(|child| child.hook_name.as_ref()).map(|name| format!("the {name} hook"));
        let mut programs = running.iter().rev().filter_map(|child| child.argv.first());
        hook.or_else(|| programs.find(|program| *program != "git").map(|program| format!("the program {program:.200}")))
    }
}

/// One command while it runs. Dropping it takes back the report that it is slow.
pub(super) struct Watched<'a> {
    pub git: &'a Git,
    pub verb: &'a str,
    pub trace: Option<Trace>,
    pub is_reported: bool,
}

impl Watched<'_> {
    /// Completes when the command has to be ended, with the reason.
    pub async fn overdue(&mut self) -> String {
        let (began, limit) = (Instant::now(), self.git.deadline);
        if limit > SLOW {
            tokio::select! {
                () = sleep(SLOW) => {}
                reason = self.hurried(began) => return reason,
            }
            self.git.report(Report::Slow { command: self.description(), left: limit - SLOW });
            self.is_reported = true;
        }
        tokio::select! {
            () = sleep(limit.saturating_sub(began.elapsed())) => {
                format!("{} did not finish in time (timeouts.git), and was ended", self.description())
            }
            reason = self.hurried(began) => reason,
        }
    }

    async fn hurried(&self, began: Instant) -> String {
        let Some(mut hurry) = self.git.watch.as_ref().map(|watch| watch.hurry.clone()) else {
            return std::future::pending().await;
        };
        if hurry.wait_for(|is_hurried| *is_hurried).await.is_err() {
            return std::future::pending().await;
        }
        sleep_until(began + GRACE_FOR_A_HOOK).await;
        while self.awaited_program().is_none() && began.elapsed() < GRACE_FOR_GIT {
            sleep(Duration::from_millis(250)).await;
        }
        format!("{} was ended by a cancel or a close", self.description())
    }

    fn awaited_program(&self) -> Option<String> {
        self.trace.as_ref()?.awaited_program()
    }

    fn description(&self) -> String {
        let waits = self.awaited_program().map(|program| format!(" (waiting for {program})")).unwrap_or_default();
        format!("git {} in {}{waits}", self.verb, self.git.folder.display())
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        if self.is_reported {
            self.git.report(Report::NoLongerSlow);
        }
    }
}
