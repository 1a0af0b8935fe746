//! Builds the recap's timeline: each task's attempts, as stretches of work, review and waiting to land.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    api::{
        Event, EventKind,
        view::{Stage, Stretch, Track},
    },
    ids::TaskId,
    state::{Status, Task, Team},
};

/// The stage that such an event most likely ends, and the one that it begins.
fn change(event: &Event) -> Option<(Option<Stage>, Option<Stage>)> {
    use EventKind::*;
    use Stage::*;
    Some(match event.kind {
        TaskDispatched => (None, Some(Work)),
        TaskRespawned | TaskReopened => (None, Some(Work)),
        TaskSubmitted => (Some(Work), Some(Review)),
        TaskAccepted => (Some(Review), Some(Landing)),
        // A bounce names the Worker that goes on, if there still is one.
        TaskBounced => (Some(Review), event.tab.as_ref().map(|_| Work)),
        TaskLanded => (Some(Landing), None),
        TaskBlocked | TaskFailed | TaskReleased | TaskCancelled | TaskCompleted => (Some(Work), None),
        _ => return None,
    })
}

pub(super) fn tracks(team: &Team, events: &[Event], period: (Timestamp, Timestamp)) -> Vec<Track> {
    let mut by_task: BTreeMap<&TaskId, Vec<&Event>> = BTreeMap::new();
    for event in events.iter().filter(|event| change(event).is_some()) {
        event.task.iter().for_each(|task| by_task.entry(task).or_default().push(event));
    }
    let track = |task: &Task| Track {
        task: task.spec.id.clone(),
        title: task.spec.title.clone(),
        stretches: stretches(task, by_task.get(&task.spec.id).map_or(&[], Vec::as_slice), period),
    };
    team.tasks_in_order().into_iter().map(track).filter(|track| !track.stretches.is_empty()).collect()
}

fn stretches(task: &Task, events: &[&Event], (since, until): (Timestamp, Timestamp)) -> Vec<Stretch> {
    let present = task.is_under_way().then_some(match task.status {
        Status::InProgress => Stage::Work,
        Status::InReview { .. } => Stage::Review,
        _ => Stage::Landing,
    });
    let open = |stage: Stage, attempt: Option<u32>, from: Timestamp| Stretch {
        attempt: attempt.unwrap_or(task.attempts),
        stage,
        from,
        to: until.max(from),
        ended_by: None,
    };
    let first = events.first();
    let inherited =
        first.map_or(present, |event| change(event)?.0).filter(|_| task.started_at.is_some_and(|at| at < since));
    let mut all = Vec::from_iter(inherited.map(|stage| open(stage, first.and_then(|event| event.attempt), since)));
    for event in events {
        if let Some(last) = all.last_mut().filter(|last| last.ended_by.is_none()) {
            (last.to, last.ended_by) = (event.at.max(last.from), Some(event.kind));
        }
        all.extend(change(event).and_then(|(_, begun)| begun).map(|stage| open(stage, event.attempt, event.at)));
    }
    all.pop_if(|last| last.ended_by.is_none() && present.is_none());
    all
}
