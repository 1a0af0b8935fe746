//! Changing the goal or the specification, and telling those who work or review by it.

use super::{KEY, editing::require_author, owners_approval::draft_changes, telling_workers::tell_worker};
use crate::{
    api::{Caller, EventKind, Refusal, view::SpecChangeView},
    ids::TabId,
    limits, prompts,
    rules::{
        messages,
        step::{Answer, Step, json},
        tabs,
    },
    state::{Author, Memory, MessageKind, PairPhase, PlanState, Role, Status, Tab},
};

pub(super) fn set_spec(step: &mut Step, caller: &Caller, text: String, now: bool) -> Result<Answer, Refusal> {
    limits::require_text("specification", &text, "`nightcrew plan spec TEXT`")?;
    let change = rewrite(step, caller, None, Some(text))?;
    for name in change.told.iter().filter(|_| now) {
        let worker = step.team.open_agent_named(name)?.id;
        tabs::halt(step, worker);
    }
    Ok(Answer::Value(json(change)))
}

/// `None` leaves that text as it is.
pub(super) fn rewrite(
    step: &mut Step,
    caller: &Caller,
    goal: Option<String>,
    spec: Option<String>,
) -> Result<SpecChangeView, Refusal> {
    require_author(step, caller)?;
    let (by, plan) = (caller.author(&step.team)?, step.team.plan_mut(KEY));
    let (goal, spec) = (goal.unwrap_or_else(|| plan.goal.clone()), spec.unwrap_or_else(|| plan.spec.clone()));
    let of_goal = prompts::difference(&format!("Goal: {}", plan.goal), &format!("Goal: {goal}"));
    let difference = of_goal + &prompts::difference(plan.spec.trim(), spec.trim());
    (plan.goal, plan.spec) = (goal, spec);
    let mut change = SpecChangeView { difference, ..Default::default() };
    match step.team.plan.state {
        _ if change.difference.is_empty() => {}
        PlanState::Draft => {
            draft_changes(step, &by);
            tell_drafters(step, &by, &change.difference);
        }
        _ => announce(step, caller, &by, &mut change),
    }
    Ok(change)
}

/// Otherwise their next draft would put the old text back.
fn tell_drafters(step: &mut Step, by: &Author, difference: &str) {
    let has_seen_it = |tab: &Tab| {
        matches!(tab.role, Role::Orchestrator | Role::Planner | Role::Lead)
            && tab.memory != Memory::New
            && !tab.is_gone()
    };
    for tab in step.team.tabs.current().keys_where(|tab| *by == Author::Owner && has_seen_it(tab)) {
        tabs::tell_later(step, tab, prompts::spec_changed(by, difference));
    }
}

fn announce(step: &mut Step, caller: &Caller, by: &Author, change: &mut SpecChangeView) {
    let changed = change.difference.lines().filter(|line| line.starts_with(['+', '-']));
    step.event(
        EventKind::SpecChanged,
        format!("{by} changed the specification: {}", changed.collect::<Vec<_>>().join(" ")),
    );
    let text = prompts::spec_changed_for_worker(by, &change.difference);
    let mut told: Vec<TabId> = Vec::new();
    for id in step.team.tasks.current().keys_where(|task| task.is_planned()) {
        told.extend(tell_worker(step, &id, text.clone()));
    }
    let is_executing = step.team.plan.pair.as_ref().is_some_and(|pair| pair.phase == PairPhase::Executing);
    if let Some(challenger) = step.team.open_tab_with_role(Role::Challenger).filter(|_| is_executing).map(|tab| tab.id)
    {
        messages::queue(step, Author::Host, challenger, MessageKind::Plan, None, text);
        told.push(challenger);
    }
    change.told = told.iter().map(|tab| step.team.tabs[tab].name.clone()).collect();
    let done = step
        .team
        .plan_in_order()
        .into_iter()
        .filter(|task| matches!(task.status, Status::InReview { .. } | Status::Done { .. }));
    change.done_before = done.map(|task| task.spec.id.clone()).collect();
    if let Some(leader) = step.team.leader().map(|tab| tab.id).filter(|_| !caller.has_seat(&step.team).unwrap_or(true))
    {
        let text = prompts::spec_changed_for_leader(by, &change.difference, &change.done_before);
        match step.team.workflow().dispatches_tasks {
            true => drop(messages::queue(step, Author::Host, leader, MessageKind::Plan, None, text)),
            // A lead can do nothing about it before its review.
            false => tabs::tell_later(step, leader, text),
        }
    }
}
