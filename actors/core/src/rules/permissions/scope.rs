//! Requests that a role may make, but not about this task or in this kind of Team.

use crate::{
    api::{AgentRequest, PlanRequest, RequestKind, ReviewRequest, TeamChange},
    refusal::{Code, Refusal},
    rules::step::Step,
    state::{Author, PlanState, Role},
};

/// No agent may move a task that the rules orchestrate, and no one may waive a run's acceptance test.
pub fn require_own_task(step: &Step, by: &Author, request: &TeamChange) -> Result<(), Refusal> {
    let is_waived = matches!(
        request,
        TeamChange::Review(ReviewRequest::TaskComplete { .. } | ReviewRequest::TaskAccept { overriding: Some(_), .. })
    );
    for task in request.tasks().iter().filter_map(|id| step.team.find_task(id)) {
        let reason = match () {
            () if task.is_a_builders_lane() => return Err(is_no_task(task)),
            () if *by != Author::Owner && step.team.is_run_by_rules(task) => {
                "belongs to a Blueprint's run, which the rules orchestrate"
            }
            () if task.is_acceptance() && is_waived => "is a run's acceptance, which only its command can give",
            () => continue,
        };
        return Err(Code::NotYours
            .because(format!("Task {} {reason}.", task.spec.id), "See `nightcrew blueprint history NAME`."));
    }
    Ok(())
}

fn is_no_task(holder: &crate::state::Task) -> Refusal {
    let name = &holder.spec.title;
    let hint = format!("Make it one with `nightcrew worker submit {name} ID --criterion TEXT --test COMMAND`.");
    Code::NoTask.because(format!("That is the lane of {name}, which has no task."), hint)
}

/// Until the owner has approved the plan, no agent starts work beside it either.
pub fn require_owners_approval(step: &Step, by: &Author, request: &TeamChange) -> Result<(), Refusal> {
    use RequestKind::*;
    let starts_work = matches!(request.kind(), WorkerStart | MapDraw | BlueprintAdd | BlueprintRun | CronAdd)
        || matches!(request, TeamChange::Agent(AgentRequest::Send { to, .. }) if step.team.find_open_tab(to).is_some_and(|tab| tab.role == Role::Challenger));
    if request.kind() == TaskCancel && *by != Author::Owner && step.team.plan.awaits_the_owner() {
        let hint = "Import the plan without it, which withdraws this one: `nightcrew plan import -`.";
        return Err(Code::PlanNotActive.because("The owner is looking at the plan.", hint));
    }
    if starts_work && *by != Author::Owner && step.team.lacks_owners_approval() {
        let hint = "Show it to the owner with `nightcrew plan approve`, and end your turn.";
        return Err(Code::PlanNotActive.because("No work starts before the owner has approved the plan.", hint));
    }
    Ok(())
}

/// Refuses a pair's requests in a Team, and a Team's requests in a pair.
pub fn require_fitting_workflow(step: &Step, request: &TeamChange) -> Result<(), Refusal> {
    use RequestKind::*;
    let is_under_way = matches!(step.team.plan.state, PlanState::Active | PlanState::Paused);
    let is_a_seat =
        |tab: &str| step.team.tab_named(tab).is_ok_and(|tab| matches!(tab.role, Role::Lead | Role::Challenger));
    match (request.kind(), !step.team.workflow().dispatches_tasks) {
        (TaskStart | TaskVerify, false) => {
            Err(Code::NotAPair.because("Only a pair's tasks are started and verified.", "See `nightcrew task --help`."))
        }
        (_, false) => Ok(()),
        _ if matches!(request, TeamChange::Plan(PlanRequest::PlanImport(file)) if file.tasks.is_empty()) => Ok(()),
        (PlanImport | PlanApprove | TaskAdd | TaskEdit, _) if is_under_way => Err(Code::PlanInProgress.because(
            "A pair has one plan at a time, and this one has not ended.",
            "It ends with the last `nightcrew task verify ID --pass`, or the first `nightcrew task verify ID --fail`.",
        )),
        (TaskAdd | TaskEdit | PlanResume, _) if step.team.plan.state.has_ended() => Err(Code::PlanNotActive.because(
            "The pair's plan has ended.",
            "Give it the next: `nightcrew send lead TEXT`, or `nightcrew plan import FILE`.",
        )),
        (TabClose, _) if matches!(request, TeamChange::Agent(AgentRequest::TabClose { tab, .. }) if is_a_seat(tab)) => {
            Err(Code::InAPair.because("The two tabs of a pair are closed together.", "Use `nightcrew team close`."))
        }
        (
            TaskRespawn | TaskCancel | TaskBlock | PlanAdopt | PlannerStart | WorkerSubmit | TaskRevert | WorkerStart
            | BlueprintAdd | MapDraw | CuratorRun | CuratorMode | ChecklistApprove | ChecklistAmend,
            _,
        ) => Err(Code::InAPair.because(
            "A pair has no Workers, lanes or Curator.",
            "To end its plan: `nightcrew task verify ID --fail`. For a Team: `nightcrew run GOAL`.",
        )),
        _ => Ok(()),
    }
}
