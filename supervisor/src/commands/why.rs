//! `nightcrew why`.

use clap::Args;
use nightcrew_core::api::{Request, view::WaitView};

use super::Session;
use crate::{
    Result,
    output::{indented, local_time},
};

#[derive(Args)]
pub struct Why {
    /// Only what this task waits for
    task: Option<String>,
}

impl Why {
    pub fn run(self, session: &Session) -> Result<()> {
        session.show(Request::Why { task: self.task }, |waits: &Vec<WaitView>| match waits.is_empty() {
            true => "Nothing is waited for.".into(),
            false => waits.iter().map(words).collect(),
        })
    }
}

fn words(wait: &WaitView) -> String {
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
