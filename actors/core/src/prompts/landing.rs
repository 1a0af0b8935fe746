//! What the host says about a landing.

use serde_json::json;

use super::{block_quoted, render};
use crate::{
    api::view::WaveView,
    state::{Status, Task, Team},
};

pub(crate) fn merge_first(fault: &str, destination: &str) -> String {
    format!(
        "your lane {fault} {destination} as it is now. Bring it up to date with git merge {destination}, and mend what breaks. If it is up to date, the test relies on something in your lane that is not committed."
    )
}

pub(crate) fn rebase_first(destination: &str, fork: &str) -> String {
    format!(
        "{destination} was rewritten, and your lane still has commits that were taken off it. Do not merge. Move your own commits with git rebase --onto {destination} {fork:.12}, and resolve the conflicts without bringing back what was taken off."
    )
}

pub(crate) fn breaks_the_suite(destination: &str) -> String {
    format!(
        "the owner's whole suite passes on {destination}, and fails with your lane merged in. Run git merge {destination}, find the change of yours that breaks it, and mend that without weakening a test. You may run the suite now."
    )
}

pub(crate) fn not_landed(team: &Team, task: &Task) -> String {
    let id = &task.spec.id;
    let why =
        task.history.iter().rev().find(|note| note.text.starts_with("bounced") || note.text.starts_with("not landed"));
    let next = match (&task.status, &task.attempt) {
        (Status::Pending, _) => format!("Its Worker is gone, so start another: `nightcrew task dispatch {id}`"),
        (Status::InProgress, Some(attempt)) => {
            format!("{} has it back, and will report again.", team.tabs[&attempt.worker].name)
        }
        _ => format!("See `nightcrew task show {id}`."),
    };
    format!("{}\n{next}", why.map_or("not landed", |note| &note.text))
}

pub(crate) fn landing_waits(team: &Team, reason: &str) -> String {
    format!(
        "Landing on {} waits, and nothing of yours was touched: {reason}\nIt goes on by itself once the way is clear.",
        team.config.place.destination
    )
}

pub(crate) fn landing_is_half_written(team: &Team, reason: &str) -> String {
    format!(
        "Landing on {} was cut off, and its checkout may have some of the new files: {reason}\nYour own edits are as you left them. It is finished by itself once the way is clear.",
        team.config.place.destination
    )
}

pub(crate) fn release_failed(verdict: &str, output: &str) -> String {
    format!(
        "Every task is settled, but {verdict}:\n{}\n\nAdd a task that mends it, with `nightcrew plan import FILE`, and \
         dispatch it. Otherwise the plan ends as failed.",
        block_quoted(output)
    )
}

pub(crate) fn landing(wave: &WaveView) -> String {
    render("landing", &json!(wave))
}
