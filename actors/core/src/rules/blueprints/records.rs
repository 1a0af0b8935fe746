//! Builds the record of a Blueprint's run, task by task.

use crate::{
    prompts,
    state::{Blueprint, PhaseKind, RunPhase, RunRecord, RunState, Task, Team, Usage},
};

/// The record of the run in progress, so far.
pub fn run_so_far(team: &Team, blueprint: &Blueprint) -> Option<RunRecord> {
    let running = blueprint.running.as_ref()?;
    let tasks = team.tasks_of_run(running.number);
    Some(RunRecord {
        blueprint: blueprint.name.clone(),
        number: running.number,
        by: running.by.to_string(),
        state: RunState::Running,
        detail: String::new(),
        started_at: running.started_at,
        ended_at: None,
        usage: tasks.iter().flat_map(|task| task.usage.values().copied()).sum::<Usage>().into(),
        phases: tasks.iter().map(|task| phase(team, task)).collect(),
    })
}

fn phase(team: &Team, task: &Task) -> RunPhase {
    let kind = match task.spec.run {
        _ if task.is_acceptance() => PhaseKind::Acceptance,
        Some(_) => PhaseKind::Command,
        None => PhaseKind::Agent,
    };
    let report = task.report.as_ref();
    RunPhase {
        task: task.spec.id.clone(),
        title: task.spec.title.clone(),
        kind,
        status: task.status.kind(),
        detail: prompts::status_detail(team, task),
        attempts: task.attempts,
        corrections: task.corrections,
        bounces: task.bounces,
        summary: report.filter(|_| kind == PhaseKind::Agent).map(|report| report.claim.summary.clone()),
        commit: report.and_then(|report| report.commit.clone()),
        checks: task.checks.clone(),
        usage: task.usage.values().copied().sum::<Usage>().into(),
        started_at: task.started_at,
        stopped_at: task.stopped_at,
    }
}
