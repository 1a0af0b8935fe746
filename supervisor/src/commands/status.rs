//! `nightcrew status`: prints every Team with its tasks, tabs and notices.

use nightcrew_core::api::Overview;
use serde_json::value::RawValue;

use super::context::CommandContext;
use crate::{error::Result, presentation};

pub fn run(context: &CommandContext) -> Result<()> {
    match context.output.json {
        // The answer can have megabytes, so it is printed as it came.
        true => context.show::<Box<RawValue>>(Overview::Status, |_| String::new()),
        false => context.show(Overview::Glance, presentation::status::describe),
    }
}
