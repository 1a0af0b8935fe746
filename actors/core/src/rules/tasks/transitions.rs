//! Creating and deleting a task, changing its status, and adding to its history.

use super::{
    KEY,
    begin_and_end_attempt::{finish_attempt, resume_work},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    rules::{
        messages, notices, oversight,
        step::{Signal, Step},
        tabs,
    },
    state::{Author, Effect, LaneAction, MessageKind, Note, Status, Subject, Task, TaskOrigin, TaskSpec, Wanted},
    text::clipped,
};

const HISTORY: usize = 20;
const NOTE_TEXT: usize = 8000;

/// A change of status, with the event that it logs and whether it raises a notice.
pub struct Transition {
    pub status: Status,
    pub kind: EventKind,
    pub detail: String,
    pub notify_owner: bool,
}

impl Transition {
    pub fn to(status: Status, kind: EventKind, detail: impl Into<String>) -> Self {
        Self { status, kind, detail: detail.into(), notify_owner: false }
    }

    pub fn with_notice(self) -> Self {
        Self { notify_owner: true, ..self }
    }
}

/// The only way in which a task's status changes.
pub fn transition(step: &mut Step, id: &TaskId, change: Transition) {
    let (times_review, task) = (step.team.workflow().times_review, &mut step.team.tasks_mut(KEY)[id]);
    let before = std::mem::replace(&mut task.status, change.status);
    (task.holdup, task.redispatch, task.yields_to) = (None, None, None);

    (task.started_at, task.stopped_at) =
        match task.is_under_way() && (times_review || task.status == Status::InProgress) {
            true => (task.started_at.or(Some(step.now)), None),
            false => (task.started_at, task.started_at.and(task.stopped_at.or(Some(step.now)))),
        };
    if before.kind() != step.team.tasks[id].status.kind() || change.kind == EventKind::TaskDispatched {
        oversight::allow_reminders_of(step, id);
    }
    step.abandon_effects(
        |effect| matches!(effect, Effect::Lane { task, action: LaneAction::SetUp { .. }, .. } if task == id),
    );
    oversight::lift_blockers(step, id);
    add_note(step, id, change.kind, &change.detail);
    notices::close(step, &Subject::Task(id.clone()));
    notices::close(step, &Subject::Stuck(id.clone()));
    if change.notify_owner && !step.team.is_run_by_rules(&step.team.tasks[id]) {
        notices::raise(step, Subject::Task(id.clone()), format!("Task {id}: {}", change.detail));
    }
    match step.team.tasks[id].origin {
        TaskOrigin::Plan => step.signal(Signal::PlannedTaskChanged),
        TaskOrigin::Map | TaskOrigin::Revert(_) | TaskOrigin::Merge(_) => oversight::end_standstill(step),
        TaskOrigin::Run { .. } | TaskOrigin::Builder => {}
    }
}

/// Adds to the task's history and to the log.
pub fn add_note(step: &mut Step, id: &TaskId, kind: EventKind, text: &str) {
    let history = &mut step.team.tasks_mut(KEY)[id].history;
    history.push(Note { at: step.now, text: clipped(text, NOTE_TEXT) });
    history.drain(..history.len().saturating_sub(HISTORY));
    step.task_event(id, kind, text);
}

pub fn create(step: &mut Step, spec: TaskSpec, origin: TaskOrigin) {
    let task = Task::new(spec, step.next_number(), origin);
    step.team.tasks_mut(KEY).insert(task);
}

/// Only for a task that has no lane and no attempt.
pub fn delete(step: &mut Step, id: &TaskId) {
    step.team.tasks_mut(KEY).remove(id);
    tabs::forget_task(step, id);
}

/// Blocks the task for a reason that no Worker can mend, and tells the Orchestrator and the owner.
pub fn block_by_host(step: &mut Step, id: &TaskId, reason: String) {
    let text = format!("Task {id} is blocked: {reason}\n\nOnce that is mended: `nightcrew task dispatch {id}`");
    let detail = format!("blocked: {reason}");
    transition(step, id, Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail).with_notice());
    finish_attempt(step, id, Wanted::Closed);
    messages::tell_seat(step, Author::Host, MessageKind::TaskBlocked, Some(id.clone()), text);
}

pub fn return_to_pending(step: &mut Step, id: &TaskId, why: &str) {
    let detail = format!("{why}{}", former_obstacle(&step.team.tasks[id]));
    transition(step, id, Transition::to(Status::Pending, EventKind::TaskReleased, detail));
    finish_attempt(step, id, Wanted::Closed);
}

/// Sends a result that was handed in back to work, with the Worker that has it.
pub fn reopen(step: &mut Step, id: &TaskId, why: &str) {
    let detail = format!("{why}{}", former_obstacle(&step.team.tasks[id]));
    resume_work(step, id);
    transition(step, id, Transition::to(Status::InProgress, EventKind::TaskReopened, detail));
}

/// What a blocked or failed task was stopped by, as the end of a sentence. Empty for any other task.
pub(super) fn former_obstacle(task: &Task) -> String {
    match &task.status {
        Status::Blocked { reason } | Status::Failed { reason } => format!("; it was {}: {reason}", task.status.kind()),
        _ => String::new(),
    }
}
