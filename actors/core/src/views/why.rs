//! Lists what a Team is waiting for. Every wait has a deadline, or names who has to act.

use std::time::Duration;

use nightcrew_schedules::{Moment, Wait};

use super::{
    tab_waits::{shell_waits, tab_waits},
    task_waits::task_waits,
    team::notices,
    waiting::{OWNER, Until, Waiting, effect_ends, owner, seat},
};
use crate::{
    api::view::WaitView,
    prompts,
    refusal::Refusal,
    rules::step::Context,
    state::{Effect, GoalState, PlanState, Role, Seat, Status, Subject, Tab, Task, Team},
};

/// Everything that the Team waits for or, if `task` is given, only what that task waits for.
pub fn why(team: &Team, task: Option<&str>, context: &Context) -> Result<Vec<WaitView>, Refusal> {
    let view = |task: Option<&Task>, tab: Option<&Tab>, (text, until): Waiting| {
        let date = |moment: Moment| context.now.checked_add(Duration::from(Wait::between(context.awake, moment))).ok();
        let (waits_for, until) = match until {
            Until::Time(moment) => (None, date(moment)),
            Until::Date(date) => (None, Some(date)),
            Until::MoveOf(name) => (Some(name), None),
            Until::Either(name, moment) => (Some(name), date(moment)),
        };
        let (task, tab) = (task.map(|task| task.spec.id.clone()), tab.map(|tab| tab.name.clone()));
        WaitView { team: team.config.name.clone(), task, tab, text, waits_for, until }
    };
    let of_task = |task: &Task| {
        let worker = task.attempt.as_ref().map(|attempt| &team.tabs[&attempt.worker]);
        task_waits(team, task, context.awake).map(|waiting| view(Some(task), worker, waiting))
    };
    if let Some(id) = task {
        return Ok(of_task(team.task_named(id)?).into_iter().collect());
    }
    let open = notices(team).into_iter().map(|notice| (format!("notice {}: {}", notice.id, notice.text), owner()));
    let mut waits: Vec<WaitView> =
        open.chain(plan_waits(team, context.awake)).map(|waiting| view(None, None, waiting)).collect();
    waits.extend(
        oversight_waits(team)
            .chain(unarmed_goals(team))
            .chain(other_slow_git(team))
            .chain(super::forge::pull_request_wait(team))
            .map(|waiting| view(None, None, waiting)),
    );
    let others = team.open_tabs().filter(|tab| tab.role != Role::Curator && team.task_held_by(tab).is_none());
    let of_tab = |tab: &Tab| shell_waits(team, tab).unwrap_or_else(|| tab_waits(team, tab, context.awake));
    waits.extend(others.filter_map(|tab| Some(view(None, Some(tab), of_tab(tab)?))));
    waits.extend(team.current_tasks_in_order().into_iter().filter_map(of_task));
    Ok(waits)
}

fn unarmed_goals(team: &Team) -> impl Iterator<Item = Waiting> {
    let is_active = |tab: &&Tab| tab.steering.goal.as_ref().is_some_and(|goal| goal.state == GoalState::Active);
    let unarmed = team.open_tabs().filter(is_active).filter(|tab| !team.armed.contains_key(&tab.id));
    unarmed
        .map(|Tab { name, .. }| (format!("the goal of {name} is not armed: `nightcrew goal resume {name}`"), owner()))
}

/// The slow git commands that no task waits for.
fn other_slow_git(team: &Team) -> impl Iterator<Item = Waiting> {
    let slow = team.effects.values().filter_map(|pending| pending.slow_git.as_ref());
    let others = slow.filter(|slow| team.tasks.current().values().all(|task| team.slow_git_of(task) != Some(slow)));
    others.map(|slow| (prompts::slow_git(slow), Until::Date(slow.until)))
}

fn oversight_waits(team: &Team) -> impl Iterator<Item = Waiting> {
    let limit = team.config.settings.timeouts.round;
    let round = team.curator.round.iter().map(move |round| {
        (format!("the Curator's round {} is running", round.record.number), Until::Time(limit.after(round.since)))
    });
    let has_no_notice = |number: u64| team.notices.values().all(|notice| notice.subject != Subject::Blocker(number));
    let waited =
        team.curator.blockers.iter().filter(move |blocker| !blocker.is_decided && has_no_notice(blocker.number));
    let back = team.curator.blockers.iter().filter(|blocker| blocker.is_back);
    let back =
        back.map(|blocker| (format!("the Curator still finds a blocker that you answered: {}", blocker.text), owner()));
    let unsent = team.notices.values().filter_map(|notice| notice.push).find(|push| push.failures > 0);
    let unsent = unsent.map(|push| ("the notify command fails, and is tried again".into(), Until::Time(push.next_try)));
    round.chain(back).chain(unsent).chain(waited.map(|blocker| {
        (format!("a blocker is waited out, until `nightcrew send orchestrator TEXT`: {}", blocker.text), owner())
    }))
}

/// What the owner has to do besides answering notices. Empty while there are notices and the owner lacks the seat.
pub(super) fn owners_moves(team: &Team, now: Moment) -> Vec<String> {
    if team.seat() != Seat::Owner
        && team.notices.values().any(|notice| !matches!(notice.subject, Subject::Message { .. }))
    {
        return Vec::new();
    }
    let owners = |(text, until): Waiting| {
        matches!(until, Until::MoveOf(name) | Until::Either(name, _) if name == OWNER).then_some(text)
    };
    let mut tasks = team.current_tasks_in_order();
    // Leave out tasks that get a notice instead: those that the rules cannot advance, and those that need a GO.
    tasks.retain(|task| {
        let is_due =
            team.plan.state == PlanState::Active || (!task.is_planned() && team.plan.state != PlanState::Paused);
        is_due
            && team.notices.values().all(|notice| notice.subject != Subject::Task(task.spec.id.clone()))
            && team.workflow().dispatches_tasks
            && !team.lacks_go(task)
            && (!team.is_run_by_rules(task) || matches!(task.status, Status::InReview { hold: Some(_) }))
    });
    let (pending, others): (Vec<&Task>, Vec<&Task>) =
        tasks.into_iter().partition(|task| task.status == Status::Pending && team.dead_need(task).is_none());
    let of_task = |task: &&Task| {
        let text = owners(task_waits(team, task, now)?)?;
        let is_predicate = text.starts_with("is ") || text.starts_with("needs ");
        Some(format!("{}{} {text}", task.spec.id, if is_predicate { "" } else { ":" }))
    };
    // All ready tasks share one entry.
    let mut ready = pending.iter().filter(|task| team.is_ready(task));
    let dispatch = ready.next().and_then(of_task).map(|first| match ready.count() {
        0 => first,
        more => format!("{first}; and {more} more"),
    });
    plan_waits(team, now)
        .and_then(owners)
        .into_iter()
        .chain(others.iter().filter_map(of_task))
        .chain(dispatch)
        .chain(unarmed_goals(team).filter_map(owners))
        .collect()
}

fn plan_waits(team: &Team, now: Moment) -> Option<Waiting> {
    let is_release = |effect: &Effect| matches!(effect, Effect::ReleaseGate { .. });
    Some(match team.plan.state {
        // A Team without a goal or a plan exists only for its Blueprints or its map.
        PlanState::Draft if team.has_no_plan() && team.plan.goal.is_empty() && team.plan.seat != Seat::Owner => {
            return None;
        }
        PlanState::Draft if team.plan.awaits_the_owner() => return None,
        PlanState::Draft => match team.open_tab_with_role(Role::Planner).filter(|_| team.has_no_plan()) {
            Some(planner) if team.has_asked(planner.id) => return None,
            Some(planner) => ("the plan has to be drafted".into(), Until::MoveOf(planner.name.clone())),
            None if team.has_no_plan() => ("the plan has to be written".into(), seat(team)),
            None => ("the plan has to be approved: `nightcrew plan approve`".into(), seat(team)),
        },
        PlanState::Paused if team.spending.is_spent => {
            ("the plan is paused until its budget is raised: `nightcrew budget`".into(), owner())
        }
        PlanState::Paused => ("the plan is paused until `nightcrew plan resume`".into(), owner()),
        PlanState::Active if team.has_effect(is_release) => {
            ("the release gate is running".into(), effect_ends(team, is_release, now))
        }
        PlanState::Active if team.plan.release.as_ref().is_some_and(|release| !release.ok) => {
            ("the release gate is red".into(), seat(team))
        }
        PlanState::Active if team.currently_planned().all(Task::is_final) => {
            ("lanes and tabs are being cleared away".into(), effect_ends(team, |_| true, now))
        }
        _ => return None,
    })
}
