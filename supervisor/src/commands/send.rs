//! `nightcrew send`: sends a message to a tab or to the owner.

use clap::Args;
use nightcrew_core::api::{AgentRequest, view::SentView};

use super::context::CommandContext;
use crate::{error::Result, files};

#[derive(Args)]
pub struct SendArgs {
    /// A tab's name, or owner
    tab: String,
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl SendArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let request = AgentRequest::Send { to: self.tab, text: files::text(self.text)? };
        context.show(request, |sent: &SentView| {
            let warning =
                if sent.is_lost { " That tab is lost, and waits to be started again: `nightcrew why`." } else { "" };
            format!("Message {} to {} is {}.{warning}", sent.id, sent.to, sent.state)
        })
    }
}
