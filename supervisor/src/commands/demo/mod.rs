//! `nightcrew demo`: a whole run on a scratch repository, with its own daemon. Only the agents are scripted.

mod on_the_page;

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::ExitCode,
};

use nightcrew_core::{
    api::{Code, DaemonRequest, view::TeamView},
    state::Environment,
};
use nightcrew_workers::process::{Lifetime, Policy, ProcessSpec};
use serde_json::json;

pub use self::on_the_page::run_on_the_page;
use super::{
    context::has_terminal,
    daemon,
    follow::{self, FinishedRun, RunFollower},
    run::RunArgs,
};
use crate::{
    dashboard,
    error::{Result, io_failure},
    locations::Locations,
    output::Printer,
    presentation::text::indented,
    wire::client::Client,
};

const GOAL: &str = "Add an expense report that prints CSV with a total";
const SCRIPTS: [(&str, &str); 4] = [
    ("nightly.toml", include_str!("nightly.toml")),
    ("orchestrator.sh", include_str!("orchestrator.sh")),
    ("worker.sh", include_str!("worker.sh")),
    ("plan.toml", include_str!("plan.toml")),
];

pub fn run(output: Printer, in_dashboard: bool) -> Result<ExitCode> {
    if in_dashboard && !(has_terminal() && dashboard::can_be_drawn()) {
        return Err(Code::NoTerminal.because("The dashboard needs a terminal.", "Use `nightcrew demo`."));
    }
    let (client, locations, repository, environment) = prepare(if in_dashboard { "3" } else { "0.3" })?;
    if in_dashboard {
        let shown =
            start(&client, &locations, &repository, &environment).and_then(|_| dashboard::run(&locations, &client));
        daemon::stop(&client, true)?;
        fs::remove_dir_all(locations.home.path()).map_err(io_failure("The demo's state cannot be removed"))?;
        let words = format!("The agents were scripted. The repository is kept in {}", repository.display());
        output.show(&json!({"repository": repository}), |_| words);
        return shown.map(|()| ExitCode::SUCCESS);
    }
    let interrupted = client.clone();
    follow::on_interrupt(move || drop(daemon::stop(&interrupted, true)))?;
    let finished = follow_run(&client, &locations, &repository, &environment, output);
    daemon::stop(&client, true)?;
    let finished = finished?;
    if !finished.is_success() {
        let hint = format!("Its state and log are kept in {}.", locations.home.path().display());
        return Err(Code::Internal.because(format!("The demo did not finish.\n{}", finished.summary()), hint));
    }
    fs::remove_dir_all(locations.home.path()).map_err(io_failure("The demo's state cannot be removed"))?;
    let history =
        git(&repository, &environment, &["log", "--graph", "--format=%h %s"]).map_err(io_failure("git log failed"))?;
    output.show(&json!({"repository": repository, "team": finished}), |_| {
        format!(
            "{}\n{}\nThe agents were scripted. The repository is kept in {}",
            finished.summary(),
            indented(&history, 2),
            repository.display()
        )
    });
    Ok(ExitCode::SUCCESS)
}

/// Makes the scratch repository and state folder. `pause` is the seconds that a scripted Worker takes for each step.
fn prepare(pause: &str) -> Result<(Client, Locations, PathBuf, Environment)> {
    let scratch = tempfile::Builder::new()
        .prefix("nightcrew-demo-")
        .tempdir()
        .and_then(|folder| folder.keep().canonicalize())
        .map_err(io_failure("The demo's scratch folder cannot be made"))?;
    let (repository, locations) = (scratch.join("expenses"), Locations::within(scratch.join("state"))?);
    let mut environment = locations.inherited_environment();
    // The owner's git settings, such as signing and hooks, must not affect the demo.
    environment.retain(|name, _| !name.starts_with("GIT_"));
    environment.extend(
        [("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("DEMO_PAUSE", pause)]
            .map(|(name, value)| (name.into(), value.into())),
    );
    create_files(&locations, &repository, &environment)
        .map_err(io_failure("The demo needs git, and a folder that it can write"))?;
    let client = Client { home: locations.home.clone(), team: None, token: None, folder: None };
    Ok((client, locations, repository, environment))
}

fn start(client: &Client, locations: &Locations, repository: &Path, environment: &Environment) -> Result<TeamView> {
    client.call(DaemonRequest::Run(Box::new(RunArgs::for_goal(GOAL).new_team(
        locations,
        repository,
        environment.clone(),
    )?)))
}

fn follow_run(
    client: &Client,
    locations: &Locations,
    repository: &Path,
    environment: &Environment,
    output: Printer,
) -> Result<FinishedRun> {
    let team = start(client, locations, repository, environment)?;
    let follower = RunFollower::new(client, &team, output);
    follower.say(&format!(
        "The agents in this demo are scripted: shell scripts, with no model. The daemon, terminals, lanes, gates and\n\
         merges are the real ones.\n\nGoal: {GOAL}\n"
    ));
    follower.until(|team| team.plan.state.has_ended() || !team.notices.is_empty())
}

fn create_files(locations: &Locations, repository: &Path, environment: &Environment) -> io::Result<()> {
    let scripts = locations.home.create()?.path().join("demo");
    fs::create_dir(&scripts)?;
    SCRIPTS.iter().try_for_each(|(name, text)| fs::write(scripts.join(name), text))?;
    let provider = |script: &str| json!({"kind": "command", "command": ["sh", scripts.join(script)]});
    let config = json!({
        "provider": "scripted-orchestrator",
        "worker_provider": "scripted-worker",
        "check": "for test in tests/*.sh; do sh \"$test\" || exit 1; done",
        "timeouts": {"lull": "10s"},
        "providers": {"scripted-orchestrator": provider("orchestrator.sh"), "scripted-worker": provider("worker.sh")},
    });
    fs::write(&locations.config, toml::to_string(&config).map_err(io::Error::other)?)?;

    fs::create_dir(repository)?;
    fs::write(repository.join("expenses.txt"), "12 Coffee\n30 Paper, A4\n")?;
    let steps: [&[&str]; 5] = [
        &["init", "-q", "-b", "main"],
        &["config", "user.name", "nightcrew demo"],
        &["config", "user.email", "demo@example.invalid"],
        &["add", "-A"],
        &["commit", "-qm", "List the expenses"],
    ];
    steps.iter().try_for_each(|step| git(repository, environment, step).map(drop))
}

fn git(repository: &Path, environment: &Environment, arguments: &[&str]) -> io::Result<String> {
    let git = ProcessSpec::new("git", Policy::Host(Lifetime::Attached)).args(arguments);
    let output = git.folder(repository).envs(environment).output_blocking()?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).into_owned())),
    }
}
