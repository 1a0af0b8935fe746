//! `nightcrew status`: prints every Team with its tasks, tabs and notices.

use nightcrew_core::api::Overview;

use super::context::CommandContext;
use crate::{error::Result, output::print_line, presentation};

pub fn run(context: &CommandContext) -> Result<()> {
    match context.output.json {
        // The answer can have megabytes, so it is printed as it came.
        true => context.client.call_for_json(Overview::Status).map(|json| print_line(json.get())),
        false => context.show(Overview::Glance, presentation::status::describe),
    }
}
