//! `nightcrew doctor`: checks the machine, the store and the config, and says how to mend what is wrong.
//!
//! It starts no daemon, calls no model, and changes nothing, except that `--trial` makes a temporary lane, `--report` a file, and that a
//! damaged store gets a copy in `set-aside/`.

pub(super) mod agents;
mod diagnosis;
mod forge;
mod logging_out;
mod phone;
mod probe;
mod report;
mod sandbox;

use std::{env, io, path::Path, process::ExitCode, sync::Arc};

use nightcrew_core::{
    api::{
        Code, DaemonRequest, Overview,
        view::{StatusView, StoreView},
    },
    counted,
    state::{Environment, LoadedConfig, Settings, Timeouts},
};
use nightcrew_workers::{
    git::{Git, OLDEST_GIT, UnusableRepository, check_repository, is_new_enough},
    holder_client,
    home::Home,
    process::finding,
    protocol::HolderRequest,
};
use tokio::task::JoinSet;

use self::{
    diagnosis::{Diagnosis, Severity},
    probe::version,
};
use super::{
    context::CommandContext,
    repository::{git_refusal, missing_hooks},
};
use crate::{
    error::{Result, io_failure},
    files::config,
    presentation::text::first_line,
    wire::client::Client,
};

pub fn run(context: &CommandContext, with_trial: bool, with_report: bool) -> Result<ExitCode> {
    let folder = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
    let mut diagnoses = actix::System::new().block_on(examine(context, &folder));
    if with_trial {
        diagnoses.push(match super::init::try_configured(context, &folder) {
            Ok(proof) => Diagnosis::ok("trial lane", proof),
            Err(refusal) => Diagnosis::refused(Severity::Problem, "trial lane", refusal),
        });
    }
    context.output.show(&diagnoses, |diagnoses| diagnoses.iter().map(Diagnosis::words).collect());
    if with_report {
        let file = report::write(context, &diagnoses)?;
        crate::output::print_stderr(&format!(
            "Wrote {}. Secrets are redacted, but it has names of folders, Teams and tasks, so read it before you share it.",
            file.display()
        ));
    }
    Ok(if diagnoses.iter().any(|diagnosis| diagnosis.verdict == Severity::Problem) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

async fn examine(context: &CommandContext, folder: &Path) -> Vec<Diagnosis> {
    let environment = context.locations.inherited_environment();
    let mut diagnoses = vec![git(&environment).await];
    let mut git_folder = None;
    let repository = match check_repository(&Git::new(
        folder,
        Arc::new(environment.clone()),
        Timeouts::default().git.into(),
    ))
    .await
    {
        Ok(found) => {
            diagnoses.push(Diagnosis::ok("repository", found.checkout.display().to_string()));
            git_folder = Some(found.git_folder);
            Some(found.checkout)
        }
        Err(unfit) => {
            let verdict =
                if matches!(unfit, UnusableRepository::NoRepository(_)) { Severity::Note } else { Severity::Problem };
            diagnoses.push(Diagnosis::refused(verdict, "repository", git_refusal(unfit, folder)));
            None
        }
    };
    if let Some(checkout) = &repository
        && let Some((detail, fix)) =
            missing_hooks(&Git::new(checkout, Arc::new(environment.clone()), Timeouts::default().git.into())).await
    {
        diagnoses.push(Diagnosis::new(Severity::Note, "hooks", detail, fix));
    }
    diagnoses.extend(shells(&environment).await);
    diagnoses.extend(program(context));
    diagnoses.extend(logging_out::examine(&context.client.home));
    diagnoses.push(store(context).unwrap_or_else(|refusal| {
        let part = if refusal.code == Code::DaemonUnavailable { "daemon" } else { "store" };
        Diagnosis::refused(Severity::Problem, part, refusal)
    }));
    diagnoses.extend(frozen_holders(&context.client.home).await);
    match config::read(
        &context.locations.config,
        repository.as_deref().unwrap_or(folder),
        &environment,
        Default::default(),
    ) {
        Err(refusal) => diagnoses.push(Diagnosis::refused(Severity::Problem, "config", refusal)),
        Ok(LoadedConfig { settings, sources }) => {
            diagnoses.extend([
                Diagnosis::ok("config", format!("the default provider is {}", settings.provider)),
                disk(context, &settings),
            ]);
            diagnoses.extend(repository.is_some().then(|| lanes(&settings)));
            diagnoses.extend(sandbox::examine(&settings.sandbox, &sources, git_folder.as_deref(), &environment));
            if let Some(checkout) = &repository {
                diagnoses.extend(forge::examine(&settings.forge, &context.locations, checkout, &environment).await);
            }
            diagnoses.extend(phone::examine(&context.locations, &environment).await);
            let leader = settings.provider_for(nightcrew_core::state::Role::Orchestrator, None).0;
            if !settings.providers[&leader].tools {
                let fix = "Make it the worker_provider instead, or run with --orchestrator owner.";
                diagnoses.push(Diagnosis::new(
                    Severity::Problem,
                    "config",
                    format!("{leader} has no tools, and cannot be an Orchestrator"),
                    fix,
                ));
            }
            diagnoses.extend(agents::examine(&settings, repository.as_deref(), folder, &environment).await);
        }
    }
    diagnoses
}

async fn git(environment: &Environment) -> Diagnosis {
    let fix = format!("Install git {OLDEST_GIT} or later.");
    match version(&["git".into()], environment).await {
        Ok(found) if is_new_enough(&found) => Diagnosis::ok("git", found),
        Ok(found) => Diagnosis::new(Severity::Problem, "git", format!("{found} is too old"), fix),
        Err(why) => Diagnosis::new(Severity::Problem, "git", why, fix),
    }
}

async fn shells(environment: &Environment) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for shell in ["bash", "zsh", "fish"] {
        diagnoses.push(match version(&[shell.into()], environment).await {
            Ok(found) => Diagnosis::ok(shell, found),
            Err(why) => Diagnosis::new(
                Severity::Note,
                shell,
                why,
                format!("Install {shell} if you want utility shells of that kind."),
            ),
        });
    }
    diagnoses
}

fn store(context: &CommandContext) -> Result<Diagnosis> {
    let home = &context.client.home;
    let client = Client { team: None, ..context.client.clone() };
    let (teams, faults, state) = match client.call_if_running::<StatusView>(Overview::Status)? {
        Some(status) => {
            let unreadable = match client.call_if_running::<StoreView>(DaemonRequest::StoreCheck) {
                // Only the owner may ask for that, and the daemon of an earlier release does not know it.
                Err(refusal) if matches!(refusal.code, Code::NotOwner | Code::BadRequest) => Vec::new(),
                checked => checked?.map(|view| view.faults).unwrap_or_default(),
            };
            let parked =
                status.parked.iter().map(|parked| format!("Team {} is parked: {}", parked.name, parked.reason));
            let state = format!("the daemon runs as process {}", status.daemon.pid);
            (status.teams.len(), parked.chain(unreadable).collect(), state)
        }
        None => match super::store::check_without_daemon(home)? {
            StoreView { exists: false, .. } => {
                return Ok(Diagnosis::ok("store", format!("none yet; it will be in {}", home.path().display())));
            }
            StoreView { teams, faults, .. } => (teams, faults, "the daemon is not running".to_owned()),
        },
    };
    let fix = "Lanes are untouched. `nightcrew store restore` takes what cannot be read from a backup.";
    Ok(match faults.is_empty() {
        true => Diagnosis::ok("store", format!("{}; {state}", counted(teams, "Team"))),
        false => {
            let fix = format!("{fix} Other causes are in {}.", home.log().display());
            Diagnosis::new(Severity::Problem, "store", faults.join("; "), fix)
        }
    })
}

async fn frozen_holders(home: &Home) -> Vec<Diagnosis> {
    let ask = |(_, launch)| async move { holder_client::ask(&launch, HolderRequest::Pulse).await.err() };
    let errors = finding::holders(home).into_iter().map(ask).collect::<JoinSet<_>>().join_all().await;
    let fix = "Resume that process with SIGCONT, or close its tab.";
    let frozen = errors.into_iter().flatten().filter(|error| error.kind() == io::ErrorKind::TimedOut);
    frozen.map(|error| Diagnosis::new(Severity::Problem, "tab", format!("a tab is frozen: {error}"), fix)).collect()
}

fn program(context: &CommandContext) -> Option<Diagnosis> {
    let path = nightcrew_workers::program::missing(&context.client.home)
        .filter(|_| nightcrew_workers::process::crash_recovery::is_wanted(&context.client.home))?;
    let detail = format!("the daemon's binary {} has been removed, and its Teams go on with a copy", path.display());
    let fix = "Install nightcrew again, and if it is in another place then, run `nightcrew daemon restart`.";
    Some(Diagnosis::new(Severity::Problem, "nightcrew", detail, fix))
}

fn lanes(settings: &Settings) -> Diagnosis {
    match &settings.check {
        Some(check) => {
            Diagnosis::ok("check", format!("{}; `nightcrew doctor --trial` runs it in a lane", first_line(check)))
        }
        None => Diagnosis::new(
            Severity::Note,
            "check",
            "none is set, so no suite guards the destination",
            "Run `nightcrew init`.",
        ),
    }
}

fn disk(context: &CommandContext, settings: &Settings) -> Diagnosis {
    let mut folders = context.client.home.path().ancestors();
    let free = folders.find_map(|folder| Home::at(folder.into()).free_mebibytes().ok()).unwrap_or(0);
    match free >= settings.min_free_disk {
        true => Diagnosis::ok("disk", format!("{free} MiB are free")),
        false => Diagnosis::new(
            Severity::Problem,
            "disk",
            format!("only {free} MiB are free, and min_free_disk_mb is {}", settings.min_free_disk),
            "Make room. `nightcrew lane clean` shows what nightcrew can give back.",
        ),
    }
}
