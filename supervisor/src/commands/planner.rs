//! `nightcrew planner`: starts a Planner in a Team that is already at work.

use clap::Subcommand;
use nightcrew_core::api::{PlanRequest, view::TabView};

use super::context::CommandContext;
use crate::{error::Result, files};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PlannerCommand {
    /// Start a Planner, which may add to the plan and change it
    Start {
        /// What it is to plan
        text: String,
        #[arg(long, value_name = "NAME")]
        provider: Option<String>,
        #[arg(long, value_name = "NAME")]
        model: Option<String>,
    },
}

impl PlannerCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let Self::Start { text, provider, model } = self;
        context.show(PlanRequest::PlannerStart { text: files::text(text)?, provider, model }, |TabView { name, .. }: &TabView| {
            format!("{name} is starting. The Orchestrator is told when it has changed the plan. When you need it no more: `nightcrew tab close {name}`")
        })
    }
}
