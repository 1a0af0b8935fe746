//! Keeping a pair's plan as a record, when the next one replaces it.

use super::{KEY, account::tell_of_the_end};
use crate::{
    prompts,
    rules::step::Step,
    state::{EarlierPlan, EarlierTask, PlanEnd, Record, Task},
};

/// The owner is told of the plan's end now, if that is still due.
pub(super) fn put_plan_away(step: &mut Step) {
    if step.team.plan.end.untold.is_some() {
        tell_of_the_end(step);
    }
    let team = &step.team;
    let earlier = EarlierPlan {
        ended_at: team.plan.end.at.unwrap_or(step.now),
        goal: step.redacted(&team.plan.goal),
        state: team.plan.state,
        tasks: team.plan_in_order().into_iter().map(|task| earlier_task(step, task)).collect(),
        account: team.plan.end.account.clone(),
        last_words: team.words_in_place_of_account().map(str::to_owned),
    };
    step.record(Record::Plan(earlier));
    step.team.plan_mut(KEY).end = PlanEnd::default();
}

fn earlier_task(step: &Step, task: &Task) -> EarlierTask {
    let delivered = prompts::is_delivered(&step.team, task);
    let text = if delivered { prompts::delivered_work(&step.team, task) } else { prompts::shortfall(&step.team, task) };
    EarlierTask {
        task: task.spec.id.clone(),
        title: step.redacted(&task.spec.title),
        delivered,
        text: step.redacted(&text),
        overridden: prompts::override_of(task).cloned(),
        warnings: prompts::warnings_of(task),
    }
}
