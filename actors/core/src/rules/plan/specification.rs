//! Changing the goal or the specification, and telling those who work or review by it.

use super::{
    KEY,
    editing::require_author,
    owners_approval::draft_changes,
    telling_workers::{When, reach_worker},
};
use crate::{
    api::{Caller, EventKind, Refusal, view::SpecChangeView},
    ids::{TabId, TaskId},
    limits, prompts,
    rules::{
        messages,
        preconditions::task_id,
        step::{Answer, Step, json},
        tabs,
    },
    state::{Author, Memory, Message, MessageKind, Occasion, PairPhase, PlanState, Role, Status, Tab},
};

pub(super) fn set_spec(
    step: &mut Step,
    caller: &Caller,
    text: String,
    now: bool,
    names: &[String],
) -> Result<Answer, Refusal> {
    limits::require_text("specification", &text, "`nightcrew plan spec TEXT`")?;
    let touched = names.iter().map(|name| task_id(step, name)).collect::<Result<Vec<_>, _>>()?;
    let change = rewrite(step, caller, None, Some(text), &touched)?;
    for name in change.told.iter().filter(|_| now) {
        let worker = step.team.open_agent_named(name)?.id;
        tabs::halt(step, worker);
    }
    Ok(Answer::Value(json(change)))
}

/// `None` leaves that text as it is. Unless `touched` is empty, the Workers of other tasks get no turn for the change.
pub(super) fn rewrite(
    step: &mut Step,
    caller: &Caller,
    goal: Option<String>,
    spec: Option<String>,
    touched: &[TaskId],
) -> Result<SpecChangeView, Refusal> {
    require_author(step, caller)?;
    let (by, plan) = (caller.author(&step.team)?, step.team.plan_mut(KEY));
    let (goal, spec) = (goal.unwrap_or_else(|| plan.goal.clone()), spec.unwrap_or_else(|| plan.spec.clone()));
    let before = plan.goal_and_spec();
    (plan.goal, plan.spec) = (goal, spec);
    let difference = prompts::difference(&before, &plan.goal_and_spec());
    let mut change = SpecChangeView { difference, ..Default::default() };
    match step.team.plan.state {
        _ if change.difference.is_empty() => {}
        PlanState::Draft => {
            draft_changes(step, &by);
            tell_drafters(step, &by, &before);
        }
        _ => announce(step, caller, &by, &before, touched, &mut change),
    }
    Ok(change)
}

/// Otherwise their next draft would put the old text back.
fn tell_drafters(step: &mut Step, by: &Author, before: &str) {
    let has_seen_it = |tab: &Tab| {
        matches!(tab.role, Role::Orchestrator | Role::Planner | Role::Lead)
            && tab.memory != Memory::New
            && !tab.is_gone()
    };
    for tab in step.team.tabs.current().keys_where(|tab| *by == Author::Owner && has_seen_it(tab)) {
        tabs::tell_later(step, tab, prompts::spec_changed(&step.team, &step.team.tabs[&tab], by, before));
    }
}

fn announce(
    step: &mut Step,
    caller: &Caller,
    by: &Author,
    before: &str,
    touched: &[TaskId],
    change: &mut SpecChangeView,
) {
    let changed = change.difference.lines().filter(|line| line.starts_with(['+', '-']));
    step.event(
        EventKind::SpecChanged,
        format!("{by} changed the specification: {}", changed.collect::<Vec<_>>().join(" ")),
    );
    let mut readers: Vec<(TabId, When)> = Vec::new();
    for id in step.team.tasks.current().keys_where(|task| task.is_planned()) {
        readers.extend(reach_worker(step, &id, touched.is_empty() || touched.contains(&id)));
    }
    let is_executing = step.team.plan.pair.as_ref().is_some_and(|pair| pair.phase == PairPhase::Executing);
    readers
        .extend(step.team.open_tab_with_role(Role::Challenger).filter(|_| is_executing).map(|tab| (tab.id, When::Now)));
    let told: Vec<&TabId> = readers.iter().filter(|(_, when)| *when == When::Now).map(|(tab, _)| tab).collect();
    change.told = told.iter().map(|tab| step.team.tabs[tab].name.clone()).collect();
    let done = step
        .team
        .plan_in_order()
        .into_iter()
        .filter(|task| matches!(task.status, Status::InReview { .. } | Status::Done { .. }));
    change.done_before = done.map(|task| task.spec.id.clone()).collect();
    let (now, overtaken) =
        (step.now, change.done_before.iter().filter(|id| touched.is_empty() || touched.contains(id)));
    step.team.plan_mut(KEY).overtaken.extend(overtaken.map(|id| (id.clone(), now)));
    // A lead can do nothing about it before its review.
    let when = if step.team.workflow().dispatches_tasks { When::Now } else { When::WithNextTurn };
    readers
        .extend(step.team.leader().filter(|_| !caller.has_seat(&step.team).unwrap_or(true)).map(|tab| (tab.id, when)));
    readers.into_iter().for_each(|(tab, when)| tell(step, tab, when, by, before));
}

fn tell(step: &mut Step, id: TabId, when: When, by: &Author, before: &str) {
    let tab = &step.team.tabs[&id];
    let (text, task) = (prompts::spec_changed(&step.team, tab, by, before), tab.task.clone());
    let is_unsent = |message: &&Message| tab.delivery.iter().all(|sent| !sent.messages.contains(&message.id));
    match when {
        // That message is worded when it goes out, so it will have this change too.
        _ if step
            .team
            .queued_for(id)
            .filter(is_unsent)
            .any(|message| matches!(message.occasion, Some(Occasion::SpecChange { .. }))) => {}
        When::WithNextTurn => tabs::tell_later(step, id, text),
        When::Now => {
            let message = messages::queue(step, Author::Host, id, MessageKind::Plan, task, text);
            messages::note_occasion(
                step,
                Some(message),
                Occasion::SpecChange { by: by.clone(), before: before.to_owned() },
            );
        }
    }
}
