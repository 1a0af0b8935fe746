//! Crons, with their next and last runs.

use jiff::Timestamp;
use nightcrew_core::{
    api::view::{CronView, TeamView},
    state::CronAction,
};

use super::{
    text::{first_line, table},
    time::local_time,
};

pub fn rows(crons: &[CronView]) -> String {
    let time = |at: Timestamp| local_time(at, "%a %F %T");
    table(crons.iter().map(|cron| {
        let next = cron.next_at.map_or("disabled".into(), |at| format!("next {}", time(at)));
        let last = cron
            .last
            .as_ref()
            .map(|last| format!("last {}: {}", time(last.at), first_line(&last.outcome)))
            .unwrap_or_default();
        let skipped = match (cron.skipped, &cron.last) {
            (0, _) => String::new(),
            (count, None) => format!("{count} skipped"),
            (count, _) => format!("; {count} skipped since"),
        };
        [cron.name.clone(), format!("{} ({})", first_line(&cron.line), cron.zone), next, last + &skipped]
    }))
}

/// What a cron does: a heading, and the text under it.
pub fn action(cron: &CronView) -> (String, &str) {
    match &cron.action {
        CronAction::Send { to, text } => (format!("Sends to {to}"), text),
        CronAction::Run { command, .. } => ("Runs".into(), command),
        CronAction::Blueprint { name } => ("Starts the Blueprint".into(), name),
    }
}

pub fn run_question(team: &TeamView, name: &str) -> String {
    let (heading, text) = team.crons.iter().find(|cron| cron.name == name).map(action).unwrap_or_default();
    format!("Fire {name} now? Its schedule stays as it is.\n{heading}: {text}")
}
