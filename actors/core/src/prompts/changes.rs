//! Tells an agent what has changed in the specification or in its task.

use serde_json::{Value, json};
use similar::TextDiff;

use super::{block_quoted, clipped, fenced, listed};
use crate::state::{Author, PlanState, Role, Tab, TaskSpec, Team};

/// Comparing takes time with the square of the lines. Past this many, the new text is given whole.
const COMPARED_LINES: usize = 2000;

const FOR_A_WORKER: &str = "This holds over your brief. If it touches your work, bring that into line, commit, and report \
    when it is done, also if you have reported before. If it does not, go on as you were.";

/// The changed lines, with - before the old and + before the new.
pub(crate) fn difference(old: &str, new: &str) -> String {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    if old.len() + new.len() > COMPARED_LINES {
        return new.iter().map(|line| format!("+{line}\n")).collect();
    }
    let diff = TextDiff::from_slices(&old, &new);
    let groups = diff.grouped_ops(2);
    let lines = |group: &Vec<_>| -> String {
        let changes = group.iter().flat_map(|part| diff.iter_changes(part));
        changes.map(|change| format!("{}{}\n", change.tag(), change.value())).collect()
    };
    groups.iter().map(lines).collect::<Vec<_>>().join("...\n")
}

/// What has changed since the reader saw the specification as `before`, and what it is to do about that.
pub(crate) fn spec_changed(team: &Team, reader: &Tab, by: &Author, before: &str) -> String {
    let difference = difference(before, &team.plan.goal_and_spec());
    let advice = match reader.role {
        _ if difference.is_empty() => {
            return "The specification was changed and changed back. Go on as you were.".into();
        }
        _ if team.plan.state == PlanState::Draft => "Keep that in any further draft.".into(),
        Role::Orchestrator | Role::Lead => format!(
            "Those who are at work have been told. Handed in or landed before the change: {}. Review by the new text. \
             Where a task's criteria or test, or finished work, contradict it, put that right.",
            listed(team.plan.overtaken.keys())
        ),
        _ => FOR_A_WORKER.to_owned(),
    };
    format!(
        "The {by} changed the specification. Lines with - are gone, and lines with + are new:\n{}\n{advice}",
        fenced(&difference)
    )
}

/// Each field that differs, with its new value.
pub(crate) fn task_changed(by: &Author, old: &TaskSpec, new: &TaskSpec) -> String {
    let in_words = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(|item| format!("- {}\n", item.as_str().unwrap_or_default())).collect(),
        other => other.to_string(),
    };
    let (old_fields, new_fields) = (json!(old), json!(new));
    let changed = new_fields.as_object().into_iter().flatten().filter(|(name, value)| old_fields[name] != **value);
    let fields: String = changed
        .map(|(name, value)| format!("Now its {name}:\n{}\n", block_quoted(&clipped(&in_words(value), 16_000))))
        .collect();
    format!("{by} changed your task {}.\n{fields}{FOR_A_WORKER}", new.id)
}
