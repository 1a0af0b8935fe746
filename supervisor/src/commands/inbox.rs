//! `nightcrew inbox`: prints the messages to the owner.

use nightcrew_core::{api::Overview, state::InboxEntry};

use super::context::CommandContext;
use crate::{error::Result, presentation};

pub fn run(context: &CommandContext) -> Result<()> {
    context.show(Overview::Inbox, |entries: &Vec<InboxEntry>| match entries.is_empty() {
        true => "The inbox is empty.".into(),
        false => entries.iter().map(presentation::inbox::describe).collect(),
    })
}
