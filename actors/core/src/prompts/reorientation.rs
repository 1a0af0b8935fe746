//! Tells an agent its role and where its work stands, after its context was compacted or cleared.

use serde_json::json;

use super::{brief, clipped, pair_plan, pair_review, pair_stage, render, status_detail};
use crate::state::{Acknowledgement, Memory, MessageKind, Role, Tab, Task, Team};

/// The most tasks that [`board`] lists. Unfinished tasks come first.
const BOARD_ROWS: usize = 60;

/// An overview of the tasks and their statuses.
pub(crate) fn board(team: &Team) -> String {
    let mut tasks = team.tasks_in_order();
    tasks.retain(|task| {
        task.is_planned() || (task.run_number().is_none() && !task.is_final() && !task.is_a_builders_lane())
    });
    tasks.sort_by_key(|task| task.is_final());
    let rows = tasks.iter().take(BOARD_ROWS).map(|task| {
        let detail = clipped(status_detail(team, task).lines().next().unwrap_or_default(), 200);
        let status = pair_stage(team, task).map_or(json!(task.status.kind()), |stage| json!(stage));
        let worker = task.attempt.as_ref().map(|attempt| &team.tabs[&attempt.worker].name);
        json!({"id": task.spec.id, "status": status, "worker": worker, "detail": detail})
    });
    let values = json!({
        "goal": clipped(&team.plan.goal, 4000),
        "state": team.plan.state,
        "tasks": rows.collect::<Vec<_>>(),
        "more": tasks.len().saturating_sub(BOARD_ROWS),
    });
    render("board", &values)
}

/// Restates an agent's role and current work, since it may have lost its context.
pub(crate) fn standing(team: &Team, tab: &Tab) -> String {
    let who = format!("You are {}, the {} of nightcrew Team {}.", tab.name, tab.role, team.config.name);
    match (tab.role, team.task_held_by(tab)) {
        (Role::Reviewer, _) if let Some(task) = team.under_review() => {
            format!("{who}\n\n{}", super::review_question(task))
        }
        (Role::Curator, _) => {
            let digest = team.curator.round.iter().map(|round| round.record.digest.as_str());
            format!("{who} Your digest:\n{}", digest.collect::<String>())
        }
        (Role::Challenger, _)
            if team.plan.pair.as_ref().is_some_and(|pair| pair.phase == crate::state::PairPhase::Executing) =>
        {
            format!("{who} This is the plan that you are in the middle of.\n\n{}", pair_plan(team))
        }
        (Role::Lead, _)
            if team.plan.pair.as_ref().is_some_and(|pair| pair.phase == crate::state::PairPhase::Review)
                && team.queued_for(tab.id).all(|message| message.kind != MessageKind::Review) =>
        {
            format!("{who}\n{}\n\n{}", board(team), pair_review(team))
        }
        (Role::Worker | Role::Cartographer, None) => {
            format!(
                "{who} You have no task{}.",
                tab.taskless.as_ref().map(|taskless| format!(", and work for {}", taskless.parent)).unwrap_or_default()
            )
        }
        (_, Some(task)) => {
            let id = &task.spec.id;
            format!(
                "{who} Your task is {id}, and it is {} ({}). `nightcrew task show {id}` has the whole of it, and \
                 `git log` what you have committed. Work on it ends with `nightcrew report done --summary TEXT`.",
                task.status.kind(),
                status_detail(team, task)
            )
        }
        _ => format!("{who}\n{}", board(team)),
    }
}

/// What opens the next turn of an agent whose context was compacted or cleared: the kind and the text of each part.
pub(crate) fn after_lost_context(team: &Team, tab: &Tab) -> Vec<(&'static str, String)> {
    let standing = || ("standing", standing(team, tab));
    // Until then, the brief is still to come as a message of its own.
    let is_briefed =
        |task: &&Task| task.attempt.as_ref().is_some_and(|attempt| attempt.acknowledgement == Acknowledgement::Given);
    match (tab.memory, team.task_held_by(tab).filter(is_briefed)) {
        (Memory::New | Memory::Whole, _) => Vec::new(),
        (Memory::Cleared, Some(task)) => {
            team.provider_of(tab).tools.then(standing).into_iter().chain([("brief", brief(team, task))]).collect()
        }
        _ => vec![standing()],
    }
}
