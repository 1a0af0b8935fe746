//! From a Worker's report to a result that the Orchestrator can judge.
//!
//! A report is stored when it is made, but acted on when its turn ends, since the Worker may change the lane until
//! then.

use super::{
    KEY,
    acknowledgement::acknowledge,
    begin_and_end_attempt::set_phase,
    corrections::correct_turn,
    transitions::{Transition, reopen, transition},
};
use crate::{
    api::{Caller, EventKind},
    ids::{TabId, TaskId},
    limits, prompts,
    refusal::{Code, Refusal},
    rules::{
        messages, oversight,
        step::{Answer, Step},
        tabs,
    },
    state::{
        Acknowledgement, Author, Check, Claim, ClaimKind, ItemState, MessageKind, Phase, Record, Report, Status,
        TurnEnd,
    },
    text::clipped,
};

/// How many summaries a task keeps, and how many characters of each. The oldest and the newest stay.
const SUMMARIES: usize = 8;
const SUMMARY_TEXT: usize = 4000;

pub fn store_report(step: &mut Step, caller: &Caller, claim: Claim) -> Result<Answer, Refusal> {
    let task = caller.tab(&step.team)?.and_then(|tab| step.team.task_held_by(tab));
    if caller.tab(&step.team)?.is_some_and(|tab| tab.taskless.is_some()) {
        let hint = "Your reply goes to whoever started you. To write sooner: `nightcrew send orchestrator TEXT`.";
        return Err(Code::NoTask.because("You have no task, so there is nothing to report on.", hint));
    }
    let Some(task) = task else {
        let reason = "Your attempt has ended, so there is nothing to report on.";
        return Err(Code::StaleAttempt.because(reason, "End your turn, or use `nightcrew send orchestrator TEXT`."));
    };
    let id = task.spec.id.clone();
    // A Worker that had handed in was sent a message, and reports again in that turn.
    let is_follow_up = matches!(task.phase(), Some(Phase::Handed { .. }))
        && !matches!(task.status, Status::Done { .. })
        && caller.tab(&step.team)?.is_some_and(|tab| tab.is_in_a_turn());
    if !task.is_being_worked() && !is_follow_up {
        let reason = format!("Your result for {id} has been handed in, and only a verdict reopens it.");
        return Err(Code::AlreadyReported.because(reason, "To add something: `nightcrew send orchestrator TEXT`."));
    }
    limits::require_text("summary", &claim.summary, "`nightcrew report done --summary TEXT`")?;
    if is_follow_up {
        reopen(step, &id, "a new report replaces the last");
    }
    acknowledge(step, &id, Acknowledgement::Given);
    if let Some(worker) = step.team.tasks[&id].attempt.as_ref().map(|attempt| attempt.worker) {
        tabs::note_report(step, worker);
    }
    oversight::allow_reminders_of(step, &id);
    keep_summary(step, &id, &claim);
    step.task_event(&id, EventKind::ReportStored, format!("reports {}: {}", claim.kind, claim.summary));
    set_phase(step, &id, Phase::Working(Some(Claim { at: claim.at.or(Some(step.now)), ..claim })));
    Ok(Answer::Task(id))
}

/// Keeps what a report of `done` says of the work, since a later one may describe only a fix.
fn keep_summary(step: &mut Step, id: &TaskId, claim: &Claim) {
    let (summary, kept) = (clipped(claim.summary.trim(), SUMMARY_TEXT), &mut step.team.tasks_mut(KEY)[id].summaries);
    if claim.kind == ClaimKind::Done && !kept.contains(&summary) {
        kept.push(summary);
        if kept.len() > SUMMARIES {
            kept.remove(SUMMARIES / 2);
        }
    }
}

pub fn keep_refused_report(step: &mut Step, caller: &Caller, claim: Claim, refusal: &Refusal) {
    let who = caller.author(&step.team).map_or("a caller from outside the Team".to_owned(), |by| by.to_string());
    step.event(EventKind::ReportRefused, format!("refused a report from {who}: {}", refusal.message));
    let claim = Claim { summary: clipped(&claim.summary, 8000), at: Some(step.now), ..claim };
    step.record(Record::RefusedReport { claim, reason: refusal.message.clone() });
}

/// Acts on the completed or failed turn of the Worker that is at work on the task.
pub fn judge_turn(step: &mut Step, id: &TaskId, worker: TabId, end: TurnEnd, reply: &str) {
    let Some(attempt) = &step.team.tasks[id].attempt else { return };
    // The Worker has not yet had the turn with its brief, or has another one coming.
    if attempt.acknowledgement != Acknowledgement::Given || step.team.tabs[&worker].delivery.is_some() {
        return;
    }
    // A queued message or a shell's result may still change the work, so the report waits for the turn that reads it.
    let has_claim = matches!(attempt.phase, Phase::Working(Some(_)));
    let has_more = step.team.queued_for(worker).any(|message| message.kind != MessageKind::Checklist || !has_claim)
        || step.team.awaits_an_answer(&step.team.tabs[&worker]);
    if end == TurnEnd::Completed && has_more {
        return;
    }
    match (end, attempt.phase.clone()) {
        (TurnEnd::Completed, Phase::Working(Some(claim))) if claim.kind == ClaimKind::Done => {
            set_phase(step, id, Phase::Checking(claim));
        }
        (TurnEnd::Completed, Phase::Working(Some(claim))) => {
            let (reason, detail) = (claim.summary.clone(), format!("{}: {}", claim.kind, claim.summary));
            let change = match claim.kind {
                ClaimKind::Failed => Transition::to(Status::Failed { reason }, EventKind::TaskFailed, detail),
                _ => Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail),
            };
            hand_in(step, id, claim, None, change);
        }
        (TurnEnd::Completed, _) => correct_turn(step, id, worker, end, "ended without a report", reply),
        _ => correct_turn(step, id, worker, end, "failed", reply),
    }
}

pub(super) fn hand_in(step: &mut Step, id: &TaskId, claim: Claim, commit: Option<String>, change: Transition) {
    let Some(attempt) = &step.team.tasks[id].attempt else { return };
    let (worker, name) = (attempt.worker, step.team.tabs[&attempt.worker].name.clone());
    let open = step.team.tasks[id]
        .checklist_items()
        .into_iter()
        .filter(|item| item.criterion && item.state != ItemState::Done);
    let open_criteria = open.map(|item| item.text).collect();
    let report = Report { attempt: attempt.number, worker: name.clone(), claim, commit, open_criteria };
    record_report(step, id, report, step.team.tasks[id].checks.clone());
    step.team.tasks_mut(KEY)[id].failures = 0;
    hand_over(step, id, worker);
    transition(step, id, change);
    let text = prompts::report(&step.team, &step.team.tasks[id]);
    messages::tell_seat(step, Author::Tab(name), MessageKind::Report, Some(id.clone()), text);
}

pub fn record_report(step: &mut Step, id: &TaskId, report: Report, checks: Vec<Check>) {
    step.record(Record::Report { task: id.clone(), report: report.clone(), checks });
    step.team.tasks_mut(KEY)[id].report = Some(report);
}

/// Notes which conversation holds the result, so that a bounce can go back to it.
pub(super) fn hand_over(step: &mut Step, id: &TaskId, worker: TabId) {
    let tab = &step.team.tabs[&worker];
    let launch = tab.live().map(|launch| launch.nonce.clone());
    set_phase(step, id, Phase::Handed { session: tab.session.clone(), launch });
}
