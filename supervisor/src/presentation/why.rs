//! What a Team, a task or a tab waits for.

use nightcrew_core::api::view::WaitView;

use super::{text::indented, time::local_time};

pub fn describe(wait: &WaitView) -> String {
    let subject =
        wait.task.as_ref().map(|task| &task.0).or(wait.tab.as_ref()).map(|name| format!(" {name}")).unwrap_or_default();
    let person = wait.waits_for.as_deref().map(|name| format!(" for {}", if name == "owner" { "you" } else { name }));
    let deadline = wait.until.map(|until| format!(" until {} at the latest", local_time(until, "%a %T")));
    format!(
        "{}{subject} waits{}{}\n{}",
        wait.team,
        person.unwrap_or_default(),
        deadline.unwrap_or_default(),
        indented(&wait.text, 2)
    )
}
