//! Verdicts, and the other ways in which the Orchestrator settles a task.

use super::{
    Answer, checks,
    dispatch::wrong_status,
    step::{Step, Transition},
    validation::CANONICAL_GATE,
};
use crate::{
    api::{Code, EventKind, Refusal},
    ids::{TabId, TaskId},
    limits::require_text,
    prompts,
    state::{Author, ItemState, Landing, MessageKind, Phase, Role, Status, Task, Wanted},
};

impl Step {
    pub(super) fn accept(
        &mut self,
        id: TaskId,
        by: &Author,
        attempt: Option<u32>,
        overriding: Option<String>,
    ) -> Result<Answer, Refusal> {
        let task = self.in_review(&id, "accepted")?;
        self.require_attempt(task, attempt)?;
        self.require_canonical_free(&id)?;
        let retry = format!("`nightcrew task accept {id} --override REASON`");
        if let Some(reason) = &overriding {
            require_text("reason for the override", reason, &retry)?;
        } else if !task.is_green() {
            let hint = format!(
                "Use `nightcrew task bounce {id} --reason TEXT --evidence TEXT`, or if the check is wrong, {retry}."
            );
            return Err(Code::GateRed
                .because(format!("Task {id} has red checks:\n{}", prompts::red_checks(&task.checks)), hint));
        }
        let (settings, hint) =
            (&self.team.charter.settings, "Use `nightcrew task bounce ID --reason TEXT --evidence TEXT`.");
        checks::require_suite_unless_owner(task, settings, by, hint)?;
        let suite = checks::suite_result(task, settings).filter(|check| check.ok).map(|check| check.item.clone());
        let overridden = overriding.filter(|_| !task.is_green());
        let landing = match task.report.as_ref().and_then(|report| report.commit.clone()) {
            Some(commit) => Landing::Accepted { commit },
            None => Landing::Nothing { note: "its lane held no commit".into() },
        };
        let mut detail =
            overridden.as_ref().map_or("accepted".to_owned(), |reason| format!("accepted over red checks: {reason}"));
        if let Some(flag) = task.checks.iter().find(|check| check.gate == CANONICAL_GATE) {
            detail += &format!("; {}", flag.note);
        }
        let is_in_place = task.in_place.is_some();
        self.set_criteria(&id, ItemState::Done);
        self.transition(&id, Transition::to(Status::Done { landing, overridden }, EventKind::TaskAccepted, detail));
        match self.team.tasks[&id].accepted_commit().map(str::to_owned) {
            Some(commit) if is_in_place => {
                self.destination_moved(&commit, suite);
                self.mark_landed(&id, commit);
            }
            Some(_) => {}
            None => self.finalize_attempt(&id, Wanted::Retired),
        }
        Ok(Answer::Task(id))
    }

    pub(super) fn hold(&mut self, id: TaskId, reason: String) -> Result<Answer, Refusal> {
        require_text("reason", &reason, "`nightcrew task hold ID --reason TEXT`")?;
        self.in_review(&id, "held")?;
        let detail = format!("held: {reason}");
        self.transition(&id, Transition::to(Status::InReview { hold: Some(reason) }, EventKind::TaskHeld, detail));
        Ok(Answer::Task(id))
    }

    pub(super) fn bounce(
        &mut self,
        id: TaskId,
        attempt: Option<u32>,
        by: Author,
        reason: &str,
        evidence: &str,
    ) -> Result<Answer, Refusal> {
        let retry = "`nightcrew task bounce ID --reason TEXT --evidence TEXT`";
        require_text("reason", reason, retry)?;
        require_text("evidence", evidence, retry)?;
        let task = &self.team.tasks[&id];
        if task.accepted_commit().is_some() || (task.holdup.is_some() && task.attempt.is_some()) {
            self.withdraw(&id)?;
        } else {
            self.in_review(&id, "bounced")?;
        }
        self.require_attempt(&self.team.tasks[&id], attempt)?;
        self.send_back(&id, by, reason, evidence);
        Ok(Answer::Task(id))
    }

    /// Takes a result away from the host, which is landing it or is held up in checking it.
    pub(super) fn withdraw(&mut self, id: &TaskId) -> Result<(), Refusal> {
        if let Some(attempt) =
            self.team.tasks[id].attempt.as_ref().filter(|attempt| matches!(attempt.phase, Phase::Checking(_)))
        {
            self.hand_over(id, attempt.worker);
            self.abandon_checks(id);
            // Its Worker gets no turn until they have stopped.
            self.watch(id);
        }
        self.leave_waves(id)
    }

    /// Returns the task to the conversation that reported it, or to pending if that is gone.
    pub(super) fn send_back(&mut self, id: &TaskId, by: Author, reason: &str, evidence: &str) {
        let detail = format!("bounced by {by}: {reason}\nEvidence: {evidence}");
        self.set_criteria(id, ItemState::Open);
        self.team.tasks[id].bounces += 1;
        if let Some(worker) = self.same_session(&self.team.tasks[id]) {
            self.resume_work(id);
            // That also brings its copy of the destination up to date, which it may have to merge.
            if self.peer_of_attempt(id).is_some() {
                self.watch(id);
            }
            self.transition(id, Transition::to(Status::InProgress, EventKind::TaskBounced, detail));
            self.queue(
                by,
                worker,
                MessageKind::Bounce,
                Some(id.clone()),
                prompts::bounce(&self.team.tasks[id], reason, evidence),
            );
        } else {
            // First, so that the event names no Worker.
            self.finalize_attempt(id, Wanted::Closed);
            self.transition(id, Transition::to(Status::Pending, EventKind::TaskBounced, detail));
        }
    }

    fn same_session(&self, task: &Task) -> Option<TabId> {
        let attempt = task.attempt.as_ref()?;
        let tab = &self.team.tabs[&attempt.worker];
        let now = Phase::Handed { session: tab.session.clone(), launch: Some(tab.live()?.nonce.clone()) };
        (attempt.phase == now && !tab.is_runner()).then_some(tab.id)
    }

    pub(super) fn complete(&mut self, id: TaskId, note: String) -> Result<Answer, Refusal> {
        require_text("result note", &note, "`nightcrew task complete ID --note TEXT`")?;
        let task = &self.team.tasks[&id];
        if !matches!(task.status, Status::Pending | Status::InProgress | Status::Blocked { .. } | Status::Failed { .. })
        {
            return Err(wrong_status(
                task,
                "completed",
                &format!("A result in review takes `nightcrew task accept {id}`."),
            ));
        }
        self.require_free_to_move(task)?;
        let detail = format!("completed by the Orchestrator: {note}");
        let landing = if task.lane.is_some() { Landing::Unreviewed { note } } else { Landing::Nothing { note } };
        let status = Status::Done { landing, overridden: None };
        self.transition(&id, Transition::to(status, EventKind::TaskCompleted, detail));
        self.finalize_attempt(&id, Wanted::Closed);
        Ok(Answer::Task(id))
    }

    pub(super) fn block(&mut self, id: TaskId, reason: String) -> Result<Answer, Refusal> {
        require_text("reason", &reason, "`nightcrew task block ID --reason TEXT`")?;
        let task = &self.team.tasks[&id];
        if matches!(task.status, Status::Done { .. } | Status::Cancelled | Status::InReview { .. }) {
            return Err(wrong_status(
                task,
                "blocked",
                &format!("A result in review takes `nightcrew task hold {id} --reason TEXT`."),
            ));
        }
        let detail = format!("blocked: {reason}");
        self.transition(&id, Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail));
        self.finalize_attempt(&id, Wanted::Closed);
        Ok(Answer::Task(id))
    }

    pub(super) fn cancel(&mut self, id: TaskId, by: &Author) -> Result<Answer, Refusal> {
        let task = &self.team.tasks[&id];
        if task.is_final() {
            return Err(wrong_status(task, "cancelled", "See `nightcrew plan show`."));
        }
        self.leave_waves(&id)?;
        self.transition(&id, Transition::to(Status::Cancelled, EventKind::TaskCancelled, format!("cancelled by {by}")));
        self.finalize_attempt(&id, Wanted::Closed);
        Ok(Answer::Task(id))
    }

    fn in_review(&self, id: &TaskId, verb: &str) -> Result<&Task, Refusal> {
        let task = &self.team.tasks[id];
        if matches!(task.status, Status::InReview { .. }) {
            return Ok(task);
        }
        Err(wrong_status(
            task,
            verb,
            &format!("Only a task in review takes a verdict. See `nightcrew task show {id}`."),
        ))
    }

    /// A verdict must be about the attempt that is in review, not about an earlier one that its author remembers.
    fn require_attempt(&self, task: &Task, named: Option<u32>) -> Result<(), Refusal> {
        let (id, current) = (&task.spec.id, task.attempts);
        let hint = format!("Read `nightcrew task show {id}`, then repeat the verdict with --attempt {current}.");
        let unread = self.team.manager(Role::Orchestrator).is_some_and(|tab| {
            let is_sent = |message| tab.delivery.as_ref().is_some_and(|delivery| delivery.messages.contains(message));
            let mut reports = self.team.queued_for(tab.id).filter(|message| message.kind == MessageKind::Report);
            reports.any(|message| message.task.as_ref() == Some(id) && !is_sent(&message.id))
        });
        match named {
            Some(named) if named != current => Err(Code::StaleAttempt
                .because(format!("Attempt {current} of {id} is in review, not attempt {named}."), hint)),
            None if current > 1 && unread => Err(Code::AmbiguousAttempt.because(
                format!("Task {id} has had {current} attempts, and the newest report has not reached you."),
                hint,
            )),
            _ => Ok(()),
        }
    }
}
