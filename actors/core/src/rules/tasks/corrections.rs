//! Correcting a Worker in its own conversation: for a missing or malformed report, and for red gates.
//!
//! Each has its own budget, which is stored with the attempt. Once it is spent, the task goes to the Orchestrator.

use super::{
    KEY,
    lost_workers::{count_failure, give_up},
    transitions::add_note,
};
use crate::{
    api::EventKind,
    ids::{TabId, TaskId},
    prompts,
    rules::{messages, step::Step},
    state::{Attempt, Author, MessageKind, Phase, Status, TurnEnd},
    text::{block_quoted, clipped, counted},
};

/// Asks the Worker again, until `retries.report` is spent. `fault` completes the sentence "Its turn ...".
pub(super) fn correct_turn(step: &mut Step, id: &TaskId, worker: TabId, end: TurnEnd, fault: &str, reply: &str) {
    let budget = step.team.config.settings.retries.report;
    let Some(attempt) = &mut step.team.tasks_mut(KEY)[id].attempt else { return };
    attempt.phase = Phase::Working(None);
    if attempt.report_retries < budget {
        attempt.report_retries += 1;
        let detail = format!("its turn {fault}; correction {} of {budget}", attempt.report_retries);
        add_note(step, id, EventKind::TaskCorrected, &detail);
        step.team.tasks_mut(KEY)[id].corrections += 1;
        let text = prompts::no_report(id, fault, (end == TurnEnd::Failed).then_some(reply));
        messages::queue(step, Author::Host, worker, MessageKind::Correction, Some(id.clone()), text);
        return;
    }
    let (name, words) = (
        &step.team.tabs[&worker].name,
        if reply.trim().is_empty() { "(none)".into() } else { block_quoted(&clipped(reply, 2000)) },
    );
    let reason =
        format!("{name}'s turn {fault}, after {}. Its last words:\n{words}", counted(budget as usize, "correction"));
    // A program whose turns keep failing blocks the task. An agent that keeps not reporting has failed it.
    let status = match end {
        TurnEnd::Completed => Status::Failed { reason: reason.clone() },
        _ => Status::Blocked { reason: reason.clone() },
    };
    count_failure(step, id);
    give_up(step, id, worker, status, &reason);
}

/// Asks the Worker to mend its red checks, in the same conversation. That uses one of `retries.gate`.
pub(super) fn correct_red_checks(step: &mut Step, id: &TaskId, attempt: Attempt, verdict: &str) {
    let (retries, budget) = (attempt.gate_retries + 1, step.team.config.settings.retries.gate);
    step.team.tasks_mut(KEY)[id].corrections += 1;
    step.team.tasks_mut(KEY)[id].attempt =
        Some(Attempt { phase: Phase::Working(None), gate_retries: retries, ..attempt });
    add_note(step, id, EventKind::TaskCorrected, &format!("{verdict}; correction {retries} of {budget}"));
    let text = prompts::red_gates(&step.team.tasks[id]);
    messages::queue(step, Author::Host, attempt.worker, MessageKind::Correction, Some(id.clone()), text);
}
