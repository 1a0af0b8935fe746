//! One task: its criteria, checks, diff and history, and the owner's verdicts.

use std::sync::Arc;

use axum::extract::{Path, Query as Parameters};
use nightcrew_core::{
    api::{
        Overview, Query,
        view::{DiffView, TaskDetail, TaskStatus, TeamView, WaitView},
    },
    state::{PlanState, Seat},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{task_parts, team::wait};
use crate::{
    presentation,
    web::reader::{Page, Reader, clock},
};

#[derive(Deserialize)]
pub struct DiffPart {
    page: Option<usize>,
}

pub async fn task(
    reader: Reader,
    Path((team, id)): Path<(String, String)>,
    Parameters(part): Parameters<DiffPart>,
) -> Page {
    let team = reader.team(&team)?;
    let detail: Arc<TaskDetail> = reader.read(Some(team), Query::TaskShow { id: id.clone() }).await?;
    let waits: Arc<Vec<WaitView>> = reader.read(Some(team), Overview::Why { task: Some(id) }).await?;
    let task = &detail.task;
    let has_a_diff = task.lane.is_some() || task.canonical || task.merge.is_some();
    let diff = if has_a_diff && !reader.is_update {
        diff(&reader, team, &task.id.0, part.page.unwrap_or(1)).await
    } else {
        Value::Null
    };
    let clock = clock();
    let need = |id: &nightcrew_core::ids::TaskId| {
        team.plan.tasks.iter().find(|own| own.id == *id).map_or(json!({"id": id}), |own| task_parts::brief(team, own))
    };
    let note = |note: &nightcrew_core::state::Note| json!({"when": clock.date(note.at), "text": note.text});
    let values = json!({
        "team": {"id": team.id, "name": team.name},
        "row": task_parts::row(team, task, &clock),
        "task": &*detail,
        "waits": waits.iter().map(|each| wait(each, &clock)).collect::<Vec<_>>(),
        "needs": task.needs.iter().map(need).collect::<Vec<_>>(),
        "caveats": task.overridden.iter().map(|reason| presentation::task::override_note(reason)).chain(presentation::task::caveats(task)).collect::<Vec<_>>(),
        "usage": (task.usage.turns > 0).then(|| task.usage.to_string()),
        "history": detail.history.iter().rev().map(note).collect::<Vec<_>>(),
        "offers": offers(team, &detail),
        // The page keeps its diff until this changes.
        "diff_key": has_a_diff.then(|| format!("{}-{}-{}-{}", task.attempts, task.status, detail.report.as_ref().and_then(|report| report.commit.as_deref()).unwrap_or_default(), task.landed)),
        "diff": diff,
    });
    reader.page("task.html", &format!("{} · {}", task.id, team.name), values)
}

/// A diff is too large to keep for other pages.
async fn diff(reader: &Reader, team: &TeamView, id: &str, page: usize) -> Value {
    let request = Query::TaskDiff { id: id.into() }.into();
    match reader.site.daemon.call::<DiffView>("web".into(), Some(team.id.0.clone()), request).await {
        Ok(view) => {
            json!({"page": presentation::diff::page(&view.diff, page), "cut": view.cut, "from": view.from, "to": view.to})
        }
        Err(refusal) => json!({"refusal": refusal}),
    }
}

/// The forms that are worth showing. The daemon decides whether each is allowed.
fn offers(team: &TeamView, detail @ TaskDetail { task, checks, .. }: &TaskDetail) -> Vec<&'static str> {
    let has_seat = team.orchestrator == Seat::Owner || team.orchestrator == Seat::Rules || task.ruled;
    let (is_reviewed, is_red) = (has_seat && task.status == TaskStatus::InReview, checks.iter().any(|check| !check.ok));
    let is_stopped = matches!(task.status, TaskStatus::Blocked | TaskStatus::Failed);
    let is_open =
        !matches!(task.status, TaskStatus::Done | TaskStatus::Cancelled) || presentation::task::awaits_landing(task);
    let awaits_a_go = task.ready
        && detail.spec.go.is_some()
        && team.notices.iter().any(|notice| notice.asker.is_none() && notice.choices.contains(&"go".into()));
    let offers = [
        ("go", awaits_a_go),
        (
            "dispatch",
            has_seat
                && !awaits_a_go
                && ((task.ready && !task.ruled && team.plan.state == PlanState::Active)
                    || (is_stopped && task.attempts == 0)),
        ),
        ("accept", is_reviewed && !is_red),
        ("override", is_reviewed && is_red),
        ("bounce", is_reviewed),
        ("hold", is_reviewed),
        ("land", presentation::plan::to_land(team).contains(&task.id.0)),
        ("retry", is_stopped && task.attempts > 0),
        ("cancel", is_open),
        ("revert", task.merge.is_some() && !presentation::task::is_reverted(task)),
    ];
    offers.into_iter().filter(|(_, is_offered)| *is_offered && task.stage.is_none()).map(|(name, _)| name).collect()
}
