//! `nightcrew go`: asks for the owner's permission to publish or tag, and lists the answers.

use clap::Subcommand;
use nightcrew_core::api::{AgentRequest, Query, view::GoView};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum GoCommand {
    /// Ask the owner whether you may publish or tag; the answer comes as a message (an agent)
    Ask {
        /// The exact step
        text: String,
    },
    /// Show what was asked, and what the owner answered
    List,
}

impl GoCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::Ask { text } => context.show(AgentRequest::GoAsk { what: files::text(text)? }, |_: &GoView| {
                "The owner has a notice. You have no GO yet: end your turn, and the answer comes as a message.".into()
            }),
            Self::List => context.show(Query::GoList, |all: &Vec<GoView>| {
                if all.is_empty() {
                    "No GO has been asked for.".into()
                } else {
                    all.iter().map(presentation::go::describe).collect()
                }
            }),
        }
    }
}
