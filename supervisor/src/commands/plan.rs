//! `nightcrew plan`: shows, imports, exports, approves and pauses a plan.

use std::path::PathBuf;

use clap::Subcommand;
use nightcrew_core::api::{PlanFile, PlanRequest, Query, Request};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum PlanCommand {
    /// Show where each task stands
    Show,
    /// Replace a draft with a plan file; after approval, add its new tasks and update the others
    Import { file: PathBuf },
    /// Change the plan in $VISUAL or $EDITOR
    Edit,
    /// Replace the specification; Workers that are at work are told what changed
    Spec {
        /// The whole new text
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// End those Workers' turns, so that they read it at once
        #[arg(long)]
        now: bool,
        /// A task that the change touches; the Workers of others are then not woken for it
        #[arg(long = "task", value_name = "ID", value_delimiter = ',')]
        tasks: Vec<String>,
    },
    /// Print the plan as a plan file
    Export,
    /// Bind the Team's live Planner to the plan, so that it may go on editing after approval
    Adopt,
    /// Check the draft and make it active, or with confirm_plan show it to the owner (the Orchestrator, or a lead)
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
                context.output.show_file(&plan, &presentation::plan::as_toml(&plan)?);
                return Ok(());
            }
            Self::Account(args) => return args.run(context),
            Self::Edit => return super::plan_edit::run(context),
            Self::Spec { text, now, tasks } => {
                return context.show(
                    PlanRequest::PlanSpec { text: files::text(text)?, now, tasks },
                    presentation::plan::spec_change,
                );
            }
            Self::Show => Query::PlanShow.into(),
            Self::Adopt => PlanRequest::PlanAdopt.into(),
            Self::Approve => PlanRequest::PlanApprove.into(),
            Self::Pause => PlanRequest::PlanPause.into(),
            Self::Resume => PlanRequest::PlanResume.into(),
        };
        context.show(request, presentation::plan::describe)
    }
}
