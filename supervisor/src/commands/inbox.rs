//! `nightcrew inbox`.

use nightcrew_core::{api::Request, state::InboxEntry};

use super::session::Session;
use crate::{error::Result, presentation};

pub fn run(session: &Session) -> Result<()> {
    session.show(Request::Inbox, |entries: &Vec<InboxEntry>| match entries.is_empty() {
        true => "The inbox is empty.".into(),
        false => entries.iter().map(presentation::inbox::describe).collect(),
    })
}
