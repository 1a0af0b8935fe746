//! Writing, adopting, approving and pausing the plan.

use super::{
    Answer,
    authority::Caller,
    step::Step,
    validation::{field_faults, plan_faults},
};
use crate::{
    api::{Code, EventKind, PlanFile, Refusal, TaskFields},
    ids::{TabId, TaskId},
    limits, prompts,
    state::{Author, MessageKind, Origin, Phase, PlanState, Role, Seat, Status, Subject, Task, TaskSpec},
};

impl Step {
    /// Replaces a draft. Into an approved plan it adds the new tasks and updates the others.
    pub(super) fn import_plan(&mut self, caller: &Caller, file: &PlanFile) -> Result<Answer, Refusal> {
        for (what, text) in [("goal", &file.goal), ("specification", &file.spec)] {
            if let Some(text) = text.as_ref().filter(|text| !text.is_empty()) {
                limits::require_text(what, text, "`nightcrew plan import FILE`")?;
            }
        }
        if file.acceptance.is_some() {
            let hint =
                "Add it with `nightcrew blueprint add NAME FILE`. A plan's broad gate is the setting release_gate.";
            return Err(Code::InvalidPlan.because("The file has an `acceptance`, which only a Blueprint has.", hint));
        }
        if self.team.workflow().has_successive_plans && self.team.plan.state.has_ended() {
            self.begin_next_plan(&caller.author(&self.team)?, file.goal.is_some())?;
        }
        if self.team.plan.state == PlanState::Draft {
            let old: Vec<TaskId> = self.team.planned().map(|task| task.spec.id.clone()).collect();
            old.iter().for_each(|id| self.team.tasks.remove(id));
        }
        // An agent may restate the goal in its file, but the owner's words stay.
        if let Some(goal) = file.goal.clone().filter(|_| *caller == Caller::Owner || self.team.plan.goal.is_empty()) {
            self.team.plan.goal = goal;
        }
        if let Some(spec) = file.spec.clone() {
            self.team.plan.spec = spec;
        }
        self.write_tasks(caller, file.specs())?;
        Ok(Answer::EditedPlan)
    }

    pub(super) fn add_task(&mut self, caller: &Caller, fields: TaskFields) -> Result<Answer, Refusal> {
        let spec = fields.over(TaskSpec::default());
        let id = spec.id.clone();
        if self.team.find_task(&id.0).is_some() {
            let hint = format!("Choose another id, or change it with `nightcrew task edit {id} --brief TEXT`.");
            return Err(Code::NameTaken.because(format!("There is a task {id} already."), hint));
        }
        self.write_tasks(caller, vec![spec])?;
        Ok(Answer::Task(id))
    }

    pub(super) fn edit_task(&mut self, caller: &Caller, id: &TaskId, fields: TaskFields) -> Result<Answer, Refusal> {
        if !self.team.tasks[id].is_planned() {
            let hint = "Change its Blueprint with `nightcrew blueprint add NAME FILE`, or ask for more with `nightcrew map refresh`.";
            return Err(Code::WrongStatus.because(format!("Task {id} is no task of the plan."), hint));
        }
        let spec = TaskSpec { id: id.clone(), ..fields.over(self.team.tasks[id].spec.clone()) };
        self.write_tasks(caller, vec![spec])?;
        Ok(Answer::Task(id.clone()))
    }

    fn write_tasks(&mut self, caller: &Caller, specs: Vec<TaskSpec>) -> Result<(), Refusal> {
        let is_draft = self.team.plan.state == PlanState::Draft;
        let tab = caller.tab(&self.team)?;
        if !is_draft && tab.is_some_and(|tab| tab.role == Role::Planner && self.team.plan.planner != Some(tab.id)) {
            let reason = "The plan is approved, and you are not the Planner that is bound to it.";
            return Err(Code::PlanNotDraft.because(reason, "Ask with `nightcrew send orchestrator TEXT`."));
        }
        if specs.len() > limits::TASKS {
            return Err(too_many_tasks(specs.len()));
        }
        refuse_faults(field_faults(&specs).into_iter().map(|fault| fault.text).collect())?;
        let (by, count) = (caller.author(&self.team)?, specs.len());
        for spec in specs {
            self.write_task(&by, spec)?;
        }
        if self.team.tasks.len() > limits::TASKS {
            return Err(too_many_tasks(self.team.tasks.len()));
        }
        if !is_draft {
            refuse_faults(plan_faults(&self.team))?;
        }
        self.team.plan.unannounced = !caller.has_seat(&self.team)? || self.team.seat() == Seat::Rules;
        self.event(EventKind::PlanEdited, format!("{by} wrote {}", prompts::counted(count, "task")));
        Ok(())
    }

    fn write_task(&mut self, by: &Author, mut spec: TaskSpec) -> Result<(), Refusal> {
        if spec.title.trim().is_empty() {
            spec.title = spec.id.0.clone();
        }
        let Some(old) = self.team.find_task(&spec.id.0) else {
            let task = Task::new(spec, self.number(), Origin::Plan);
            self.team.tasks.insert(task);
            self.plan_moved();
            return Ok(());
        };
        spec.id = old.spec.id.clone();
        if spec == old.spec {
            return Ok(());
        }
        let id = spec.id.clone();
        // Later waves still run a landed task's test, so that one field has to stay correctable.
        let only_test = TaskSpec { test: old.spec.test.clone(), ..spec.clone() } == old.spec;
        if (matches!(old.status, Status::Done { .. }) && !only_test) || old.status == Status::Cancelled {
            let hint = "Add a new task instead: `nightcrew plan import FILE`.";
            return Err(
                Code::WrongStatus.because(format!("Task {id} is {}, so it cannot change.", old.status.word()), hint)
            );
        }
        if old.attempt.is_some()
            && (spec.run != old.spec.run && old.is_under_way() || spec.run.is_some() != old.spec.run.is_some())
        {
            let hint = format!("End its attempt first: `nightcrew task block {id} --reason TEXT`.");
            return Err(
                Code::WrongStatus.because(format!("Task {id} has been started, so its `run` cannot change."), hint)
            );
        }
        let briefed =
            old.attempt.as_ref().filter(|attempt| matches!(attempt.phase, Phase::Working(_) | Phase::Checking(_)));
        let worker = briefed.map(|attempt| attempt.worker).filter(|_| spec.run.is_none() && old.holdup.is_none());
        let gates = |spec: &TaskSpec| (spec.test.clone(), spec.files.clone(), spec.gates.clone(), spec.commits);
        let has_other_gates =
            gates(&spec) != gates(&old.spec) || (&spec.edit, &spec.read) != (&old.spec.edit, &old.spec.read);
        self.team.tasks[&id].spec = spec;
        self.note(&id, EventKind::PlanEdited, &format!("edited by {by}"));
        if has_other_gates {
            self.check_again(&id);
        }
        if let Some(worker) = worker {
            let text = format!("{by} changed your task. Read it again with `nightcrew task show {id}`.");
            self.queue(Author::Host, worker, MessageKind::Plan, Some(id), text);
        }
        Ok(())
    }

    pub(super) fn adopt_plan(&mut self) -> Result<Answer, Refusal> {
        let planners = self.team.tabs.current().keys_where(|tab| tab.role == Role::Planner && tab.live().is_some());
        if planners.len() > 1 {
            let names = prompts::listed(planners.iter().map(|id| &self.team.tabs[id].name));
            let reason = format!("The Team has more than one live Planner: {names}.");
            return Err(Code::TwoPlanners.because(reason, "Close all but one with `nightcrew tab close TAB`."));
        }
        if let Some(&planner) = planners.first().filter(|id| self.team.plan.planner != Some(**id)) {
            self.team.plan.planner = Some(planner);
            self.tab_event(planner, EventKind::PlanAdopted, "is bound to the plan");
        }
        Ok(Answer::Plan)
    }

    pub(super) fn approve_plan(&mut self) -> Result<Answer, Refusal> {
        if self.team.plan.state != PlanState::Draft {
            let reason = format!("The plan is {}, not a draft.", self.team.plan.state);
            return Err(Code::PlanNotDraft.because(reason, "See where it stands with `nightcrew plan show`."));
        }
        refuse_faults(plan_faults(&self.team))?;
        self.adopt_plan()?;
        self.team.plan.state = PlanState::Active;
        self.team.plan.unannounced = false;
        let number = self.number();
        self.team.plan.baseline.iter_mut().for_each(|baseline| baseline.number = number);
        self.event(
            EventKind::PlanApproved,
            format!("plan approved: {}", prompts::counted(self.team.plan_size(), "task")),
        );
        self.plan_moved();
        Ok(Answer::Plan)
    }

    pub(super) fn pause_plan(&mut self, by: &Author) -> Result<Answer, Refusal> {
        if !matches!(self.team.plan.state, PlanState::Active | PlanState::Paused) {
            return Err(self.not_active());
        }
        self.team.plan.paused_by_owner |= *by == Author::Owner;
        // The owner's own pause outlasts that of a budget.
        self.team.spending.has_paused &= *by != Author::Owner;
        if self.team.plan.state == PlanState::Active {
            self.team.plan.state = PlanState::Paused;
            self.close_notice(&Subject::Lull);
            self.event(EventKind::PlanPaused, format!("plan paused by {by}"));
            if *by != Author::Owner {
                let name = &self.team.charter.name;
                let text = format!("The {by} paused the plan. `nightcrew plan resume --team {name}` continues it.");
                self.raise_notice(Subject::Plan, text);
            }
        }
        Ok(Answer::Plan)
    }

    /// Also gives a failed plan another run of its release gate.
    pub(super) fn resume_plan(&mut self, by: &Author) -> Result<Answer, Refusal> {
        self.require_budget()?;
        match self.team.plan.state {
            PlanState::Active => return Ok(Answer::Plan),
            PlanState::Draft | PlanState::Complete => return Err(self.not_active()),
            PlanState::Paused if self.team.plan.paused_by_owner && *by != Author::Owner => {
                let reason = "The owner paused the plan, so only the owner resumes it.";
                return Err(Code::NotOwner.because(reason, "Ask with `nightcrew send owner TEXT`."));
            }
            PlanState::Paused => {
                self.team.plan.unannounced |= *by == Author::Owner && self.team.manager(Role::Orchestrator).is_some()
            }
            PlanState::Failed => self.team.plan.release = None,
        }
        self.team.plan.pair.iter_mut().for_each(|pair| pair.corrections = 0);
        if *by == Author::Owner {
            self.end_blocker_waits();
        }
        self.reopen_plan();
        Ok(Answer::Plan)
    }

    pub(super) fn reopen_plan(&mut self) {
        self.team.plan.state = PlanState::Active;
        self.team.plan.paused_by_owner = false;
        self.close_notice(&Subject::Plan);
        self.event(EventKind::PlanResumed, "the plan is active again");
    }

    /// Refuses to start work under a plan that is a draft or paused.
    pub(super) fn require_approved(&self) -> Result<(), Refusal> {
        match self.team.plan.state {
            PlanState::Draft | PlanState::Paused => Err(self.not_active()),
            _ => Ok(()),
        }
    }

    /// A task beside the plan needs no approval, but stands still with a plan that is paused.
    pub(super) fn require_free_to_move(&self, task: &Task) -> Result<(), Refusal> {
        if task.is_planned() {
            self.require_approved()
        } else if self.team.plan.state == PlanState::Paused {
            Err(self.not_active())
        } else {
            Ok(())
        }
    }

    pub(super) fn require_unpaused(&self) -> Result<(), Refusal> {
        if self.team.plan.state == PlanState::Paused { Err(self.not_active()) } else { self.require_budget() }
    }

    pub(super) fn not_active(&self) -> Refusal {
        if let Err(refusal) = self.require_budget() {
            return refusal;
        }
        let state = self.team.plan.state;
        let (code, hint) = match state {
            PlanState::Draft if self.team.has_no_plan() && !self.team.blueprints.is_empty() => (
                Code::PlanNotActive,
                "The Team has no plan. To hold a Blueprint back: `nightcrew blueprint disable NAME`.",
            ),
            PlanState::Draft => {
                (Code::PlanNotActive, "Whoever leads the Team approves it with `nightcrew plan approve`.")
            }
            PlanState::Paused => (Code::PlanPaused, "It goes on after `nightcrew plan resume`."),
            _ => (Code::PlanNotActive, "See `nightcrew plan show`."),
        };
        code.because(format!("The plan's state is {state}."), hint)
    }

    /// The manager who drafts the plan.
    pub(super) fn plan_author(&self) -> Option<TabId> {
        self.team.manager(Role::Planner).or(self.team.leader()).map(|tab| tab.id)
    }

    /// Tells the Orchestrator of another's changes, once a Planner has finished making them.
    pub(super) fn settle_announcement(&mut self) {
        let drafting = self.team.manager(Role::Planner).is_some_and(|planner| planner.is_in_a_turn());
        if self.team.plan.unannounced && !drafting && !self.team.has_no_plan() {
            self.team.plan.unannounced = false;
            // A pair's plan goes on by itself after a pause.
            if self.team.workflow().dispatches_tasks || self.team.plan.state == PlanState::Draft {
                self.tell_seat(Author::Host, MessageKind::Plan, None, prompts::plan_changed(&self.team));
            }
        }
    }
}

pub(super) fn refuse_faults(faults: Vec<String>) -> Result<(), Refusal> {
    if faults.is_empty() {
        return Ok(());
    }
    Err(Code::InvalidPlan.because(
        format!("The plan has {}:\n- {}", prompts::counted(faults.len(), "fault"), faults.join("\n- ")),
        "Mend them all, with `nightcrew plan import FILE` or `nightcrew task edit ID --test COMMAND` and its other flags.",
    ))
}

fn too_many_tasks(count: usize) -> Refusal {
    let reason = format!("The plan would have {count} tasks; the limit is {}.", limits::TASKS);
    Code::TooLarge.because(reason, "Give part of the work to another Team: `nightcrew run --plan FILE`.")
}
