//! `nightcrew inbox`.

use nightcrew_core::{api::Request, state::InboxEntry};

use super::Session;
use crate::{
    Result,
    output::{indented, local_time},
};

pub fn run(session: &Session) -> Result<()> {
    let words = |entry: &InboxEntry| {
        format!(
            "{} {}: {} from {}\n{}\n",
            local_time(entry.at, "%F %T"),
            entry.team,
            entry.kind,
            entry.from,
            indented(&entry.text, 4)
        )
    };
    session.show(Request::Inbox, |entries: &Vec<InboxEntry>| match entries.is_empty() {
        true => "The inbox is empty.".into(),
        false => entries.iter().map(words).collect(),
    })
}
