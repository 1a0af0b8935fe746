//! A pair: the plan state machine with no attempts and no lanes. The plan goes to the challenger once, and comes back to
//! the lead once, so a plan costs the lead two turns.

use super::{
    Answer, checks,
    step::{Step, Transition},
    validation::FILES_GATE,
};
use crate::{
    api::{Code, EventKind, Refusal, Request, RequestKind},
    effect::{Effect, Outcome, TabAction},
    ids::{TabId, TaskId},
    limits::require_text,
    prompts,
    state::{
        Activity, Author, Claim, ClaimKind, ItemState, Landing, Leg, MessageKind, Pair, PlanState, Record, Report,
        Role, Status, Subject, Suite, Task,
    },
};

impl Step {
    fn pair(&mut self) -> &mut Pair {
        self.team.plan.pair.as_mut().expect("the Team is a pair")
    }

    fn leg(&self) -> Option<&Leg> {
        self.team.plan.pair.as_ref().map(|pair| &pair.leg)
    }

    /// Refuses what belongs to the other way of working.
    pub(super) fn require_fitting(&self, request: &Request) -> Result<(), Refusal> {
        use RequestKind::*;
        let is_under_way = matches!(self.team.plan.state, PlanState::Active | PlanState::Paused);
        let is_a_seat =
            |tab: &str| self.team.tab_named(tab).is_ok_and(|tab| matches!(tab.role, Role::Lead | Role::Challenger));
        match (RequestKind::from(request), !self.team.workflow().dispatches_tasks) {
            (TaskStart | TaskVerify, false) => Err(Code::NotAPair.because("Only a pair's tasks are started and verified.", "See `nightcrew task --help`.")),
            (_, false) => Ok(()),
            (PlanImport | PlanApprove | TaskAdd | TaskEdit, _) if is_under_way => Err(Code::PlanInProgress.because(
                "A pair has one plan at a time, and this one has not ended.",
                "It ends with the last `nightcrew task verify ID --pass`, or the first `nightcrew task verify ID --fail`.",
            )),
            (TaskAdd | TaskEdit | PlanResume, _) if self.team.plan.state.has_ended() => {
                Err(Code::PlanNotActive.because("The pair's plan has ended.", "Give it the next: `nightcrew send lead TEXT`, or `nightcrew plan import FILE`."))
            }
            (TabClose, _) if matches!(request, Request::TabClose { tab, .. } if is_a_seat(tab)) => {
                Err(Code::InAPair.because("The two tabs of a pair are closed together.", "Use `nightcrew team close`."))
            }
            (TaskRespawn | TaskCancel | TaskBlock | PlanAdopt | WorkerStart | BlueprintAdd | MapDraw | CuratorRun | CuratorMode | ChecklistApprove | ChecklistAmend, _) => {
                Err(Code::InAPair.because("A pair has no Workers, lanes or Curator.", "To end its plan: `nightcrew task verify ID --fail`. For a Team: `nightcrew run GOAL`."))
            }
            _ => Ok(()),
        }
    }

    /// The reports of the plan that has ended are records, and its story is in the log.
    pub(super) fn begin_next_plan(&mut self, by: &Author, has_goal: bool) -> Result<(), Refusal> {
        let (failed, most) = (self.pair().failed_plans, self.team.charter.settings.retries.bounce);
        if failed > most && *by != Author::Owner {
            let hint =
                "Say what stands in the way with `nightcrew send owner TEXT`. The owner's answer renews the budget.";
            return Err(
                Code::BudgetSpent.because(format!("{failed} plans in a row have failed (retries.bounce)."), hint)
            );
        }
        self.pair().leg = Leg::Drafting;
        self.close_notice(&Subject::Plan);
        self.team.plan.state = PlanState::Draft;
        self.team.plan.spec.clear();
        self.team.plan.suite = None;
        if has_goal {
            self.team.plan.goal.clear();
        }
        Ok(())
    }

    pub(super) fn settle_pair(&mut self) {
        let Some((leg, challenger)) = self.leg().cloned().zip(self.team.manager(Role::Challenger)) else { return };
        let (id, is_free) = (challenger.id, self.has_nothing_to_do(challenger));
        // What it does after its last report counts too. A blocker does not wait for that.
        let is_tidying_up =
            challenger.live().is_some_and(|launch| launch.activity == Activity::Working && !launch.overdue)
                && self.team.planned().all(|task| matches!(task.status, Status::InReview { .. }));
        match (self.team.plan.state, leg) {
            (PlanState::Active, Leg::Drafting) => {
                (self.pair().leg, self.pair().corrections) = (Leg::Undelivered { error: None }, 0);
                self.settle_pair();
            }
            (PlanState::Active, Leg::Undelivered { error: None }) if is_free && !self.is_checking_access() => {
                self.order(id, TabAction::CheckAccess)
            }
            (PlanState::Active, Leg::Executing)
                if is_free && !self.team.awaits_an_answer(challenger) && !self.has_notice(&Subject::Attention(id)) =>
            {
                self.urge(id)
            }
            (PlanState::Active | PlanState::Paused, Leg::Testing)
                if !is_tidying_up && !self.team.has_effect(|effect| matches!(effect, Effect::Test { .. })) =>
            {
                self.test_reports()
            }
            // The lead may still write another plan in this turn.
            (PlanState::Failed, leg)
                if leg != Leg::Drafting && !self.team.leader().is_some_and(|lead| self.is_moving(lead)) =>
            {
                self.pair().leg = Leg::Drafting;
                self.raise_notice(Subject::Plan, prompts::pair_failed(&self.team));
            }
            _ => {}
        }
    }

    fn is_checking_access(&self) -> bool {
        self.team.has_effect(|effect| matches!(effect, Effect::Tab { action: TabAction::CheckAccess, .. }))
    }

    pub(super) fn access_checked(&mut self, challenger: TabId, outcome: Outcome) {
        if self.leg() != Some(&Leg::Undelivered { error: None })
            || self.team.plan.state != PlanState::Active
            || self.team.tabs[&challenger].live().is_none()
        {
            return;
        }
        if let Outcome::Failed(why) = outcome {
            let text = format!(
                "The plan is not delivered, since the challenger lacks full access: {why}\nWith retry it is started again, in its conversation."
            );
            self.pair().leg = Leg::Undelivered { error: Some(why) };
            return self.raise_notice(Subject::Access, text);
        }
        self.pair().leg = Leg::Executing;
        self.event(EventKind::PlanDelivered, "the plan goes to the challenger");
        self.queue(
            Author::Tab(Role::Lead.to_string()),
            challenger,
            MessageKind::Plan,
            None,
            prompts::pair_plan(&self.team),
        );
    }

    pub(super) fn check_access_again(&mut self) {
        self.pair().leg = Leg::Undelivered { error: None };
        self.team.manager(Role::Challenger).map(|tab| tab.id).into_iter().for_each(|id| self.relaunch(id));
    }

    /// The first task that the challenger has not finished.
    fn current_task(&self) -> Option<&Task> {
        self.team.plan_in_order().into_iter().find(|task| matches!(task.status, Status::Pending | Status::InProgress))
    }

    /// The challenger has fallen idle before the end of the plan.
    fn urge(&mut self, challenger: TabId) {
        let Some((id, is_started)) =
            self.current_task().map(|task| (task.spec.id.clone(), task.status == Status::InProgress))
        else {
            return;
        };
        let budget = self.team.charter.settings.retries.report;
        if self.pair().corrections < budget {
            self.pair().corrections += 1;
            self.note(&id, EventKind::TaskCorrected, "the challenger's turn ended before the plan did");
            let start = if is_started { String::new() } else { format!(" with `nightcrew task start {id}`") };
            let text = format!(
                "The plan has not ended. Go on with task {id}{start}, and then with the others. If you cannot, `nightcrew report blocked --summary TEXT` says so, once the task is started."
            );
            self.queue(Author::Host, challenger, MessageKind::Correction, None, text);
        } else {
            let summary =
                format!("The challenger gave no report, after {}.", prompts::counted(budget as usize, "correction"));
            self.take_report(&id, Author::Host, Claim { kind: ClaimKind::Failed, summary, at: Some(self.now) });
        }
    }

    pub(super) fn start_task(&mut self, id: TaskId) -> Result<Answer, Refusal> {
        if self.team.plan.state != PlanState::Active {
            return Err(self.not_active());
        }
        if self.team.tasks[&id].status != Status::Pending {
            return Err(Code::AlreadyStarted.because(
                format!("Task {id} has been started before."),
                "See where the plan stands with `nightcrew plan show`.",
            ));
        }
        match self
            .current_task()
            .filter(|_| self.leg() == Some(&Leg::Executing))
            .map(|task| (&task.spec.id, &task.status))
        {
            None => {
                return Err(Code::OutOfOrder.because(
                    "The plan is not with you, so its tasks keep waiting.",
                    "End your turn. See `nightcrew plan show`.",
                ));
            }
            Some((current, Status::InProgress)) => {
                return Err(Code::OutOfOrder.because(
                    format!("Task {current} has no report yet."),
                    "Use `nightcrew report done --summary TEXT` first.",
                ));
            }
            Some((current, _)) if *current != id => {
                return Err(Code::OutOfOrder.because(
                    format!("Task {current} comes before {id}."),
                    format!("Use `nightcrew task start {current}`."),
                ));
            }
            Some(_) => self.team.tasks[&id].attempts = 1,
        }
        self.transition(
            &id,
            Transition::to(Status::InProgress, EventKind::TaskDispatched, "started by the challenger"),
        );
        Ok(Answer::Task(id))
    }

    pub(super) fn report_in_pair(&mut self, claim: Claim) -> Result<Answer, Refusal> {
        if self.team.plan.state.has_ended() {
            return Err(self.not_active());
        }
        let tasks = self.team.plan_in_order();
        let Some(id) = tasks.iter().find(|task| task.status == Status::InProgress).map(|task| task.spec.id.clone())
        else {
            let hint =
                "A report is about the task that you began with `nightcrew task start ID`. See `nightcrew plan show`.";
            return Err(match tasks.iter().rfind(|task| task.report.is_some()) {
                Some(last) => Code::AlreadyReported
                    .because(format!("Task {} has its report, and no other is started.", last.spec.id), hint),
                None => Code::NotStarted.because("No task is started.", hint),
            });
        };
        require_text("summary", &claim.summary, "`nightcrew report done --summary TEXT`")?;
        self.take_report(&id, Author::Tab(Role::Challenger.to_string()), Claim { at: Some(self.now), ..claim });
        Ok(Answer::Task(id))
    }

    fn take_report(&mut self, id: &TaskId, by: Author, claim: Claim) {
        let (kind, reason) = (claim.kind, claim.summary.clone());
        let detail = format!("reported {kind} by {by}: {reason}");
        let report = Report { attempt: 1, worker: by.to_string(), claim, commit: None };
        self.records.push(Record::Report { task: id.clone(), report: report.clone(), checks: Vec::new() });
        self.team.tasks[id].report = Some(report);
        self.transition(
            id,
            match kind {
                ClaimKind::Done => Transition::to(Status::InReview { hold: None }, EventKind::TaskSubmitted, detail),
                ClaimKind::Blocked => Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail),
                ClaimKind::Failed => Transition::to(Status::Failed { reason }, EventKind::TaskFailed, detail),
            },
        );
        self.pair().corrections = 0;
        if kind != ClaimKind::Done || self.current_task().is_none() {
            self.pair().leg = Leg::Testing;
        }
    }

    /// Only now is the checkout at rest, so every finished task is tested here, against all the work.
    fn test_reports(&mut self) {
        let finished =
            self.team.plan_in_order().into_iter().filter(|task| matches!(task.status, Status::InReview { .. }));
        let gates = |task: &Task| {
            let files = task
                .spec
                .files
                .iter()
                .map(|file| (FILES_GATE.to_owned(), format!("test -e {}", prompts::quoted(file.as_ref()))));
            (
                task.spec.id.clone(),
                checks::commands(&task.spec, &self.team.charter.settings).into_iter().chain(files).collect(),
            )
        };
        let mut tasks: Vec<(TaskId, Vec<_>)> = finished.map(gates).collect();
        // The last verdict completes the plan, so that one waits for the suite.
        let last = self.team.plan_in_order().last().map(|task| task.spec.id.clone());
        if let Some((_, commands)) = tasks.last_mut().filter(|(id, _)| Some(id) == last.as_ref()) {
            commands.extend(checks::suite(&self.team.charter.settings));
        }
        self.start(Effect::Test { tasks });
    }

    /// The gates have changed, so results that wait for a verdict say nothing any more.
    pub(super) fn test_pair_again(&mut self) {
        if matches!(self.leg(), Some(Leg::Testing | Leg::Review)) && !self.team.plan.state.has_ended() {
            self.abandon(|effect| matches!(effect, Effect::Test { .. }));
            self.pair().leg = Leg::Testing;
        }
    }

    pub(super) fn reports_tested(&mut self, outcome: Outcome) {
        let Outcome::Tested(results) = outcome else { return };
        for (id, checks) in results {
            self.note_flaky(&id, &checks);
            self.team.tasks[&id].checks = checks;
        }
        self.pair().leg = Leg::Review;
        self.event(EventKind::ReviewRequested, "the lead is asked for its verdicts");
        self.tell_seat(Author::Host, MessageKind::Review, None, prompts::pair_review(&self.team));
    }

    /// The owner may fail any open task at any time, which is how a plan is called off.
    pub(super) fn verify(
        &mut self,
        id: TaskId,
        by: &Author,
        passes: bool,
        note: Option<String>,
        overriding: Option<String>,
    ) -> Result<Answer, Refusal> {
        if !matches!(self.team.plan.state, PlanState::Active | PlanState::Paused) {
            return Err(self.not_active());
        }
        [&note, &overriding]
            .into_iter()
            .flatten()
            .try_for_each(|text| require_text("note", text, "`nightcrew task verify ID --fail --note TEXT`"))?;
        if self.team.tasks[&id].is_final() {
            return Err(super::dispatch::wrong_status(
                &self.team.tasks[&id],
                "verified again",
                "See `nightcrew plan show`.",
            ));
        }
        if passes || *by != Author::Owner {
            self.require_verdict_due(&id)?;
        }
        let note = format!("by {by}{}", note.map(|note| format!(": {note}")).unwrap_or_default());
        if passes {
            self.confirm_task(&id, by, note, overriding)?
        } else {
            self.fail_plan(&id, format!("rejected {note}"))
        }
        Ok(Answer::Task(id))
    }

    fn require_verdict_due(&self, id: &TaskId) -> Result<(), Refusal> {
        if self.leg() != Some(&Leg::Review) {
            return Err(Code::NotReady.because(
                "The challenger has not finished.",
                "End your turn; the review request comes as a message. See `nightcrew why`.",
            ));
        }
        match self.team.plan_in_order().into_iter().find(|task| !task.is_final()).map(|task| &task.spec.id) {
            Some(first) if first != id => Err(Code::OutOfOrder.because(
                format!("Task {first} needs its verdict before {id}."),
                format!("Use `nightcrew task verify {first} --pass`, or --fail."),
            )),
            _ => Ok(()),
        }
    }

    fn confirm_task(
        &mut self,
        id: &TaskId,
        by: &Author,
        note: String,
        overriding: Option<String>,
    ) -> Result<(), Refusal> {
        let task = &self.team.tasks[id];
        let fail = format!("Use `nightcrew task verify {id} --fail --note TEXT`, and write a plan for what is left");
        if !matches!(task.status, Status::InReview { .. }) {
            return Err(super::dispatch::wrong_status(task, "passed", &format!("{fail}.")));
        }
        let settings = &self.team.charter.settings;
        checks::require_suite_unless_owner(task, settings, by, &format!("{fail}."))?;
        let suite = checks::suite_result(task, settings).filter(|check| check.ok);
        let suite = suite.map(|check| Suite { command: check.item.clone(), commit: None });
        if !task.is_green() && overriding.is_none() {
            return Err(Code::GateRed.because(
                format!("Task {id} has red checks:\n{}", prompts::red_checks(&task.checks)),
                format!("{fail}. If the check is wrong, add --override REASON."),
            ));
        }
        let (overridden, note) = (overriding.filter(|_| !task.is_green()), format!("verified {note}"));
        self.set_criteria(id, ItemState::Done);
        self.transition(
            id,
            Transition::to(
                Status::Done { landing: Landing::Nothing { note: note.clone() }, overridden },
                EventKind::TaskCompleted,
                note,
            ),
        );
        if self.team.planned().all(Task::is_final) {
            self.team.plan.suite = suite;
            (self.team.plan.state, *self.pair()) = (PlanState::Complete, Pair::default());
            self.event(
                EventKind::PlanCompleted,
                format!("plan complete: {} verified", prompts::counted(self.team.tasks.len(), "task")),
            );
        }
        Ok(())
    }

    fn fail_plan(&mut self, id: &TaskId, reason: String) {
        for other in
            self.team.tasks.current().keys_where(|task| task.status == Status::InProgress && task.spec.id != *id)
        {
            self.transition(
                &other,
                Transition::to(Status::Pending, EventKind::TaskReleased, "its plan was called off"),
            );
        }
        self.transition(id, Transition::to(Status::Failed { reason: reason.clone() }, EventKind::TaskFailed, reason));
        self.abandon(|effect| matches!(effect, Effect::Test { .. }));
        self.close_notice(&Subject::Access);
        if let Some(id) = self.team.manager(Role::Challenger).map(|tab| tab.id)
            && self.leg() == Some(&Leg::Executing)
        {
            (self.team.tabs[&id].cut_short, self.team.tabs[&id].unfinished) = (false, Vec::new());
            self.close_notice(&Subject::Attention(id));
            if self.team.tabs[&id].can_be_interrupted() {
                self.order(id, TabAction::Interrupt);
            }
        }
        (self.team.plan.state, self.team.plan.paused_by_owner, self.team.spending.has_paused) =
            (PlanState::Failed, false, false);
        self.pair().failed_plans += 1;
        self.event(EventKind::PlanFailed, format!("plan failed at task {id}"));
    }
}
