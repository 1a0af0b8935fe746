//! Adding and editing a plan's tasks.

use super::{
    KEY,
    pausing::tasks_changed,
    telling_workers::{When, reach_worker},
    validation::{field_faults, plan_faults, refuse_faults},
};
use crate::{
    api::{Caller, EventKind, TaskFields},
    ids::TaskId,
    limits, prompts,
    refusal::{Code, Refusal},
    rules::{
        checklists, evidence, messages,
        step::{Answer, Step},
        tabs, tasks,
    },
    state::{Author, MessageKind, Occasion, PlanState, Role, Seat, Status, Tab, TaskOrigin, TaskSpec},
    text::counted,
};

pub(super) fn add_task(step: &mut Step, caller: &Caller, fields: TaskFields) -> Result<Answer, Refusal> {
    let spec = fields.over(TaskSpec::default());
    let id = spec.id.clone();
    if step.team.find_task(&id.0).is_some() {
        let hint = format!("Choose another id, or change it with `nightcrew task edit {id} --brief TEXT`.");
        return Err(Code::NameTaken.because(format!("There is a task {id} already."), hint));
    }
    write_tasks(step, caller, vec![spec])?;
    Ok(Answer::Task(id))
}

pub(super) fn edit_task(step: &mut Step, caller: &Caller, id: &TaskId, fields: TaskFields) -> Result<Answer, Refusal> {
    if !step.team.tasks[id].is_planned() {
        let hint = "Change its Blueprint with `nightcrew blueprint add NAME FILE`, or ask for more with `nightcrew map refresh`.";
        return Err(Code::WrongStatus.because(format!("Task {id} is no task of the plan."), hint));
    }
    let spec = TaskSpec { id: id.clone(), ..fields.over(step.team.tasks[id].spec.clone()) };
    write_tasks(step, caller, vec![spec])?;
    Ok(Answer::Task(id.clone()))
}

/// Gives a builder the task `id`, and that its lane. The builder reads its criteria, and reports like any Worker.
pub(super) fn submit_work(
    step: &mut Step,
    caller: &Caller,
    name: &str,
    id: String,
    fields: TaskFields,
) -> Result<Answer, Refusal> {
    let tab = step.team.open_agent_named(name)?;
    let Some(holder) = tab.builders_lane().map(|lane| &step.team.tasks[&lane.holder]) else {
        let hint = "One that builds is started with `nightcrew worker start TEXT --kind builder`.";
        return Err(Code::NoLane.because(format!("{} is no Worker that builds without a task.", tab.name), hint));
    };
    let new = || TaskSpec {
        id: TaskId(id.clone()),
        brief: holder.spec.brief.clone(),
        role: "builder".into(),
        guidance: "Finish what is in your lane.".into(),
        personality: "careful".into(),
        ..TaskSpec::default()
    };
    let old = step.team.find_task(&id).filter(|task| task.is_planned()).map_or_else(new, |task| task.spec.clone());
    let spec = TaskSpec { id: old.id.clone(), ..fields.over(old) };
    let (id, was_unannounced) = (spec.id.clone(), step.team.plan.unannounced);
    write_tasks(step, caller, vec![spec])?;
    // The Orchestrator hears of it with the report.
    step.team.plan_mut(KEY).unannounced = was_unannounced;
    tasks::reassign(step, id, &caller.author(&step.team)?, name)
}

pub(super) fn require_author(step: &Step, caller: &Caller) -> Result<(), Refusal> {
    let is_unbound = |tab: &Tab| tab.role == Role::Planner && step.team.plan.planner != Some(tab.id);
    if step.team.plan.state != PlanState::Draft && caller.tab(&step.team)?.is_some_and(is_unbound) {
        let reason = "The plan is approved, and you are not the Planner that is bound to it.";
        return Err(Code::PlanNotDraft.because(reason, "Ask with `nightcrew send orchestrator TEXT`."));
    }
    Ok(())
}

pub(super) fn write_tasks(step: &mut Step, caller: &Caller, specs: Vec<TaskSpec>) -> Result<(), Refusal> {
    super::owners_approval::draft_changes(step, &caller.author(&step.team)?);
    let is_draft = step.team.plan.state == PlanState::Draft;
    require_author(step, caller)?;
    if specs.len() > limits::TASKS {
        return Err(limits::too_many_tasks(specs.len()));
    }
    refuse_faults(field_faults(&specs).into_iter().map(|fault| fault.text).collect())?;
    let (by, count) = (caller.author(&step.team)?, specs.len());
    let before = step.progress();
    for spec in specs {
        write_task(step, &by, spec)?;
    }
    let has_changed = is_draft || step.progress() != before;
    if step.team.tasks.len() > limits::TASKS {
        return Err(limits::too_many_tasks(step.team.tasks.len()));
    }
    if !is_draft {
        refuse_faults(plan_faults(&step.team))?;
    }
    let is_news = !caller.has_seat(&step.team)? || step.team.seat() == Seat::Rules;
    let plan = step.team.plan_mut(KEY);
    plan.unannounced = is_news && (has_changed || plan.unannounced) && !plan.awaits_the_owner();
    step.event(EventKind::PlanEdited, format!("{by} wrote {}", counted(count, "task")));
    Ok(())
}

fn write_task(step: &mut Step, by: &Author, mut spec: TaskSpec) -> Result<(), Refusal> {
    if spec.title.trim().is_empty() {
        spec.title = spec.id.0.clone();
    }
    let Some(old) = step.team.find_task(&spec.id.0) else {
        tasks::create(step, spec, TaskOrigin::Plan);
        tasks_changed(step);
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
            Code::WrongStatus.because(format!("Task {id} is {}, so it cannot change.", old.status.kind()), hint)
        );
    }
    if old.attempt.is_some()
        && (spec.run != old.spec.run && old.is_under_way() || spec.run.is_some() != old.spec.run.is_some())
    {
        let hint = format!("End its attempt first: `nightcrew task block {id} --reason TEXT`.");
        return Err(Code::WrongStatus.because(format!("Task {id} has been started, so its `run` cannot change."), hint));
    }
    let text = prompts::task_changed(by, &old.spec, &spec);
    let gates = |spec: &TaskSpec| {
        let paths = [&spec.files, &spec.undoes, &spec.edit, &spec.read, &spec.rewrites_tests].map(Vec::clone);
        (spec.test.clone(), spec.gates.clone(), spec.commits, spec.proof, paths)
    };
    // A second reviewer has judged the work by these.
    let is_reviewed_anew =
        step.team.wants_second_review(old) && (&spec.criteria, &spec.brief) != (&old.spec.criteria, &old.spec.brief);
    let has_other_gates = gates(&spec) != gates(&old.spec) || is_reviewed_anew;
    evidence::record_weakening(step, by, &spec)?;
    checklists::keep_criterion_ids(step, &id, &spec.criteria);
    *step.team.spec_mut(KEY, &id) = spec;
    tasks::add_note(step, &id, EventKind::PlanEdited, &format!("edited by {by}"));
    match reach_worker(step, &id, true) {
        Some((worker, When::Now)) => {
            _ = messages::queue(step, Author::Host, worker, MessageKind::Plan, Some(id.clone()), text)
        }
        Some((worker, When::WithNextTurn)) => tabs::tell_later(step, worker, text),
        None => {}
    }
    if has_other_gates {
        tasks::check_again(step, &id);
    }

    Ok(())
}

/// Tells the Orchestrator of changes that someone else made, once a Planner has finished making them.
pub fn announce_changes(step: &mut Step) {
    if step.team.plan.unannounced && !step.team.is_planner_busy() && !step.team.has_no_plan() {
        step.team.plan_mut(KEY).unannounced = false;
        // A pair's lead needs no message after a pause, since the plan continues by itself.
        if step.team.workflow().dispatches_tasks || step.team.plan.state == PlanState::Draft {
            let occasion =
                if step.team.plan.state == PlanState::Draft { Occasion::Draft } else { Occasion::PlanChange };
            messages::tell_seat_while(step, occasion, MessageKind::Plan, None, prompts::plan_changed(&step.team));
        }
    }
}
