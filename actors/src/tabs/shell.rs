//! What the Shell actor does beyond the other tab actors.

use std::{path::PathBuf, sync::Arc, time::Duration};

use nightcrew_core::{
    effect::{Outcome, ShellOrder},
    state::{Charter, RunOutcome, RunResult},
};
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    gates::{self, Purpose},
    holder::protocol::{self, Ask, CommandEnd},
    home::Home,
    process::job::Job,
    providers::shell::health,
};

const ONE_CHECK: Wait = Wait::seconds(10);

pub fn ask(order: ShellOrder) -> Ask {
    let run = order.run.map(|(id, command)| (id.0, command));
    Ask::Shell(protocol::ShellOrder {
        revision: order.revision,
        bound: order.bound.map(Into::into),
        run,
        is_server: order.is_server,
        folder: order.folder,
    })
}

pub fn result(end: CommandEnd, elapsed: Duration, output: String) -> RunResult {
    let millis = |duration: Duration| u64::try_from(duration.as_millis()).unwrap_or(u64::MAX);
    let (outcome, exit_code, deadline, output) = match end {
        CommandEnd::Exited { code: 0 } => (RunOutcome::Succeeded, Some(0), None, output),
        CommandEnd::Exited { code } => (RunOutcome::Failed, Some(code), None, output),
        CommandEnd::TimedOut { bound } => (RunOutcome::TimedOut, None, Some(Wait::millis(millis(bound))), output),
        CommandEnd::Lost { why } => (RunOutcome::Lost, None, None, why),
    };
    RunResult { outcome, exit_code, elapsed_ms: millis(elapsed), deadline, output }
}

pub async fn check_health(home: Home, charter: Arc<Charter>, check: String, folder: PathBuf) -> Outcome {
    if health::is_url(&check) {
        return health::get(check, ONE_CHECK.into()).await.map_or_else(Outcome::Failed, |()| Outcome::Done);
    }
    let (_wanted, cancelled) = tokio::sync::watch::channel(false);
    let environment = match crate::effects::checkout_at(&home, &charter, &folder).environment().await {
        Ok(environment) => environment,
        Err(error) => return Outcome::Failed(error.to_string()),
    };
    let job = Job {
        home: &home,
        folder: &folder,
        environment: &environment,
        command: &check,
        limit: ONE_CHECK.into(),
        cancelled,
    };
    let verdict = gates::run(job, Purpose::Setup, &ONE_CHECK.to_string()).await;
    if verdict.ok { Outcome::Done } else { Outcome::Failed(verdict.note) }
}
