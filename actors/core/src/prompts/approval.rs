//! The plan as the owner sees it for approval, and what the agents are told of the answer.

use serde_json::json;

use super::{board, clipped, render};
use crate::state::{Measure, Task, Team};

/// The most tasks that the notice lists, and the characters of the specification and of one command.
const TASKS: usize = 50;
const SPEC: usize = 1200;
const COMMAND: usize = 300;

pub(crate) fn plan_for_approval(team: &Team, shown: &str, faults: &[String]) -> String {
    let (settings, mut tasks) = (&team.config.settings, team.plan_in_order());
    tasks.retain(|task| !task.is_final());
    let one_line = |text: &str| clipped(text, COMMAND).replace('\n', "\\n");
    let row = |task: &&Task| {
        let spec = &task.spec;
        let own = [&spec.provider, &spec.model, &spec.peer].into_iter().flatten().map(|name| one_line(name));
        json!({
            "id": spec.id, "title": one_line(&spec.title), "needs": spec.needs, "test": one_line(&spec.test),
            "run": spec.run.as_deref().map(one_line), "unless": spec.unless.as_deref().map(one_line), "go": spec.go.as_deref().map(one_line),
            "brief": clipped(&spec.brief.split_whitespace().collect::<Vec<_>>().join(" "), COMMAND), "criteria": one_line(&spec.criteria.join("; ")),
            "own": own.collect::<Vec<_>>(),
        })
    };
    let budget = |measure: Measure| Some(format!("{measure} {}", measure.show(team.spending.budget.get(measure)?)));
    let values = json!({
        "notice": shown, "team": team.config.name, "destination": team.config.place.destination,
        "goal": one_line(&team.plan.goal), "spec": clipped(team.plan.spec.trim(), SPEC),
        "count": super::counted(tasks.len(), "task"),
        "tasks": tasks.iter().take(TASKS).map(row).collect::<Vec<_>>(), "more": tasks.len().saturating_sub(TASKS),
        "at_once": if team.workflow().dispatches_tasks { settings.max_workers } else { 1 },
        "check": settings.check.as_deref().map(one_line),
        "budget": Measure::ALL.into_iter().filter_map(budget).collect::<Vec<_>>(),
        "faults": faults.iter().take(TASKS).collect::<Vec<_>>(),
    });
    render("approval", &values)
}

pub(crate) fn plan_is_approved(team: &Team) -> String {
    format!(
        "I approve the plan as it is stored now. Dispatch what is ready: `nightcrew task dispatch ID`.\n\n{}",
        board(team)
    )
}

pub(crate) fn another_draft(wish: &str, is_planner: bool) -> String {
    let then = if is_planner { "end your turn" } else { "run `nightcrew plan approve` again, which shows it to me" };
    format!(
        "{wish}\n\nSo I do not approve the plan yet. Read it with `nightcrew plan export`, change it with \
         `nightcrew plan import -`, and {then}."
    )
}

pub(crate) const DRAFT_IS_CANCELLED: &str =
    "The owner cancelled the draft, and none of it was done. A new plan needs the owner's approval again.";
