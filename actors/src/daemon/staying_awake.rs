//! Keeps the machine from sleeping while a Team has work.

use std::{process::Stdio, sync::Arc, time::Duration};

use nightcrew_core::state::{Environment, Team};
use nightcrew_workers::{
    platform::KEEPING_AWAKE,
    process::{Lifetime, Policy, ProcessSpec},
};
use tokio::time::timeout;

use crate::directory::TeamDirectory;

/// Work pauses for a moment between two steps, which is not worth another process.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

fn team_at_work(directory: &TeamDirectory) -> Option<Arc<Team>> {
    directory.all().into_iter().find(|team| !team.config.settings.lets_machine_sleep && team.has_work())
}

/// Holds the machine awake until it is dropped. The command reads a pipe of the daemon's, and so also ends with a crash.
async fn hold_awake(environment: &Environment) {
    for command in KEEPING_AWAKE {
        let Ok(program) = which::which_in(command[0], environment.get("PATH"), "/") else { continue };
        let spec = ProcessSpec::new(program, Policy::Host(Lifetime::Supervised)).args(&command[1..]).folder("/");
        let Ok(mut running) = spec.envs(environment).stdin(Stdio::piped()).capture().start() else { continue };
        let _input = running.stdin.take();
        let said = running.output(None).await.map(|output| String::from_utf8_lossy(&output.stderr).trim().to_owned());
        tracing::debug!(?command, ?said, "the machine is not kept awake by this");
    }
    std::future::pending().await
}

pub(super) async fn stay_awake_for_work(directory: TeamDirectory) {
    let mut changes = directory.subscribe();
    let mut until = async |is_at_work: bool| {
        while team_at_work(&directory).is_some() != is_at_work {
            let _ = changes.changed().await;
        }
    };
    loop {
        until(true).await;
        let environment = team_at_work(&directory).map(|team| team.config.environment.clone()).unwrap_or_default();
        let end_of_work = async {
            until(false).await;
            while timeout(LONGEST_PAUSE, until(true)).await.is_ok() {
                until(false).await;
            }
        };
        tokio::select! { () = end_of_work => {}, () = hold_awake(&environment) => {} }
    }
}
