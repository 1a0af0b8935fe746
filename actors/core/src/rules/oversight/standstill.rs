//! Detects an unfinished plan in which nothing happens. A manager that could act gets one reminder, and then the owner
//! gets one notice.

use super::{
    KEY,
    blockers::is_stopped_by_blockers,
    neglect::{count_all_as_reminded, watch_for_neglect},
};
use crate::{
    ids::TabId,
    prompts,
    rules::{messages, notices, step::Step, tabs},
    state::{
        Author, Effect, GoState, MessageKind, Occasion, PairPhase, PlanState, Role, Standstill, Status, Subject,
        TabAction, Task,
    },
};

fn is_still(step: &Step) -> bool {
    let (team, is_drafting) = (&step.team, is_drafting(step));
    let has_a_side_task = team.plan.state != PlanState::Paused
        && team.tasks.current().values().any(|task| !task.is_planned() && is_actionable(step, task));
    let is_unfinished =
        matches!(team.plan.state, PlanState::Draft | PlanState::Active) && !(is_drafting && team.plan.goal.is_empty());
    (is_unfinished || has_a_side_task)
        && !is_stopped_by_blockers(step)
        && !team.has_effect(|effect| {
            effect.is_work() || matches!(effect, Effect::Tab { action: TabAction::CheckAccess, .. })
        })
        && team.waves.queue.is_empty()
        && team.tasks.current().values().all(|task| task.pending_review().is_none())
        && !team.open_tabs().any(|tab| tabs::is_moving(step, tab))
}

pub fn watch_for_standstill(step: &mut Step) {
    let is_still = is_still(step);
    watch_for_neglect(step, is_still);
    let (team, is_drafting, manager) = (&step.team, is_drafting(step), next_mover(step));
    let is_known = |manager: &TabId| {
        let subjects = [
            Subject::Standstill,
            Subject::Neglect,
            Subject::Disk,
            Subject::Access,
            Subject::Approval,
            Subject::Parked(*manager),
            Subject::Attention(*manager),
        ];
        subjects.iter().any(|subject| notices::is_open(step, subject))
            || team.has_asked(*manager)
            || team.open_tab_with_role(Role::Planner).is_some_and(|planner| team.has_asked(planner.id))
    };
    let reminds = !team.plan.standstill.reminded
        && (is_drafting || team.tasks.current().values().any(|task| is_actionable(step, task)));
    // Another notice already tells the owner why the plan is not moving.
    let is_explained = !reminds
        && team.notices.values().any(|notice| {
            matches!(
                notice.subject,
                Subject::Task(_) | Subject::Go(_) | Subject::Holdup(_) | Subject::Setup | Subject::Question(_)
            )
        });
    let manager = manager.filter(|id| is_still && !is_explained && !is_known(id));
    let Some(manager) = manager else {
        step.team.standstill_mut(KEY).since = None;
        return;
    };
    let limit = team.config.settings.timeouts.lull;
    let since = *step.team.standstill_mut(KEY).since.get_or_insert(step.awake);
    if !step.due_or_schedule(limit.after(since)) {
        return;
    }
    step.team.standstill_mut(KEY).since = None;
    if reminds {
        remind_of_standstill(step);
    } else {
        notices::raise(step, Subject::Standstill, prompts::standstill_notice(&step.team, &step.team.tabs[&manager]));
    }
}

fn is_drafting(step: &Step) -> bool {
    step.team.plan.state == PlanState::Draft && step.team.has_no_plan()
}

/// The manager who has to act next.
fn next_mover(step: &Step) -> Option<TabId> {
    match step.team.plan.pair.as_ref().map(|pair| &pair.phase) {
        _ if is_drafting(step) => step.team.plan_author(),
        Some(PairPhase::Undelivered { .. } | PairPhase::Executing) => {
            step.team.open_tab_with_role(Role::Challenger).map(|tab| tab.id)
        }
        _ => step.team.leader().map(|tab| tab.id),
    }
}

pub fn remind_of_standstill(step: &mut Step) {
    step.team.standstill_mut(KEY).reminded = true;
    count_all_as_reminded(step);
    if let Some(manager) = next_mover(step) {
        let id = messages::queue(
            step,
            Author::Host,
            manager,
            MessageKind::Reminder,
            None,
            prompts::standstill_reminder(&step.team),
        );
        messages::note_occasion(step, Some(id), Occasion::Standstill);
    }
}

/// A task has changed, so a later standstill gets a new reminder.
pub fn end_standstill(step: &mut Step) {
    *step.team.standstill_mut(KEY) = Standstill::default();
    notices::close(step, &Subject::Standstill);
}

/// Called at a restore, so that the time for which the Team was closed does not count as a standstill.
pub fn restart_standstill_clock(step: &mut Step) {
    step.team.standstill_mut(KEY).since = None;
}

/// Whether the Orchestrator could do something about the task now.
fn is_actionable(step: &Step, task: &Task) -> bool {
    if let Some(pair) = &step.team.plan.pair {
        return matches!(pair.phase, PairPhase::Drafting | PairPhase::Review);
    }
    let awaits_go = step.team.gos_for(task).any(|go| go.state == GoState::Asked);
    !step.team.is_run_by_rules(task)
        && !awaits_go
        && !step.team.waits_on_a_question(task)
        && !task.is_held_up()
        && (step.team.is_ready(task)
            || task.accepted_commit().is_some()
            || matches!(task.status, Status::InProgress | Status::InReview { hold: None }))
}
