//! `nightcrew doctor`. It starts no daemon and calls no model, and changes nothing but for a trial lane.

mod agents;

use std::{
    env,
    fs::File,
    path::Path,
    process::{ExitCode, Stdio},
    sync::Arc,
    time::Duration,
};

use nightcrew_actors::Daemon;
use nightcrew_core::{
    api::{Refusal, Request, view::StatusView},
    limits,
    state::{Environment, Settings},
};
use nightcrew_workers::git::{Git, Unfit, survey};
use serde::Serialize;

use super::Session;
use crate::{
    Result,
    files::config,
    output::{brief, indented, io_failure},
};

/// For a program to say its version, or whether it is logged in.
const PATIENCE: Duration = Duration::from_secs(30);
const OLDEST_GIT: (u32, u32) = (2, 36);

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    /// Nothing that you have set up depends on it, or it could not be found out.
    Note,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    check: String,
    verdict: Verdict,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    fn ok(check: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { check: check.into(), verdict: Verdict::Ok, detail: detail.into(), fix: None }
    }

    fn new(verdict: Verdict, check: impl Into<String>, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { verdict, fix: Some(fix.into()), ..Self::ok(check, detail) }
    }

    fn refused(verdict: Verdict, check: &str, refusal: Refusal) -> Self {
        Self::new(verdict, check, refusal.message, refusal.hint)
    }

    fn words(&self) -> String {
        let mark = match self.verdict {
            Verdict::Ok => "ok",
            Verdict::Note => "note",
            Verdict::Problem => "PROBLEM",
        };
        format!("{mark:8} {}: {}\n{}", self.check, self.detail, indented(self.fix.as_deref().unwrap_or_default(), 11))
    }
}

pub fn run(session: &Session, with_trial: bool) -> Result<ExitCode> {
    let folder = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
    let mut findings = actix::System::new().block_on(examine(session, &folder));
    if with_trial {
        findings.push(match super::init::try_configured(session, &folder) {
            Ok(proof) => Finding::ok("trial lane", proof),
            Err(refusal) => Finding::refused(Verdict::Problem, "trial lane", refusal),
        });
    }
    session.output.show(&findings, |findings| findings.iter().map(Finding::words).collect());
    Ok(if findings.iter().any(|finding| finding.verdict == Verdict::Problem) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

async fn examine(session: &Session, folder: &Path) -> Vec<Finding> {
    let environment = session.places.inherited_environment();
    let mut findings = vec![git(&environment).await];
    let repository = match survey(&Git::new(folder, Arc::new(environment.clone()), limits::GIT.into())).await {
        Ok(found) => Some(found.checkout)
            .inspect(|checkout| findings.push(Finding::ok("repository", checkout.display().to_string()))),
        Err(unfit) => {
            let verdict = if matches!(unfit, Unfit::NoRepository(_)) { Verdict::Note } else { Verdict::Problem };
            findings.push(Finding::refused(verdict, "repository", super::run::explain(unfit, folder)));
            None
        }
    };
    findings.extend(shells(&environment).await);
    findings.extend(program(session));
    findings.push(store(session).await.unwrap_or_else(|refusal| Finding::refused(Verdict::Problem, "store", refusal)));
    match config::settings(&session.places.config, repository.as_deref().unwrap_or(folder), &environment) {
        Err(refusal) => findings.push(Finding::refused(Verdict::Problem, "config", refusal)),
        Ok(settings) => {
            findings.extend([
                Finding::ok("config", format!("the default provider is {}", settings.provider)),
                disk(session, &settings),
            ]);
            findings.extend(repository.is_some().then(|| lanes(&settings)));
            let leader = settings.cast(nightcrew_core::state::Role::Orchestrator, None).0;
            if !settings.providers[&leader].tools {
                let fix = "Make it the worker_provider instead, or run with --orchestrator owner.";
                findings.push(Finding::new(
                    Verdict::Problem,
                    "config",
                    format!("{leader} has no tools, and cannot be an Orchestrator"),
                    fix,
                ));
            }
            findings.extend(agents::examine(&settings, repository.as_deref(), folder, &environment).await);
        }
    }
    findings
}

/// Whether it succeeded, and what it printed.
async fn ask(command: &[String], environment: &Environment) -> std::result::Result<(bool, String), String> {
    let mut child = tokio::process::Command::new(&command[0]);
    let running =
        child.args(&command[1..]).env_clear().envs(environment).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, running)
        .await
        .map_err(|_| "it does not answer")?
        .map_err(|error| error.to_string())?;
    let printed = if output.stdout.is_empty() { &output.stderr } else { &output.stdout };
    Ok((output.status.success(), String::from_utf8_lossy(printed).trim().to_owned()))
}

async fn version(command: &[String], environment: &Environment) -> std::result::Result<String, String> {
    let (is_ok, printed) = ask(&[command, &["--version".to_owned()]].concat(), environment).await?;
    let mut numbers = printed.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let number = numbers.find(|word| word.contains('.') && word.starts_with(|first: char| first.is_ascii_digit()));
    number.filter(|_| is_ok).map(str::to_owned).ok_or_else(|| format!("--version gives: {}", brief(&printed)))
}

async fn git(environment: &Environment) -> Finding {
    let fix = format!("Install git {}.{} or later.", OLDEST_GIT.0, OLDEST_GIT.1);
    match version(&["git".into()], environment).await {
        Ok(found) => {
            let mut parts = found.split('.').map(|part| part.parse::<u32>().unwrap_or(0));
            match (parts.next().unwrap_or(0), parts.next().unwrap_or(0)) >= OLDEST_GIT {
                true => Finding::ok("git", found),
                false => Finding::new(Verdict::Problem, "git", format!("{found} is too old"), fix),
            }
        }
        Err(why) => Finding::new(Verdict::Problem, "git", why, fix),
    }
}

async fn shells(environment: &Environment) -> Vec<Finding> {
    let mut findings = Vec::new();
    for shell in ["bash", "zsh", "fish"] {
        findings.push(match version(&[shell.into()], environment).await {
            Ok(found) => Finding::ok(shell, found),
            Err(why) => Finding::new(
                Verdict::Note,
                shell,
                why,
                format!("Install {shell} if you want utility shells of that kind."),
            ),
        });
    }
    findings
}

async fn store(session: &Session) -> Result<Finding> {
    let home = &session.client.home;
    let client = crate::wire::client::Client { team: None, ..session.client.clone() };
    let (teams, faults, state) = match client.call_if_running::<StatusView>(Request::Status)? {
        Some(status) => {
            let faults =
                status.parked.iter().map(|parked| format!("Team {} is parked: {}", parked.name, parked.reason));
            (status.teams.len(), faults.collect(), format!("the daemon runs as process {}", status.daemon.pid))
        }
        None if !home.store().exists() => {
            return Ok(Finding::ok("store", format!("none yet; it will be in {}", home.path().display())));
        }
        None => {
            let lock = File::create(home.lock()).map_err(io_failure(home.lock().display()))?;
            if lock.try_lock().is_err() {
                return Ok(Finding::new(
                    Verdict::Problem,
                    "store",
                    "a daemon has it open, and does not answer",
                    "Try `nightcrew daemon restart`.",
                ));
            }
            let (teams, faults) =
                Daemon::examine(home).await.map_err(|error| crate::daemon::cannot_open(home, error))?;
            // The store is only let go when this process ends, and no daemon may open it before.
            std::mem::forget(lock);
            (teams, faults, "the daemon is not running".to_owned())
        }
    };
    Ok(match faults.is_empty() {
        true => Finding::ok("store", format!("{teams} Team{}; {state}", if teams == 1 { "" } else { "s" })),
        false => Finding::new(
            Verdict::Problem,
            "store",
            faults.join("; "),
            format!("Its lanes are untouched. The cause is in {}.", home.log().display()),
        ),
    })
}

fn program(session: &Session) -> Option<Finding> {
    let path = nightcrew_workers::program::missing(&session.client.home)
        .filter(|_| nightcrew_workers::process::revival::is_wanted(&session.client.home))?;
    let detail = format!("the daemon's binary {} has been removed, and its Teams go on with a copy", path.display());
    let fix = "Install nightcrew again, and if it is in another place then, run `nightcrew daemon restart`.";
    Some(Finding::new(Verdict::Problem, "nightcrew", detail, fix))
}

fn lanes(settings: &Settings) -> Finding {
    match &settings.check {
        Some(check) => Finding::ok("check", format!("{}; `nightcrew doctor --trial` runs it in a lane", brief(check))),
        None => Finding::new(
            Verdict::Note,
            "check",
            "none is set, so no suite guards the destination",
            "Run `nightcrew init`.",
        ),
    }
}

fn disk(session: &Session, settings: &Settings) -> Finding {
    let mut folders = session.client.home.path().ancestors();
    let free =
        folders.find_map(|folder| nightcrew_workers::home::Home::at(folder.into()).free_mebibytes().ok()).unwrap_or(0);
    match free >= settings.min_free_disk {
        true => Finding::ok("disk", format!("{free} MiB are free")),
        false => Finding::new(
            Verdict::Problem,
            "disk",
            format!("only {free} MiB are free, and min_free_disk_mb is {}", settings.min_free_disk),
            "Make room. `nightcrew lane clean` shows what nightcrew can give back.",
        ),
    }
}
