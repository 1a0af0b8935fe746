//! From the owner's goal to a stored plan: passing the goal on, and importing a plan file.

use super::{
    KEY, editing::write_tasks, owners_approval::draft_changes, pair_plan_delivery_and_review::begin_next_plan,
    specification::rewrite,
};
use crate::{
    api::{Caller, PlanFile},
    ids::TaskId,
    limits,
    refusal::{Code, Refusal},
    rules::{
        messages,
        step::{Answer, Step},
        tasks,
    },
    state::{Author, MessageKind, PlanState},
};

/// Gives a new Team its goal. If no plan came with it, the manager who drafts the plan gets it as a message.
pub fn set_goal(step: &mut Step, goal: String) {
    step.team.plan_mut(KEY).goal.clone_from(&goal);
    if let Some(author) = step.team.plan_author().filter(|_| step.team.tasks.is_empty() && !goal.is_empty()) {
        messages::queue(step, Author::Owner, author, MessageKind::Goal, None, goal);
    }
}

/// Replaces a draft. Into an approved plan it adds the new tasks and updates the others. A file without tasks changes
/// only the specification.
pub fn import(step: &mut Step, caller: &Caller, file: &PlanFile) -> Result<Answer, Refusal> {
    for (what, text) in [("goal", &file.goal), ("specification", &file.spec)] {
        if let Some(text) = text.as_ref().filter(|text| !text.is_empty()) {
            limits::require_text(what, text, "`nightcrew plan import FILE`")?;
        }
    }
    if file.acceptance.is_some() {
        let hint = "Add it with `nightcrew blueprint add NAME FILE`. A plan's broad gate is the setting release_gate.";
        return Err(Code::InvalidPlan.because("The file has an `acceptance`, which only a Blueprint has.", hint));
    }
    // An agent's file may restate the goal, but does not replace one that is set.
    let goal = |step: &Step| file.goal.clone().filter(|_| *caller == Caller::Owner || step.team.plan.goal.is_empty());
    if file.tasks.is_empty() && file.spec.is_some() {
        return rewrite(step, caller, goal(step), file.spec.clone(), &[]).map(|_| Answer::EditedPlan);
    }
    draft_changes(step, &caller.author(&step.team)?);
    if step.team.workflow().has_successive_plans && step.team.plan.state.has_ended() {
        begin_next_plan(step, &caller.author(&step.team)?, file.goal.is_some())?;
    }
    if step.team.plan.state == PlanState::Draft {
        let old: Vec<TaskId> = step.team.planned().map(|task| task.spec.id.clone()).collect();
        old.iter().for_each(|id| tasks::delete(step, id));
    }
    rewrite(step, caller, goal(step), file.spec.clone(), &[])?;
    file.require_within_limits()?;
    write_tasks(step, caller, file.specs())?;
    Ok(Answer::EditedPlan)
}
