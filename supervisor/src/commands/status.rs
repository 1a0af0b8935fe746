//! `nightcrew status`: prints every Team with its tasks, tabs and notices.

use nightcrew_core::api::Overview;

use super::context::CommandContext;
use crate::{error::Result, presentation};

pub fn run(context: &CommandContext) -> Result<()> {
    context.show(if context.output.json { Overview::Status } else { Overview::Glance }, presentation::status::describe)
}
