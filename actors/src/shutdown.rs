//! Tells a shutdown of the machine from the death of a holder.

use std::time::Duration;

use nightcrew_workers::{
    Environment,
    process::{Lifetime, Policy, ProcessSpec},
    protocol::SHUTDOWN_SPREAD,
};
use tokio::time::sleep;

const LONGEST_ANSWER: Duration = Duration::from_secs(2);

/// Call this before a killed holder is reported. In a shutdown it does not return, since the daemon is ended too. The next
/// daemon then resumes the tab, and counts no death.
pub async fn wait_out(owners: &Environment) {
    sleep(SHUTDOWN_SPREAD).await;
    // systemd ends the login sessions first, and may take minutes to reach the daemon's service.
    while is_systemd_stopping(owners).await {
        sleep(SHUTDOWN_SPREAD).await;
    }
}

async fn is_systemd_stopping(owners: &Environment) -> bool {
    let question = ProcessSpec::new("systemctl", Policy::Host(Lifetime::Supervised)).arg("is-system-running");
    let Ok(asking) = question.envs(owners).capture().start() else { return false };
    asking.output(Some(LONGEST_ANSWER)).await.is_ok_and(|answer| answer.stdout.trim_ascii() == b"stopping")
}
