//! `nightcrew ask`: an agent's question for the owner.

use clap::Args;
use nightcrew_core::api::{AgentRequest, view::NoticeView};

use super::context::CommandContext;
use crate::{error::Result, files};

#[derive(Args)]
pub struct AskArgs {
    /// The question, with all that the owner needs to answer it
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// An answer to offer; the owner can also write another
    #[arg(long = "choice", value_name = "WORD")]
    choices: Vec<String>,
}

impl AskArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        context.show(AgentRequest::Ask { text: files::text(self.text)?, choices: self.choices }, |notice: &NoticeView| {
            format!(
                "The owner has your question, as notice {}. Do what does not depend on it, and end your turn. The answer comes as a message.",
                notice.id
            )
        })
    }
}
