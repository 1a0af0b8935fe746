//! `nightcrew blueprint`: saves plans that code runs, starts them, and shows their runs.

use std::{cell::RefCell, collections::BTreeSet, path::PathBuf, process::ExitCode};

use clap::Subcommand;
use nightcrew_core::{
    api::{
        BlueprintRequest, Overview, Query,
        view::{BlueprintView, NoticeView},
    },
    state::{RunRecord, RunState},
};

use super::context::CommandContext;
use crate::{
    error::Result,
    files,
    output::print_stderr,
    presentation::{self, text::indented},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum BlueprintCommand {
    /// Save a plan file as a Blueprint, or replace the one of that name
    Add { name: String, file: PathBuf },
    /// Start a run, beside the Team's plan
    Run {
        name: String,
        /// Return when it has ended, with exit code 0 only if it was accepted
        #[arg(long)]
        wait: bool,
    },
    /// Show each Blueprint, with its last run
    List,
    /// Show runs, with each phase's evidence, retries and cost
    History {
        name: String,
        /// How many of the newest
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
        last: u16,
    },
    /// End the run in progress; nothing of it lands, and its commits are kept
    Cancel { name: String },
    /// Let a Blueprint run again
    Enable { name: String },
    /// Keep a Blueprint from starting, by hand or from a cron
    Disable { name: String },
    /// Delete a Blueprint
    Remove { name: String },
}

impl BlueprintCommand {
    pub fn run(self, context: &CommandContext) -> Result<ExitCode> {
        let row = |view: &BlueprintView| presentation::blueprint::rows(std::slice::from_ref(view));
        match self {
            Self::Run { name, wait: true } => return wait_for(context, name),
            Self::Run { name, .. } => context.show(
                BlueprintRequest::BlueprintRun { name },
                |BlueprintView { name, running, .. }: &BlueprintView| {
                    format!(
                        "Run {} of {name} has begun. See it with `nightcrew blueprint history {name}`.",
                        running.unwrap_or_default()
                    )
                },
            ),
            Self::Add { name, file } => context.show(
                BlueprintRequest::BlueprintAdd { name, file: Box::new(files::plan::read_with_tasks(&file)?) },
                |view: &BlueprintView| {
                    format!(
                        "{}A run lands only if this passes on all of its work:\n{}",
                        row(view),
                        indented(&view.acceptance, 2)
                    )
                },
            ),
            Self::List => context.show(Overview::BlueprintList, |all: &Vec<BlueprintView>| {
                if all.is_empty() {
                    "There is no Blueprint. Add one with `nightcrew blueprint add NAME FILE`.".into()
                } else {
                    presentation::blueprint::rows(all)
                }
            }),
            Self::History { name, last } => context
                .show(Query::BlueprintHistory { name, last: last.into() }, |runs: &Vec<RunRecord>| {
                    presentation::blueprint::history(runs)
                }),
            Self::Cancel { name } => context.show(BlueprintRequest::BlueprintCancel { name }, row),
            Self::Enable { name } => context.show(BlueprintRequest::BlueprintSwitch { name, enabled: true }, row),
            Self::Disable { name } => context.show(BlueprintRequest::BlueprintSwitch { name, enabled: false }, row),
            Self::Remove { name } => context
                .show(BlueprintRequest::BlueprintRemove { name }, |view: &BlueprintView| {
                    format!("Blueprint {} is removed.", view.name)
                }),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Starts a run and waits for its end. It reads several runs, since a cron may start the next one meanwhile.
fn wait_for(context: &CommandContext, name: String) -> Result<ExitCode> {
    let started: BlueprintView = context.client.call(BlueprintRequest::BlueprintRun { name: name.clone() })?;
    let has_ended = |run: &RunRecord| Some(run.number) >= started.running && run.state != RunState::Running;
    let shown = RefCell::new(BTreeSet::new());
    let is_settled = |runs: &Vec<RunRecord>| {
        let notices = || context.client.call::<Vec<NoticeView>>(Overview::NoticeList).unwrap_or_default();
        let is_over = runs.iter().any(has_ended);
        for notice in if is_over { Vec::new() } else { notices() } {
            if notice.team == started.team && shown.borrow_mut().insert(notice.id.clone()) {
                print_stderr(&format!(
                    "NEEDS YOU\n{}",
                    indented(&presentation::notice::describe(&notice), 2).trim_end()
                ));
            }
        }
        is_over
    };
    let runs = context.client.wait_for(&Query::BlueprintHistory { name, last: 5 }.into(), is_settled)?;
    let run = runs.iter().find(|run| has_ended(run)).expect("that was waited for");
    context.output.show(run, presentation::blueprint::run);
    Ok(if run.state == RunState::Accepted { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
