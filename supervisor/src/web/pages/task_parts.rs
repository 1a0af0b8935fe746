//! What several pages show of a plan's tasks: a row, the graph, and the bar of progress.

use nightcrew_core::{
    api::view::{TaskStatus, TaskView, TeamView},
    state::PlanState,
};
use serde_json::{Value, json};

use crate::presentation::{
    self,
    graph::{Node, lay_out},
    task::{awaits_landing, label},
    text::first_line,
    time::Clock,
};

/// The lists of a Team's page, in order. Each is a name and a heading.
pub const GROUPS: [(&str, &str); 4] =
    [("trouble", "In trouble"), ("active", "Under way"), ("pending", "To do"), ("finished", "Finished")];

/// An index into [`GROUPS`].
pub fn group(task: &TaskView) -> usize {
    match task.status {
        TaskStatus::Blocked | TaskStatus::Failed => 0,
        TaskStatus::InProgress | TaskStatus::InReview => 1,
        TaskStatus::Done if awaits_landing(task) => 1,
        TaskStatus::Pending => 2,
        TaskStatus::Done | TaskStatus::Cancelled => 3,
    }
}

pub fn brief(team: &TeamView, task: &TaskView) -> Value {
    let mut label = label(task);
    if team.plan.state == PlanState::Draft && task.status == TaskStatus::Pending {
        (label.word, label.tone) = ("draft", presentation::tone::Tone::Faint);
    }
    let title = if task.title == task.id.0 { String::new() } else { first_line(&task.title) };
    json!({"id": task.id, "title": title, "label": label})
}

pub fn row(team: &TeamView, task: &TaskView, clock: &Clock) -> Value {
    let mut row = brief(team, task);
    row["detail"] = json!(Some(first_line(&task.detail)).filter(|detail| detail != "ready"));
    row["time"] = json!(task.started_at.map(|start| clock.running(start, task.stopped_at)));
    row["has_caveats"] = (task.overridden.is_some() || !presentation::task::caveats(task).is_empty()).into();
    row
}

pub fn graph(team: &TeamView, tasks: &[TaskView]) -> Value {
    let tasks: Vec<&TaskView> = tasks.iter().filter(|task| task.status != TaskStatus::Cancelled).collect();
    let nodes = tasks.iter().map(|task| Node {
        id: &task.id.0,
        needs: task.needs.iter().map(|need| need.0.as_str()).collect(),
        rank: group(task).max(1) as u8,
    });
    let graph = lay_out(&nodes.collect::<Vec<_>>());
    let shown = |index: usize| {
        let mut task = brief(team, tasks[index]);
        task["needs"] = json!(tasks[index].needs.iter().take(10).collect::<Vec<_>>());
        task
    };
    let places: Vec<Value> =
        graph.places.iter().map(|place| json!({"x": place.x, "y": place.y, "task": shown(place.index)})).collect();
    let loose: Vec<Value> = graph.loose.iter().copied().map(shown).collect();
    json!({"width": graph.width, "height": graph.height, "places": places, "edges": graph.edges, "loose": loose, "left_out": graph.left_out})
}

/// A Team in a list: its goal, its state and how far it is.
pub fn summary(team: &TeamView, tasks: &[TaskView]) -> Value {
    let share = |wanted: usize| {
        tasks.iter().filter(|task| group(task) == wanted).count() as f64 * 100.0 / tasks.len().max(1) as f64
    };
    let (how_far, finished) = match team.plan.unlisted.filter(|_| tasks.is_empty()) {
        Some(count) => (format!("All {count} tasks are finished"), 100.0),
        None if tasks.is_empty() => ("No task yet".into(), 0.0),
        None => (presentation::plan::how_far_with(team, tasks), share(3)),
    };
    let tone = match team.plan.state {
        PlanState::Active => "busy",
        PlanState::Complete => "good",
        PlanState::Failed => "bad",
        _ => "waiting",
    };
    json!({
        "id": team.id, "name": team.name, "goal": first_line(&team.plan.goal), "state": team.plan.state, "tone": tone, "how_far": how_far,
        "bar": {"finished": finished, "active": share(1), "trouble": share(0)}, "others": ([(1, "under way"), (0, "in trouble")].map(|(wanted, words)| (tasks.iter().filter(|task| group(task) == wanted).count(), words))),
    "needs": team.notices.len() + team.moves.len(),
    })
}
