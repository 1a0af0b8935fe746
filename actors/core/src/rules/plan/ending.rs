//! When a plan is complete, and when it has failed.

use super::{KEY, account::note_the_end};
use crate::{
    api::EventKind,
    prompts,
    rules::{landing, notices, step::Step, tabs},
    state::{Effect, PlanState, Role, Seat, Status, Task, Wanted},
    text::{counted, listed},
};

/// Once every task is settled: runs the release gate, then removes the stage, then ends the plan.
pub fn end_when_settled(step: &mut Step) {
    let team = &step.team;
    let is_failed = |task: &Task| matches!(task.status, Status::Failed { .. });
    let is_tidying = || {
        let is_ours = |effect: &Effect| !matches!(effect, Effect::Lane { task, .. } if !team.tasks[task].is_planned());
        team.has_effect(|effect| effect.is_work() && is_ours(effect))
            || team.waves.in_line.is_some()
            || team.tabs.current().values().any(|tab| tab.wanted == Wanted::Closed && !tab.is_gone())
    };
    // Under the rules no one mends a failed task, so the tasks that need it do not keep the plan open.
    let is_doomed = team.seat() == Seat::Rules && team.currently_planned().any(is_failed);
    let is_cut_off = |task: &Task| is_doomed && task.status == Status::Pending && !team.is_ready(task);
    if team.plan.state != PlanState::Active
        || team.workflow().has_successive_plans
        || !team.currently_planned().all(|task| task.is_final() || is_failed(task) || is_cut_off(task))
        || is_tidying()
    {
        return;
    }
    let failed = team.tasks.current().keys_where(|task| task.is_planned() && is_failed(task));
    if failed.is_empty() && landing::start_release_gate_if_due(step) {
        return;
    }
    let team = &step.team;
    let fault = match &team.plan.release {
        _ if !failed.is_empty() => Some(format!("these tasks failed: {}", listed(&failed))),
        Some(release) if !release.ok => Some("the release gate is red".to_owned()),
        _ => None,
    };
    // The Orchestrator has been told of the fault, and gets its turn to put it right.
    if fault.is_some() && team.open_tab_with_role(Role::Orchestrator).is_some_and(|tab| tabs::is_moving(step, tab)) {
        return;
    }
    if team.waves.stage_used {
        return step.start_effect(Effect::RemoveStage);
    }
    let landed = team.planned().filter(|task| task.is_merged());
    let tally = format!("{} of {} landed", landed.count(), counted(team.plan_size(), "task"));
    end_plan(step, fault, &tally);
}

fn end_plan(step: &mut Step, fault: Option<String>, tally: &str) {
    if let Some(fault) = fault {
        step.team.plan_mut(KEY).state = PlanState::Failed;
        step.event(EventKind::PlanFailed, format!("plan failed: {fault}; {tally}"));
        notices::raise_for_word_of_end(step, prompts::plan_failed(&step.team, &fault));
    } else {
        step.team.plan_mut(KEY).state = PlanState::Complete;
        step.event(EventKind::PlanCompleted, format!("plan complete: {tally}"));
    }
    note_the_end(step);
}
