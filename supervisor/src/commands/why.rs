//! `nightcrew why`: says what each Team, task and tab waits for.

use clap::Args;
use nightcrew_core::api::{Overview, view::WaitView};

use super::context::CommandContext;
use crate::{error::Result, presentation};

#[derive(Args)]
pub struct WhyArgs {
    /// Only what this task waits for
    task: Option<String>,
}

impl WhyArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        context.show(Overview::Why { task: self.task }, |waits: &Vec<WaitView>| match waits.is_empty() {
            true => "Nothing is waited for.".into(),
            false => waits.iter().map(presentation::why::describe).collect(),
        })
    }
}
