//! Prompts for a pair, for the rounds of a standing goal, and for the advisor.

use serde_json::{Value, json};

use super::{block_quoted, clipped, render, worker_kinds};
use crate::state::{Goal, Status, Tab, Task, Team};

pub(crate) fn pair_plan(team: &Team) -> String {
    let view = |task: &Task| {
        let kind = task.spec.kind.as_ref().and_then(|kind| worker_kinds::text(&team.config.settings, kind));
        json!({"spec": task.spec, "kind": kind, "status": task.status.kind()})
    };
    let tasks: Vec<Value> = team.plan_in_order().into_iter().map(view).collect();
    render("pair_plan", &json!({"goal": team.plan.goal, "spec": team.plan.spec, "tasks": tasks}))
}

pub(crate) fn pair_review(team: &Team) -> String {
    let view = |task: &Task| json!({"spec": task.spec, "report": task.report, "checks": task.checks});
    let tasks: Vec<_> = team.plan_in_order().into_iter().map(view).collect();
    render("pair_review", &json!({"tasks": tasks, "rewrites": crate::state::Check::REWRITES}))
}

pub(crate) fn pair_failed(team: &Team) -> String {
    let cause = |task: &&Task| {
        if let Status::Failed { reason } = &task.status {
            Some(format!("task {}: {}", task.spec.id, clipped(reason, 2000)))
        } else {
            None
        }
    };
    format!(
        "The pair's plan has failed, at {}\nThe challenger's work is in the checkout as it left it. For a next plan: `nightcrew send lead TEXT --team {}`",
        team.plan_in_order().iter().find_map(cause).unwrap_or_default(),
        team.config.name
    )
}

pub(crate) fn round(Tab { name, steering, .. }: &Tab, goal: &Goal) -> String {
    format!(
        "Round {} of at most {} toward the standing goal that the owner gave you (revision {}):\n{}\n\nTake the next real step toward \
         it, and end your turn. When you have seen that it holds, run `nightcrew goal complete {name}`, which ends the rounds.",
        goal.rounds,
        goal.budget,
        steering.revision,
        block_quoted(&goal.text)
    )
}

/// The advisor's prompt. Each part is clipped, so that it does not grow with the plan.
pub(crate) fn advisor_question(team: &Team, tab: &Tab, reply: &str) -> String {
    let goal = tab.steering.goal.as_ref().map(|goal| {
        format!("Its standing goal, which is {}:\n{}\n\n", goal.state, block_quoted(&clipped(&goal.text, 4000)))
    });
    let reply = if reply.trim().is_empty() { "(nothing)".into() } else { block_quoted(reply) };
    format!(
        "The agent {} is the Team's {}.\n\n{}Where the Team stands:\n{}\n\nWhat the agent said at the end of its turn:\n{reply}",
        tab.name,
        tab.role,
        goal.unwrap_or_default(),
        block_quoted(&clipped(&super::board(team), 3000))
    )
}
