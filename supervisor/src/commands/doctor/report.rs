//! `doctor --report`: a file with what a bug report needs. It has no goal, brief, message or value of a setting.

use std::{env, fs, path::PathBuf};

use nightcrew_core::api::{LoggedEvent, Overview, view::StatusView};
use nightcrew_workers::{home::private_folder, secrets::redact};

use super::diagnosis::Diagnosis;
use crate::{
    commands::context::CommandContext,
    error::{Result, io_failure},
    release,
    wire::client::Client,
};

const LOG_LINES: usize = 200;
const EVENTS: u64 = 200;

fn teams_and_events(client: &Client) -> Result<String> {
    let Some(status) = client.call_if_running::<StatusView>(Overview::Status)? else {
        return Ok("The daemon is not running.\n".into());
    };
    let mut text = format!("Daemon {}\n", release::Build::of_the_daemon(&client.home).name);
    for team in &status.teams {
        let tasks: Vec<String> =
            team.plan.tasks.iter().take(100).map(|task| format!("{} {}", task.id, task.status)).collect();
        let tabs: Vec<String> =
            team.tabs.iter().map(|tab| format!("{} {} {}", tab.name, tab.provider, tab.state)).collect();
        text += &format!(
            "Team {}: plan {}, {} notices\n  tasks: {}\n  tabs: {}\n",
            team.id,
            team.plan.state,
            team.notices.len(),
            tasks.join(", "),
            tabs.join(", ")
        );
    }
    let events = client.call_if_running::<Vec<LoggedEvent>>(Overview::Events {
        after: status.daemon.seq.saturating_sub(EVENTS),
        wait: false,
    })?;
    let line = |LoggedEvent { event, .. }: LoggedEvent| {
        format!("{} {} {:?} {}\n", event.at, event.team_id, event.kind, event.tab.unwrap_or_default())
    };
    Ok(text + &events.into_iter().flatten().map(line).collect::<String>())
}

/// The names of the keys in the owner's config file. Their values can be secrets, such as a topic of ntfy.
fn keys_of(table: &toml::Table, prefix: &str) -> Vec<String> {
    let keys = |(name, value): (&String, &toml::Value)| match value {
        toml::Value::Table(inner) => keys_of(inner, &format!("{prefix}{name}.")),
        _ => vec![format!("{prefix}{name}")],
    };
    table.iter().flat_map(keys).collect()
}

pub(super) fn write(context: &CommandContext, diagnoses: &[Diagnosis]) -> Result<PathBuf> {
    context.client.require_owner()?;
    let (home, environment) = (&context.client.home, context.locations.inherited_environment());
    let system = nix::sys::utsname::uname().map(|own| own.release().display().to_string()).unwrap_or_default();
    let config = fs::read_to_string(&context.locations.config).unwrap_or_default().parse().unwrap_or_default();
    let log = String::from_utf8_lossy(&fs::read(home.log()).unwrap_or_default()).into_owned();
    let lines: Vec<&str> = log.lines().collect();
    let sections = [
        ("Versions", format!("nightcrew {} on {} {} {system}", release::VERSION, env::consts::OS, env::consts::ARCH)),
        ("Checks", diagnoses.iter().map(Diagnosis::words_for_strangers).collect()),
        ("Keys in the owner's config", keys_of(&config, "").join(", ")),
        (
            "Teams and their last events",
            teams_and_events(&Client { team: None, ..context.client.clone() })
                .unwrap_or_else(|refusal| refusal.message),
        ),
        ("The end of the log", lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")),
    ];
    let mut text =
        redact(&sections.map(|(title, body)| format!("## {title}\n\n{}\n\n", body.trim_end())).concat(), &environment);
    if let Some(folder) = environment.get("HOME").filter(|folder| folder.len() > 1) {
        text = text.replace(folder, "~");
    }
    let file = home.path().join("report.md");
    private_folder(home.path())
        .and_then(|()| fs::write(&file, text))
        .map_err(io_failure("The report cannot be written"))?;
    Ok(file)
}
