//! `nightcrew closed`, `nightcrew restore` and `nightcrew undo`: lists closes, and brings one back.

use nightcrew_core::{
    api::{DaemonRequest, Request},
    state::Inventory,
};

use super::context::CommandContext;
use crate::{error::Result, presentation};

pub fn list(context: &CommandContext) -> Result<()> {
    context.show(DaemonRequest::Closed, |all: &Vec<Inventory>| match all.is_empty() {
        true => "Recently Closed is empty.".into(),
        false => all.iter().map(presentation::close::list_entry).collect::<Vec<_>>().join("\n"),
    })
}

pub fn run(context: &CommandContext, request: Request) -> Result<()> {
    context.show(request, presentation::close::restored)
}
