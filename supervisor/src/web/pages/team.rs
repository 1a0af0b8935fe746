//! The list of Teams, and one Team's page.

use std::sync::Arc;

use axum::extract::{Path, Query as Parameters};
use nightcrew_core::{
    api::{
        Overview, Query,
        view::{PlanView, SpendingView, TaskView, TeamView, WaitView},
    },
    state::{Measure, PlanState, Seat},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    needs::{recipient, takes_messages},
    task_parts::{self, GROUPS, group},
};
use crate::{
    presentation::{self, time::Clock},
    web::reader::{Page, Reader, clock},
};

const TASKS_ON_A_PAGE: usize = 50;
const WAITS: usize = 12;

#[derive(Deserialize)]
pub struct TaskFilter {
    /// The name of one of the groups.
    #[serde(default)]
    show: String,
    /// A part of a task's id or title.
    #[serde(default)]
    find: String,
    page: Option<usize>,
}

pub async fn teams(reader: Reader) -> Page {
    let teams: Vec<Value> =
        reader.status.teams.iter().map(|team| task_parts::summary(team, &team.plan.tasks)).collect();
    let intakes: Vec<String> = reader.status.intakes.iter().map(presentation::forge::intake).collect();
    reader.page("teams.html", "Teams", json!({"teams": teams, "parked": reader.status.parked, "intakes": intakes}))
}

pub async fn team(reader: Reader, Path(id): Path<String>, Parameters(filter): Parameters<TaskFilter>) -> Page {
    let team = reader.team(&id)?;
    let whole: Option<Arc<PlanView>> = match team.plan.unlisted {
        Some(_) => Some(reader.read(Some(team), Query::PlanShow).await?),
        None => None,
    };
    let waits: Arc<Vec<WaitView>> = reader.read(Some(team), Overview::Why { task: None }).await?;
    let (plan, clock) = (whole.as_deref().unwrap_or(&team.plan), clock());
    let tab = |tab: &nightcrew_core::api::view::TabView| {
        let (sign, tone) = presentation::tab::sign(tab);
        json!({"name": tab.name, "sign": sign, "tone": tone, "cells": presentation::tab::row(tab)})
    };
    let has_oversight = plan.state == PlanState::Active && matches!(team.orchestrator, Seat::Agent | Seat::Owner);
    let values = json!({
        "team": task_parts::summary(team, &plan.tasks),
        "goal": plan.goal,
        "spec": plan.spec,
        "place": format!("{} in {}", team.destination, team.repository.display()),
        "seat": team.orchestrator,
        "sandbox": presentation::sandbox::in_short(&team.sandbox),
        "oversight": has_oversight.then(|| presentation::curator::countdown(&team.curator, &clock)),
        "verdict": plan.verdict,
        "closing": presentation::account::closing_words(&plan.closing, nightcrew_core::account_in_full),
        "release": presentation::plan::release(plan),
        "pull_request": team.pull_request.as_ref().map(presentation::forge::pull_request),
        "spending": spending(&team.spending),
        "waits": waits_shown(&waits, plan, &clock),
        "graph": task_parts::graph(team, &plan.tasks),
        "tasks": task_list(team, plan, &filter, &clock),
        "tabs": team.tabs.iter().map(tab).collect::<Vec<_>>(),
        "has_rounds": matches!(team.orchestrator, Seat::Agent | Seat::Owner) && team.tabs.iter().all(|tab| tab.name != "curator"),
        "recipients": team.tabs.iter().filter(|tab| takes_messages(tab)).map(|tab| &tab.name).collect::<Vec<_>>(),
        "leader": recipient(team, None),
        "can_approve": team.orchestrator == Seat::Owner && plan.state == PlanState::Draft && !plan.tasks.is_empty() && !plan.awaits_approval,
        "to_land": presentation::plan::to_land(team),
    });
    reader.page("team.html", &team.name, values)
}

fn spending(spending: &SpendingView) -> Value {
    let meter = |(measure, used): (Measure, Option<u64>)| {
        let most = spending.budget.get(measure);
        let share = most.map(|most| (used.unwrap_or(0) as f64 * 100.0 / most.max(1) as f64).min(100.0));
        json!({"name": measure, "used": used.map(|used| measure.show(used)), "most": most.map(|most| measure.show(most)), "share": share})
    };
    let used = [
        (Measure::Cost, spending.usage.cost.map(|cost| cost.0)),
        (Measure::Tokens, spending.usage.tokens),
        (Measure::Time, Some(spending.elapsed_ms)),
    ];
    let is_partial = spending.usage.turns_without_cost + spending.usage.turns_without_tokens > 0;
    json!({"meters": used.map(meter), "is_spent": spending.budget_spent, "note": is_partial.then(|| spending.usage.to_string())})
}

/// The notices have their own page, and the list of tasks says which others a task waits for. One that is ready comes last.
fn waits_shown(waits: &[WaitView], plan: &PlanView, clock: &Clock) -> Value {
    let pending: std::collections::BTreeMap<_, _> = plan
        .tasks
        .iter()
        .filter(|task| group(task) == 2)
        .map(|task| (&task.id, task.ready || task.needs.is_empty()))
        .collect();
    let is_behind_others = |wait: &WaitView| wait.task.as_ref().is_some_and(|task| pending.get(task) == Some(&false));
    let mut waits: Vec<&WaitView> =
        waits.iter().filter(|wait| !wait.text.starts_with("notice ") && !is_behind_others(wait)).collect();
    waits.sort_by_key(|wait| wait.task.as_ref().is_some_and(|task| pending.contains_key(task)));
    json!({"shown": waits.iter().take(WAITS).map(|each| wait(each, clock)).collect::<Vec<_>>(), "more": waits.len().saturating_sub(WAITS)})
}

pub fn wait(wait: &WaitView, clock: &Clock) -> Value {
    let who = wait.waits_for.as_deref().map(|name| if name == "owner" { "you" } else { name });
    json!({"task": wait.task, "tab": wait.tab, "text": format!("{:.600}", wait.text), "who": who, "until": wait.until.map(|at| clock.until(at))})
}

fn task_list(team: &TeamView, plan: &PlanView, filter: &TaskFilter, clock: &Clock) -> Value {
    let (find, wanted) = (filter.find.trim().to_lowercase(), GROUPS.iter().position(|(name, _)| *name == filter.show));
    let all: Vec<&TaskView> = plan.tasks.iter().chain(&team.side_tasks).collect();
    let count = |(index, (name, heading)): (usize, &(&str, &str))| json!({"name": name, "heading": heading, "count": all.iter().filter(|task| group(task) == index).count()});
    let is_found = |task: &TaskView| [&task.id.0, &task.title].iter().any(|text| text.to_lowercase().contains(&find));
    let mut shown: Vec<&TaskView> =
        all.iter().copied().filter(|task| wanted.is_none_or(|own| own == group(task)) && is_found(task)).collect();
    let is_long = all.len() > TASKS_ON_A_PAGE / 4;
    // A short list keeps the plan's order, so that no row jumps.
    shown.sort_by_key(|task| if is_long { group(task) } else { 0 });
    let pages = shown.len().div_ceil(TASKS_ON_A_PAGE).max(1);
    let page = filter.page.unwrap_or(1).clamp(1, pages);
    let rows = shown
        .iter()
        .skip((page - 1) * TASKS_ON_A_PAGE)
        .take(TASKS_ON_A_PAGE)
        .map(|task| task_parts::row(team, task, clock));
    json!({
        "rows": rows.collect::<Vec<_>>(), "groups": GROUPS.iter().enumerate().map(count).collect::<Vec<_>>(), "count": all.len(),
        "is_long": is_long, "show": wanted.map_or("", |index| GROUPS[index].0), "find": filter.find, "page": page, "pages": pages,
    })
}
