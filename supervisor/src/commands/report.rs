//! `nightcrew report`: hands in a Worker's result.

use clap::{Args, ValueEnum};
use nightcrew_core::{
    api::{AgentRequest, view::TaskView},
    state::{Claim, ClaimKind, Role},
};
use serde_json::json;

use super::context::CommandContext;
use crate::{error::Result, files};

#[derive(Args)]
pub struct ReportArgs {
    #[arg(ignore_case = true)]
    outcome: OutcomeArg,
    /// What was done and how it was checked, or what stands in the way
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    summary: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum OutcomeArg {
    Done,
    Blocked,
    Failed,
}

impl ReportArgs {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let kind = match self.outcome {
            OutcomeArg::Done => ClaimKind::Done,
            OutcomeArg::Blocked => ClaimKind::Blocked,
            OutcomeArg::Failed => ClaimKind::Failed,
        };
        let claim = Claim { kind, summary: files::text(self.summary)?, at: None };
        // A challenger's report goes straight to the daemon. If it waited in the journal, the challenger's next command
        // would arrive before it.
        if std::env::var("NIGHTCREW_ROLE").is_ok_and(|role| role == Role::Challenger.to_string()) {
            let stored =
                json!({"spooled": false, "task": context.client.call::<TaskView>(AgentRequest::Report(claim))?});
            let next = if kind == ClaimKind::Done {
                "Start the next task, or after the last, end your turn."
            } else {
                "End your turn."
            };
            context.output.show(&stored, |_| format!("Your report is stored. {next}"));
            return Ok(());
        }
        let task: Option<TaskView> = context.client.report(claim)?;
        let open = task
            .iter()
            .filter(|_| kind == ClaimKind::Done)
            .flat_map(|task| task.open_criteria.clone())
            .collect::<Vec<_>>()
            .join(",");
        let warning = (!open.is_empty()).then(|| {
            format!("These criteria are not marked done: {open}. If they hold: `nightcrew checklist set {open} done`")
        });
        let stored = json!({"spooled": task.is_none(), "task": task, "warning": warning});
        let warning = warning.map(|warning| format!("Warning: {warning}\n")).unwrap_or_default();
        context
            .output
            .show(&stored, |_| format!("Your report is stored.\n{warning}End your turn now; it is checked then."));
        Ok(())
    }
}
