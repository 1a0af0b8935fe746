//! From a Worker's claim to a result that the Orchestrator can judge.
//!
//! A claim is stored when it is made and weighed when its turn ends, since only then is the lane at rest.

use super::{
    Answer,
    authority::Caller,
    step::{Step, Transition},
    validation::RUN_GATE,
};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, LaneAction},
    ids::{TabId, TaskId},
    input::TurnEnd,
    limits,
    prompts::{self, clipped},
    state::{Acknowledgement, Author, Check, Claim, ClaimKind, MessageKind, Phase, Record, Report, Status},
};

impl Step {
    pub(super) fn report(&mut self, caller: &Caller, claim: Claim) -> Result<Answer, Refusal> {
        if caller.tab(&self.team)?.is_some_and(|tab| tab.role == crate::state::Role::Challenger) {
            return self.report_in_pair(claim);
        }
        let task = caller.tab(&self.team)?.and_then(|tab| self.team.task_held_by(tab));
        if caller.tab(&self.team)?.is_some_and(|tab| tab.duty.is_some()) {
            let hint = "Your reply goes to whoever started you. To write sooner: `nightcrew send orchestrator TEXT`.";
            return Err(Code::NoTask.because("You have no task, so there is nothing to report on.", hint));
        }
        let Some(task) = task else {
            let reason = "Your attempt has ended, so there is nothing to report on.";
            return Err(Code::StaleAttempt.because(reason, "End your turn, or use `nightcrew send orchestrator TEXT`."));
        };
        let id = task.spec.id.clone();
        // Someone has written to a Worker that had handed in, and this is what came of it.
        let is_follow_up = matches!(task.phase(), Some(Phase::Handed { .. }))
            && !matches!(task.status, Status::Done { .. })
            && caller.tab(&self.team)?.is_some_and(|tab| tab.is_in_a_turn());
        if !task.is_being_worked() && !is_follow_up {
            let reason = format!("Your result for {id} has been handed in, and only a verdict reopens it.");
            return Err(Code::AlreadyReported.because(reason, "To add something: `nightcrew send orchestrator TEXT`."));
        }
        limits::require_text("summary", &claim.summary, "`nightcrew report done --summary TEXT`")?;
        if is_follow_up {
            self.reopen(&id, "a new report replaces the last");
        }
        self.acknowledge(&id, Acknowledgement::Given);
        self.allow_reminders_of(&id);
        self.task_event(&id, EventKind::ReportStored, format!("reports {}: {}", claim.kind, claim.summary));
        self.set_phase(&id, Phase::Working(Some(Claim { at: claim.at.or(Some(self.now)), ..claim })));
        Ok(Answer::Task(id))
    }

    /// No one is there to be refused any more. A Worker whose report does not count is corrected as for none.
    pub(super) fn report_from_spool(&mut self, caller: &Caller, claim: Claim) {
        let task = caller.tab(&self.team).ok().flatten().and_then(|tab| self.team.task_held_by(tab));
        let is_outdated =
            matches!(task.and_then(|task| task.phase()), Some(Phase::Working(Some(newer))) if newer.at > claim.at);
        if !is_outdated && let Err(refusal) = self.report(caller, claim.clone()) {
            self.keep_refused_report(caller, claim, &refusal);
        }
    }

    pub(super) fn keep_refused_report(&mut self, caller: &Caller, claim: Claim, refusal: &Refusal) {
        let who = caller.author(&self.team).map_or("a caller from outside the Team".to_owned(), |by| by.to_string());
        self.event(EventKind::ReportRefused, format!("refused a report from {who}: {}", refusal.message));
        let claim = Claim { summary: clipped(&claim.summary, 8000), at: Some(self.now), ..claim };
        self.records.push(Record::RefusedReport { claim, reason: refusal.message.clone() });
    }

    /// A turn of the Worker that is at work on `id` has ended, as completed or as failed.
    pub(super) fn weigh_turn(&mut self, id: &TaskId, worker: TabId, end: TurnEnd, reply: &str) {
        let Some(attempt) = &self.team.tasks[id].attempt else { return };
        // Otherwise this was someone else's turn, and the one that counts is still to come.
        if attempt.acknowledgement != Acknowledgement::Given || self.team.tabs[&worker].delivery.is_some() {
            return;
        }
        // What was said to it meanwhile, or what its shell has yet to say, may change the result. Its report stands until that turn has ended too.
        let has_claim = matches!(attempt.phase, Phase::Working(Some(_)));
        let has_more = self.team.queued_for(worker).any(|message| message.kind != MessageKind::Checklist || !has_claim)
            || self.team.awaits_an_answer(&self.team.tabs[&worker]);
        if end == TurnEnd::Completed && has_more {
            return;
        }
        match (end, attempt.phase.clone()) {
            (TurnEnd::Completed, Phase::Working(Some(claim))) if claim.kind == ClaimKind::Done => {
                self.set_phase(id, Phase::Checking(claim));
            }
            (TurnEnd::Completed, Phase::Working(Some(claim))) => {
                let (reason, detail) = (claim.summary.clone(), format!("{}: {}", claim.kind, claim.summary));
                let change = match claim.kind {
                    ClaimKind::Failed => Transition::to(Status::Failed { reason }, EventKind::TaskFailed, detail),
                    _ => Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail),
                };
                self.hand_in(id, claim, None, change);
            }
            (TurnEnd::Completed, _) => self.correct_turn(id, worker, end, "ended without a report", reply),
            _ => self.correct_turn(id, worker, end, "failed", reply),
        }
    }

    /// `fault` completes the sentence "Its turn ...".
    pub(super) fn correct_turn(&mut self, id: &TaskId, worker: TabId, end: TurnEnd, fault: &str, reply: &str) {
        let budget = self.team.charter.settings.retries.report;
        let Some(attempt) = &mut self.team.tasks[id].attempt else { return };
        attempt.phase = Phase::Working(None);
        if attempt.report_retries < budget {
            attempt.report_retries += 1;
            let detail = format!("its turn {fault}; correction {} of {budget}", attempt.report_retries);
            self.note(id, EventKind::TaskCorrected, &detail);
            self.team.tasks[id].corrections += 1;
            let text = prompts::no_report(id, fault, (end == TurnEnd::Failed).then_some(reply));
            self.queue(Author::Host, worker, MessageKind::Correction, Some(id.clone()), text);
            return;
        }
        let (name, words) = (
            &self.team.tabs[&worker].name,
            if reply.trim().is_empty() { "(none)".into() } else { prompts::set_off(&clipped(reply, 2000)) },
        );
        let reason = format!(
            "{name}'s turn {fault}, after {}. Its last words:\n{words}",
            prompts::counted(budget as usize, "correction")
        );
        // A program that keeps failing stands in the way of the task. One that keeps silent has failed at it.
        let status = match end {
            TurnEnd::Completed => Status::Failed { reason: reason.clone() },
            _ => Status::Blocked { reason: reason.clone() },
        };
        self.count_failure(id);
        self.give_up(id, worker, status, &reason);
    }

    pub(super) fn abandon_checks(&mut self, id: &TaskId) {
        self.abandon(
            |effect| matches!(effect, Effect::Lane { task, action: LaneAction::Check { .. }, .. } if task == id),
        );
    }

    /// The task's gates have changed, so its checks say nothing any more.
    pub(super) fn check_again(&mut self, id: &TaskId) {
        self.abandon_checks(id);
        self.retry_holdups(|_| true);
        let task = &mut self.team.tasks[id];
        let (Status::InReview { .. }, Some(report)) = (&task.status, task.report.clone()) else { return };
        let note = "its gates were edited after this result was checked".to_owned();
        task.checks.retain(|check| check.gate == RUN_GATE);
        task.checks.push(Check::new("test", &task.spec.test, false, note));
        if task.attempt.is_some() {
            self.watch(id);
            self.set_phase(id, Phase::Checking(report.claim));
            self.transition(
                id,
                Transition::to(Status::InProgress, EventKind::TaskReopened, "its gates changed, and run again"),
            );
        }
    }

    /// Red checks go back to the Worker while its budget lasts. All else goes to review.
    pub(super) fn weigh_checks(&mut self, id: &TaskId, checks: Vec<Check>, commit: Option<String>) {
        let Some(attempt) = self.team.tasks[id].attempt.clone() else { return };
        let Phase::Checking(claim) = attempt.phase else { return };
        let red = prompts::listed(checks.iter().filter(|check| !check.ok).map(|check| &check.gate));
        self.note_flaky(id, &checks);
        self.team.tasks[id].checks = checks;
        let is_green = self.team.tasks[id].is_green();
        let verdict = if is_green { "checks are green".to_owned() } else { format!("checks are red: {red}") };
        self.task_event(id, EventKind::GatesChecked, &verdict);
        let budget = self.team.charter.settings.retries.gate;
        let worker = &self.team.tabs[&attempt.worker];
        if is_green || attempt.gate_retries >= budget || worker.live().is_none() || worker.is_runner() {
            let change = Transition::to(
                Status::InReview { hold: None },
                EventKind::TaskSubmitted,
                format!("in review; {verdict}"),
            );
            return self.hand_in(id, claim, commit, change);
        }
        let retries = attempt.gate_retries + 1;
        self.team.tasks[id].corrections += 1;
        self.team.tasks[id].attempt =
            Some(crate::state::Attempt { phase: Phase::Working(None), gate_retries: retries, ..attempt });
        self.note(id, EventKind::TaskCorrected, &format!("{verdict}; correction {retries} of {budget}"));
        let text = prompts::red_gates(&self.team.tasks[id]);
        self.queue(Author::Host, attempt.worker, MessageKind::Correction, Some(id.clone()), text);
    }

    pub(super) fn note_flaky(&mut self, id: &TaskId, checks: &[Check]) {
        for check in checks.iter().filter(|check| check.flaky) {
            self.note(id, EventKind::GateFlaky, &format!("flaky {}: {}\n{}", check.gate, check.item, check.note));
        }
    }

    fn hand_in(&mut self, id: &TaskId, claim: Claim, commit: Option<String>, change: Transition) {
        let Some(attempt) = &self.team.tasks[id].attempt else { return };
        let (worker, name) = (attempt.worker, self.team.tabs[&attempt.worker].name.clone());
        let report = Report { attempt: attempt.number, worker: name.clone(), claim, commit };
        self.records.push(Record::Report {
            task: id.clone(),
            report: report.clone(),
            checks: self.team.tasks[id].checks.clone(),
        });
        self.team.tasks[id].report = Some(report);
        self.team.tasks[id].failures = 0;
        self.hand_over(id, worker);
        self.transition(id, change);
        let text = prompts::report(&self.team, &self.team.tasks[id]);
        self.tell_seat(Author::Tab(name), MessageKind::Report, Some(id.clone()), text);
    }

    pub(super) fn hand_over(&mut self, id: &TaskId, worker: TabId) {
        let tab = &self.team.tabs[&worker];
        let launch = tab.live().map(|launch| launch.nonce.clone());
        self.set_phase(id, Phase::Handed { session: tab.session.clone(), launch });
    }

    pub(super) fn set_phase(&mut self, id: &TaskId, phase: Phase) {
        if let Some(attempt) = &mut self.team.tasks[id].attempt {
            attempt.phase = phase;
        }
    }
}
