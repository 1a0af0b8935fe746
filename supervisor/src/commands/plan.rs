//! `nightcrew plan`.

use std::path::PathBuf;

use clap::Subcommand;
use nightcrew_core::api::{
    PlanFile, Request,
    view::{EditedPlan, PlanView, TaskView},
};

use super::Session;
use crate::{
    Result, files,
    output::{brief, indented, io_failure, table},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Plan {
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
    /// Stop dispatching and landing; Workers finish their tasks
    Pause,
    /// Continue a paused plan, or judge a failed one again
    Resume,
}

impl Plan {
    pub fn run(self, session: &Session) -> Result<()> {
        let request = match self {
            Self::Import { file } => {
                return session.show(Request::PlanImport(Box::new(files::plan::read(&file)?)), edited);
            }
            Self::Export => {
                let plan: PlanFile = session.client.call(Request::PlanExport)?;
                let text = toml::to_string(&plan).map_err(io_failure("The plan cannot be written as TOML"))?;
                session.output.show(&plan, |_| text);
                return Ok(());
            }
            Self::Show => Request::PlanShow,
            Self::Adopt => Request::PlanAdopt,
            Self::Approve => Request::PlanApprove,
            Self::Pause => Request::PlanPause,
            Self::Resume => Request::PlanResume,
        };
        session.show(request, words)
    }
}

fn words(plan: &PlanView) -> String {
    let goal = if plan.goal.is_empty() { String::new() } else { format!(": {}", brief(&plan.goal)) };
    format!("Plan ({}){goal}\n{}{}", plan.state, indented(&tasks(&plan.tasks), 2), release(plan))
}

fn edited(edited: &EditedPlan) -> String {
    let faults: String = edited.faults.iter().map(|fault| format!("- {fault}\n")).collect();
    words(&edited.plan)
        + &if faults.is_empty() { faults } else { format!("Approval will refuse these faults:\n{faults}") }
}

pub fn tasks(tasks: &[TaskView]) -> String {
    let row = |task: &TaskView| {
        let overridden =
            task.overridden.as_ref().map(|reason| format!("; accepted over red checks: {}", brief(reason)));
        let proposal = if task.unreviewed_proposal && task.worker.is_some() { "; unreviewed proposal" } else { "" };
        let flaky = task.flaky.first().map(|command| format!("; flaky: {}", brief(command))).unwrap_or_default();
        let detail = brief(&task.detail) + &overridden.unwrap_or_default() + proposal + &flaky;
        [
            task.id.to_string(),
            task.stage.map_or(task.status.to_string(), |stage| stage.to_string()),
            task.worker.clone().unwrap_or_default(),
            detail,
        ]
    };
    table(tasks.iter().map(row))
}

pub fn release(plan: &PlanView) -> String {
    let Some(release) = &plan.release else {
        return plan.error.as_ref().map(|error| format!("It is undelivered: {error}\n")).unwrap_or_default();
    };
    let commit = release.commit.as_deref().unwrap_or("no commit");
    match release.ok {
        true => format!("The release gate passed on {commit}.\n"),
        false => format!("The release gate failed on {commit}:\n{}", indented(&release.note, 2)),
    }
}
