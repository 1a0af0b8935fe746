//! Views of Blueprints and of their runs.

use super::{query, view::BlueprintView};
use crate::state::{Blueprint, PhaseKind, RunPhase, RunRecord, RunState, Task, Team, Usage};

pub fn view(team: &Team, blueprint: &Blueprint) -> BlueprintView {
    BlueprintView {
        team: team.charter.name.clone(),
        name: blueprint.name.clone(),
        goal: blueprint.goal.clone(),
        acceptance: blueprint.acceptance.clone(),
        tasks: blueprint.tasks.iter().map(|task| task.id.clone()).collect(),
        enabled: blueprint.is_enabled,
        running: blueprint.running.as_ref().map(|running| running.number),
        last: blueprint.last.clone(),
    }
}

pub fn all(team: &Team) -> Vec<BlueprintView> {
    team.blueprints.values().map(|blueprint| view(team, blueprint)).collect()
}

/// The account of the run in progress, so far.
pub fn running(team: &Team, blueprint: &Blueprint) -> Option<RunRecord> {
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
    let view = query::task(team, task);
    let kind = match task.spec.run {
        _ if task.is_acceptance() => PhaseKind::Acceptance,
        Some(_) => PhaseKind::Command,
        None => PhaseKind::Agent,
    };
    let report = task.report.as_ref();
    RunPhase {
        task: view.id,
        title: view.title,
        kind,
        status: view.status,
        detail: view.detail,
        attempts: task.attempts,
        corrections: task.corrections,
        bounces: task.bounces,
        summary: report.filter(|_| kind == PhaseKind::Agent).map(|report| report.claim.summary.clone()),
        commit: report.and_then(|report| report.commit.clone()),
        checks: task.checks.clone(),
        usage: view.usage,
        started_at: task.started_at,
        stopped_at: task.stopped_at,
    }
}
