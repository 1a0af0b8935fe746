//! `nightcrew goal`: sets and controls an agent's standing goal.

use clap::Subcommand;
use nightcrew_core::api::{Request, view::GoalView};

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
        let request = match self {
            Self::Set { tab, text, rounds } => Request::GoalSet { tab, text: files::text(text)?, rounds },
            Self::Show { tab } => Request::GoalShow { tab },
            Self::Pause { tab } => Request::GoalPause { tab },
            Self::Resume { tab } => Request::GoalResume { tab },
            Self::Complete { tab } => Request::GoalComplete { tab },
            Self::Clear { tab } => {
                return context
                    .show(Request::GoalClear { tab }, |view: &GoalView| format!("{} has no goal any more.", view.tab));
            }
        };
        context.show(request, presentation::goal::describe)
    }
}
