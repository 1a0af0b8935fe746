//! Sending a Curator's reminder once. It may be sent again when its task changes, or the owner writes to its recipient.

use super::{
    KEY,
    blockers::{end_blocker_waits, note_blocker},
    curator_verdicts::resolve_verdict,
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    rules::{messages, step::Step, tabs},
    state::{Author, MessageKind, Occasion, Role, Verdict, VerdictKind},
};

/// Returns what came of the verdict, for the round's record.
pub(super) fn carry_out(step: &mut Step, verdict: Verdict, all: &[Verdict]) -> String {
    let Verdict { kind, to, task, text, .. } = match resolve_verdict(step, verdict) {
        Ok(verdict) => verdict,
        Err(fault) => return format!("overtaken: {fault}"),
    };
    let is_blocked = all.iter().any(|other| other.kind == VerdictKind::Blocked && other.to == to);
    let (to, task, text) = (to.unwrap_or_default(), task.map(TaskId), text.unwrap_or_default());
    let from = Author::Tab(Role::Curator.to_string());
    let tab = step.team.open_tab_named(&to).map(|tab| tab.id);
    match task {
        Some(task) if kind == VerdictKind::Blocked => note_blocker(step, task, text),
        _ if let (VerdictKind::Interrupt, Ok(worker)) = (kind, &tab) => {
            interrupt_worker(step, *worker, from, &text);
            "interrupted"
        }
        _ if is_blocked || task.as_ref().is_some_and(|task| step.team.curator.blocks(task)) => {
            "not sent: it is blocked"
        }
        _ if tab.as_ref().is_ok_and(|tab| step.team.has_asked(*tab)) => "not sent: it waits for the owner's answer",
        _ if !step.team.curator_mut(KEY).reminded.insert((to.clone(), task.clone())) => {
            "not sent: it has been reminded already"
        }
        _ => {
            step.team.curator_mut(KEY).reminded.insert((to, None));
            match tab {
                Ok(tab) => remind(step, from, tab, task, text),
                Err(_) => messages::tell_seat(step, from, MessageKind::Reminder, task, text),
            }
            "sent"
        }
    }
    .to_owned()
}

/// Ends the Worker's turn, and gives it `text` as its next. It keeps its task and its conversation.
pub(super) fn interrupt_worker(step: &mut Step, worker: TabId, by: Author, text: &str) {
    step.tab_event(worker, EventKind::TurnHalted, format!("is interrupted by the {by}: {text}"));
    tabs::halt(step, worker);
    let task = step.team.tabs[&worker].task.clone();
    remind(step, by, worker, task, text.to_owned());
}

/// A reminder of a task is dropped if the task's status changes before it is delivered.
fn remind(step: &mut Step, from: Author, to: TabId, task: Option<TaskId>, text: String) {
    let status = task.as_ref().and_then(|id| step.team.tasks.get(id)).map(|task| task.status.kind());
    let id = messages::queue(step, from, to, MessageKind::Reminder, task, text);
    status.into_iter().for_each(|status| messages::note_occasion(step, Some(id), Occasion::TaskIs(status)));
}

/// The task's status, Worker or report has changed. So someone may be reminded of it again, and of the plan as a whole.
pub fn allow_reminders_of(step: &mut Step, task: &TaskId) {
    let curator = step.team.curator_mut(KEY);
    curator.reminded.retain(|(_, about)| about.as_ref().is_some_and(|about| about != task));
    curator.neglected.remove(task);
}

/// The Curator may remind that tab again. A message to the Orchestrator also ends the wait for blockers.
pub fn owner_wrote_to(step: &mut Step, name: &str) {
    step.team.curator_mut(KEY).reminded.retain(|(reminded, _)| reminded != name);

    if name == Role::Orchestrator.to_string() {
        end_blocker_waits(step);
    }
}
