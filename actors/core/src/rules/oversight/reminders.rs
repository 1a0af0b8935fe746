//! Sending a Curator's reminder once. It may be sent again when its task changes, or the owner writes to its recipient.

use super::{
    KEY,
    blockers::{end_blocker_waits, note_blocker},
    curator_verdicts::resolve_verdict,
};
use crate::{
    ids::TaskId,
    rules::{messages, step::Step},
    state::{Author, MessageKind, Role, Verdict, VerdictKind},
};

/// Returns what came of the verdict, for the round's record.
pub(super) fn carry_out(step: &mut Step, verdict: Verdict, all: &[Verdict]) -> String {
    let Verdict { kind, to, task, text, .. } = match resolve_verdict(step, verdict) {
        Ok(verdict) => verdict,
        Err(fault) => return format!("overtaken: {fault}"),
    };
    let is_blocked = all.iter().any(|other| other.kind == VerdictKind::Blocked && other.to == to);
    let (to, task, text) = (to.unwrap_or_default(), task.map(TaskId), text.unwrap_or_default());
    let is_repeat = task.is_none() && step.team.curator.reminded.iter().any(|(name, _)| *name == to);
    match task {
        Some(task) if kind == VerdictKind::Blocked => note_blocker(step, task, text),
        _ if is_blocked || task.as_ref().is_some_and(|task| step.team.curator.blocks(task)) => {
            "not sent: it is blocked"
        }
        _ if is_repeat || !step.team.curator_mut(KEY).reminded.insert((to.clone(), task.clone())) => {
            "not sent: it has been reminded already"
        }
        _ => {
            let from = Author::Tab(Role::Curator.to_string());
            match step.team.open_tab_named(&to).map(|tab| tab.id) {
                Ok(tab) => drop(messages::queue(step, from, tab, MessageKind::Reminder, task, text)),
                Err(_) => messages::tell_seat(step, from, MessageKind::Reminder, task, text),
            }
            "sent"
        }
    }
    .to_owned()
}

/// The task's status, Worker or report has changed, so the Curator may remind someone of it again.
pub fn allow_reminders_of(step: &mut Step, task: &TaskId) {
    step.team.curator_mut(KEY).reminded.retain(|(_, about)| about.as_ref() != Some(task));
}

/// The Curator may remind that tab again. A message to the Orchestrator also ends the wait for blockers.
pub fn owner_wrote_to(step: &mut Step, name: &str) {
    step.team.curator_mut(KEY).reminded.retain(|(reminded, _)| reminded != name);

    if name == Role::Orchestrator.to_string() {
        end_blocker_waits(step);
    }
}
