//! `nightcrew plan account`: the Orchestrator's closing account.

use clap::{Args, ValueEnum};
use nightcrew_core::{
    api::{NewAccount, PlanRequest, view::PlanView},
    state::GoalMet,
};

use super::context::CommandContext;
use crate::{error::Result, files};

#[derive(Args)]
pub struct AccountArgs {
    /// What the owner can do now, and what is missing
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Whether the owner's goal is met, in your judgement
    #[arg(long, ignore_case = true)]
    met: Option<MetArg>,
    /// Something that is untested, assumed or decided for the owner; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    caveat: Vec<String>,
    /// What the owner should look at first, and why; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    look_at: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum MetArg {
    Yes,
    Partly,
    No,
}

impl AccountArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let met = self.met.map(|met| match met {
            MetArg::Yes => GoalMet::Yes,
            MetArg::Partly => GoalMet::Partly,
            MetArg::No => GoalMet::No,
        });
        let account = NewAccount { text: files::text(self.text)?, met, caveats: self.caveat, look_at: self.look_at };
        context.show(PlanRequest::PlanAccount(account), |_: &PlanView| {
            "Your account is stored, and is in the owner's inbox.".into()
        })
    }
}
