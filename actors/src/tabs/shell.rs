//! What only a utility shell needs: its orders and results in the holder's terms, and a dev server's health check.

use std::{io, path::Path, time::Duration};

use nightcrew_core::state::{RunOutcome, RunResult, ShellOrder};
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    checkout::Checkout,
    command_verdict::{self, Purpose},
    home::Home,
    process::job::Job,
    protocol,
    protocol::{CommandEnd, HolderRequest},
    providers::shell::health,
    sandbox::Writes,
};

const HEALTH_CHECK_LIMIT: Wait = Wait::seconds(10);

pub fn holder_request(order: ShellOrder) -> HolderRequest {
    let run = order.run.map(|(id, command)| (id.0, command));
    HolderRequest::Shell(protocol::ShellOrder {
        revision: order.revision,
        bound: order.bound.map(Into::into),
        run,
        is_server: order.is_server,
        folder: order.folder,
    })
}

pub fn run_result(end: CommandEnd, elapsed: Duration, output: String, selected_no_test: bool) -> RunResult {
    let millis = |duration: Duration| u64::try_from(duration.as_millis()).unwrap_or(u64::MAX);
    let (outcome, exit_code, deadline, output) = match end {
        CommandEnd::Exited { code: 0 } => (RunOutcome::Succeeded, Some(0), None, output),
        CommandEnd::Exited { code } => (RunOutcome::Failed, Some(code), None, output),
        CommandEnd::TimedOut { bound } => (RunOutcome::TimedOut, None, Some(Wait::millis(millis(bound))), output),
        CommandEnd::Lost { why } => (RunOutcome::Lost, None, None, why),
    };
    RunResult { outcome, exit_code, elapsed_ms: millis(elapsed), deadline, output, selected_no_test }
}

pub async fn check_health(home: &Home, checkout: &Checkout, check: String, folder: &Path) -> io::Result<()> {
    if health::is_url(&check) {
        // The daemon makes this request, outside the sandbox.
        if checkout.boundary.as_ref().is_some_and(|boundary| !boundary.allows_a_health_check(&check)) {
            return Err(io::Error::other("the sandbox's network list allows a health check only at localhost"));
        }
        return health::get(check, HEALTH_CHECK_LIMIT.into()).await.map_err(io::Error::other);
    }
    let (_never_cancels, cancelled) = tokio::sync::watch::channel(false);
    let environment = checkout.for_a_job(checkout.environment().await?, Writes::Nothing)?;
    let job =
        Job { home, folder, environment: &environment, command: &check, limit: HEALTH_CHECK_LIMIT.into(), cancelled };
    let verdict = command_verdict::run(job, Purpose::Setup, &HEALTH_CHECK_LIMIT.to_string()).await;
    if verdict.ok { Ok(()) } else { Err(io::Error::other(verdict.note)) }
}
