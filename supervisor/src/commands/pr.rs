//! `nightcrew pr`: answers the remarks on a Team's pull request.

use clap::Subcommand;
use nightcrew_core::api::{ForgeRequest, view::TeamView};

use super::context::CommandContext;
use crate::{error::Result, files};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PrCommand {
    /// Answer a reviewer's remark, in a comment on the pull request
    Answer {
        #[arg(value_name = "N")]
        number: u64,
        text: String,
        /// The task that meets the remark; the answer waits for its commit and names it
        #[arg(long, value_name = "ID")]
        task: Option<String>,
    },
}

impl PrCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let Self::Answer { number, text, task } = self;
        let when = if task.is_some() { ", once its task's commit is pushed" } else { "" };
        context.show(ForgeRequest::PrAnswer { number, text: files::text(text)?, task }, |_: &TeamView| {
            format!("The host posts the answer to remark {number}{when}.")
        })
    }
}
