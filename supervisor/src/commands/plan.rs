//! `nightcrew plan`: shows, imports, exports, approves and pauses a plan.

use std::path::PathBuf;

use clap::Subcommand;
use nightcrew_core::api::{PlanFile, PlanRequest, Query, Request};

use super::context::CommandContext;
use crate::{
    error::{Result, io_failure},
    files, presentation,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PlanCommand {
    /// Show where each task stands
    Show,
    /// Replace a draft with a plan file; after approval, add its new tasks and update the others
    Import { file: PathBuf },
    /// Print the plan as a plan file
    Export,
    /// Bind the Team's live Planner to the plan, so that it may go on editing after approval
    Adopt,
    /// Check the draft and make it active (the Orchestrator, or a pair's lead)
    Approve,
    /// Stop dispatching and landing, and start no turn but for your own messages; running turns finish
    Pause,
    /// Continue a paused plan, or judge a failed one again
    Resume,
    /// Give the owner a closing account of the plan (the Orchestrator, or a pair's lead)
    Account(super::account::AccountArgs),
}

impl PlanCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let request: Request = match self {
            Self::Import { file } => {
                return context
                    .show(PlanRequest::PlanImport(Box::new(files::plan::read(&file)?)), presentation::plan::edited);
            }
            Self::Export => {
                let plan: PlanFile = context.client.call(Query::PlanExport)?;
                let text = toml::to_string(&plan).map_err(io_failure("The plan cannot be written as TOML"))?;
                context.output.show_file(&plan, &text);
                return Ok(());
            }
            Self::Account(args) => return args.run(context),
            Self::Show => Query::PlanShow.into(),
            Self::Adopt => PlanRequest::PlanAdopt.into(),
            Self::Approve => PlanRequest::PlanApprove.into(),
            Self::Pause => PlanRequest::PlanPause.into(),
            Self::Resume => PlanRequest::PlanResume.into(),
        };
        context.show(request, presentation::plan::describe)
    }
}
