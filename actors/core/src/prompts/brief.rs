//! A Worker's brief: the goal, its task, and how to work in its lane.

use serde_json::json;

use super::{render, worker_kinds};
use crate::state::{Task, TaskOrigin, Team};

pub(crate) fn brief(team: &Team, task: &Task) -> String {
    let earlier = task
        .history
        .iter()
        .filter(|note| task.attempts > 1 || note.text.starts_with("note from") || note.text.starts_with("bounced"));
    let (goal, spec) = match &task.origin {
        TaskOrigin::Plan | TaskOrigin::Merge(_) => (team.plan.goal.as_str(), team.plan.spec.as_str()),
        TaskOrigin::Builder | TaskOrigin::Map | TaskOrigin::Revert(_) => ("", ""),
        TaskOrigin::Run { blueprint, .. } => {
            team.blueprints.get(blueprint).map_or(("", ""), |own| (&own.goal, &own.spec))
        }
    };
    let values = json!({
        "goal": goal,
        "spec": spec,
        "items": task.checklist_items(),
        "kind": task.spec.kind.as_ref().and_then(|kind| worker_kinds::text(&team.config.settings, kind)),
        "is_map": task.origin == TaskOrigin::Map,
        "setup": team.config.settings.setup, "check": team.config.settings.check, "subfolder": team.config.place.subfolder,
        "is_remote": task.attempt.as_ref().is_some_and(|attempt| team.tabs[&attempt.worker].remote.is_some()),
        "task": task.spec,
        "lane": task.lane,
        "destination": task.onto().unwrap_or(&team.config.place.destination),
        "reopened": task.attempts > 1,
        "history": earlier.map(|note| &note.text).collect::<Vec<_>>(),
        "skills": task.attempt.as_ref().map_or(&[][..], |attempt| &attempt.skills),
        "files": task.attempt.as_ref().map_or(&[][..], |attempt| &attempt.files),
        "has_tools": task.attempt.as_ref().is_none_or(|attempt| team.provider_of(&team.tabs[&attempt.worker]).tools),
    });
    render("brief", &values)
}
