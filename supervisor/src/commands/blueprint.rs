//! `nightcrew blueprint`.

use std::{cell::RefCell, collections::BTreeSet, path::PathBuf, process::ExitCode};

use clap::Subcommand;
use nightcrew_core::{
    api::{
        Request,
        view::{BlueprintView, NoticeView},
    },
    state::{PhaseKind, RunPhase, RunRecord, RunState},
};
use nightcrew_schedules::Wait;

use super::Session;
use crate::{
    Result, files,
    output::{aside, brief, counted, indented, local_time, table},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Blueprint {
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

impl Blueprint {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let row = |view: &BlueprintView| rows(std::slice::from_ref(view));
        match self {
            Self::Run { name, wait: true } => return wait_for(session, name),
            Self::Run { name, .. } => {
                session.show(Request::BlueprintRun { name }, |BlueprintView { name, running, .. }: &BlueprintView| {
                    format!(
                        "Run {} of {name} has begun. See it with `nightcrew blueprint history {name}`.",
                        running.unwrap_or_default()
                    )
                })
            }
            Self::Add { name, file } => session.show(
                Request::BlueprintAdd { name, file: Box::new(files::plan::read(&file)?) },
                |view: &BlueprintView| {
                    format!(
                        "{}A run lands only if this passes on all of its work:\n{}",
                        row(view),
                        indented(&view.acceptance, 2)
                    )
                },
            ),
            Self::List => session.show(Request::BlueprintList, |all: &Vec<BlueprintView>| {
                if all.is_empty() {
                    "There is no Blueprint. Add one with `nightcrew blueprint add NAME FILE`.".into()
                } else {
                    rows(all)
                }
            }),
            Self::History { name, last } => session
                .show(Request::BlueprintHistory { name, last: last.into() }, |runs: &Vec<RunRecord>| history(runs)),
            Self::Cancel { name } => session.show(Request::BlueprintCancel { name }, row),
            Self::Enable { name } => session.show(Request::BlueprintSwitch { name, enabled: true }, row),
            Self::Disable { name } => session.show(Request::BlueprintSwitch { name, enabled: false }, row),
            Self::Remove { name } => session.show(Request::BlueprintRemove { name }, |view: &BlueprintView| {
                format!("Blueprint {} is removed.", view.name)
            }),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// A cron may start the next run before this one has been read.
fn wait_for(session: &Session, name: String) -> Result<ExitCode> {
    let started: BlueprintView = session.client.call(Request::BlueprintRun { name: name.clone() })?;
    let has_ended = |run: &RunRecord| Some(run.number) >= started.running && run.state != RunState::Running;
    let shown = RefCell::new(BTreeSet::new());
    let is_settled = |runs: &Vec<RunRecord>| {
        let notices = || session.client.call::<Vec<NoticeView>>(Request::NoticeList).unwrap_or_default();
        let is_over = runs.iter().any(has_ended);
        for notice in if is_over { Vec::new() } else { notices() } {
            if notice.team == started.team && shown.borrow_mut().insert(notice.id.clone()) {
                aside(&format!("NEEDS YOU\n{}", indented(&super::notice::words(&notice), 2).trim_end()));
            }
        }
        is_over
    };
    let runs = session.client.wait_for(&Request::BlueprintHistory { name, last: 5 }, is_settled)?;
    let run = runs.iter().find(|run| has_ended(run)).expect("that was waited for");
    session.output.show(run, account);
    Ok(if run.state == RunState::Accepted { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn rows(all: &[BlueprintView]) -> String {
    table(all.iter().map(|view| {
        let run = match (view.running, &view.last) {
            (Some(number), _) => format!("run {number} is running"),
            (None, Some(last)) => format!("run {} {}, {}", last.number, last.state, local_time(last.at, "%a %F %R")),
            (None, None) => "has never run".into(),
        };
        [
            view.name.clone(),
            if view.enabled { "enabled" } else { "disabled" }.into(),
            counted(view.tasks.len(), "task"),
            run,
            brief(&view.goal),
        ]
    }))
}

pub fn history(runs: &[RunRecord]) -> String {
    if runs.is_empty() { "It has never run.".into() } else { runs.iter().map(account).collect::<Vec<_>>().join("\n") }
}

fn account(run: &RunRecord) -> String {
    let took =
        run.ended_at.map(|end| format!(", took {}", Wait::spanning(run.started_at, end).rounded())).unwrap_or_default();
    let used = if run.usage.turns == 0 { "no model turn".into() } else { run.usage.to_string() };
    let detail = if run.detail.is_empty() {
        String::new()
    } else {
        format!("; {}", run.detail.lines().next().unwrap_or_default().trim_end_matches(':'))
    };
    let phases: String = run.phases.iter().map(phase).collect();
    format!(
        "Run {} of {}: {}{detail}\n  Started by {} on {}{took}; {used}\n{}",
        run.number,
        run.blueprint,
        run.state,
        run.by,
        local_time(run.started_at, "%a %F %T"),
        indented(&phases, 2)
    )
}

fn phase(phase: &RunPhase) -> String {
    let retries = [
        (phase.attempts.saturating_sub(1), "further attempt"),
        (phase.corrections, "correction"),
        (phase.bounces, "bounce"),
    ];
    let mut facts: Vec<String> = phase
        .started_at
        .zip(phase.stopped_at)
        .map(|(from, to)| Wait::spanning(from, to).rounded().to_string())
        .into_iter()
        .collect();
    facts.extend(retries.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count as usize, noun)));
    facts.extend((phase.kind == PhaseKind::Agent && phase.usage.turns > 0).then(|| phase.usage.to_string()));
    let evidence = phase.checks.iter().map(|check| {
        let note = if check.ok && !matches!(check.gate.as_str(), "run" | "canonical") { "" } else { &check.note };
        format!(
            "{} {}: {}\n{}",
            if check.ok { "ok " } else { "RED" },
            check.gate,
            brief(&check.item),
            indented(note, 6)
        )
    });
    let detail = if phase.checks.iter().all(|check| check.ok) { phase.detail.as_str() } else { "" };
    let body = [facts.join(", "), detail.to_owned(), phase.summary.clone().unwrap_or_default(), evidence.collect()];
    format!("{} ({}): {}\n{}", phase.task, phase.kind, phase.status, body.map(|part| indented(&part, 4)).concat())
}
