//! `nightcrew status`.

use nightcrew_core::api::Request;

use super::session::Session;
use crate::{error::Result, presentation};

pub fn run(session: &Session) -> Result<()> {
    session.show(if session.output.json { Request::Status } else { Request::Glance }, presentation::status::describe)
}
