//! `nightcrew goal`: sets and controls an agent's standing goal.

use clap::Subcommand;
use nightcrew_core::api::{Query, Request, SteeringRequest, view::GoalView};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum GoalCommand {
    /// Give an agent a standing goal in place of any other, and arm it: each time it falls idle, a round begins
    Set {
        tab: String,
        text: String,
        /// The most rounds that it gets; by default 256
        #[arg(long, value_name = "N")]
        rounds: Option<u32>,
    },
    /// Show an agent's goal, with its rounds and whether it is armed
    Show { tab: String },
    /// Start no further round
    Pause { tab: String },
    /// Make the goal active and arm it; a spent budget is renewed
    Resume { tab: String },
    /// Say that the goal is reached, which ends its rounds
    Complete { tab: String },
    /// Take the goal away
    Clear { tab: String },
}

impl GoalCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let request: Request = match self {
            Self::Set { tab, text, rounds } => {
                SteeringRequest::GoalSet { tab, text: files::text(text)?, rounds }.into()
            }
            Self::Show { tab } => Query::GoalShow { tab }.into(),
            Self::Pause { tab } => SteeringRequest::GoalPause { tab }.into(),
            Self::Resume { tab } => SteeringRequest::GoalResume { tab }.into(),
            Self::Complete { tab } => SteeringRequest::GoalComplete { tab }.into(),
            Self::Clear { tab } => {
                return context.show(SteeringRequest::GoalClear { tab }, |view: &GoalView| {
                    format!("{} has no goal any more.", view.tab)
                });
            }
        };
        context.show(request, presentation::goal::describe)
    }
}
