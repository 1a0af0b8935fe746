//! `nightcrew closed`, `nightcrew restore` and `nightcrew undo`.

use nightcrew_core::{api::Request, state::Inventory};

use super::session::Session;
use crate::{error::Result, presentation};

pub fn list(session: &Session) -> Result<()> {
    session.show(Request::Closed, |all: &Vec<Inventory>| match all.is_empty() {
        true => "Recently Closed is empty.".into(),
        false => all.iter().map(presentation::close::list_entry).collect::<Vec<_>>().join("\n"),
    })
}

pub fn run(session: &Session, request: Request) -> Result<()> {
    session.show(request, presentation::close::restored)
}
