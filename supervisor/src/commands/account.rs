//! `nightcrew plan account`: the Orchestrator's closing account.

use clap::Args;
use nightcrew_core::api::{NewAccount, PlanRequest};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Args)]
pub struct AccountArgs {
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl AccountArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let account = NewAccount { text: files::text(self.text)? };
        context.show(PlanRequest::PlanAccount(account), presentation::plan::describe)
    }
}
