//! Noticing, with no model, a task that goes far past the time or the tokens of the others without getting done.
//!
//! The Orchestrator is told first, and the owner if the task goes on. The host stops nothing, since a task can simply
//! be large.

use nightcrew_schedules::Wait;

use super::{KEY, reminders::interrupt_worker};
use crate::{
    api::EventKind,
    ids::TaskId,
    prompts,
    rules::{messages, notices, step::Step},
    state::{Activity, Amount, Author, Choice, Effort, MessageKind, PlanState, Seat, Status, Subject, Task, Team},
};

/// How many times the median of the other tasks is "far past" them.
const FAR: u64 = 5;
/// Fewer tokens than this are never a runaway, however small the other tasks were.
const LEAST_TOKENS: u64 = 100_000;
/// The limits while no task has reported yet: this multiple of `timeouts.runaway`, and these tokens.
const TIME_WITHOUT_PEERS: u64 = 4;
const TOKENS_WITHOUT_PEERS: u64 = 1_000_000;
/// How many of the latest tasks are compared with.
const PEERS: usize = 20;

/// A program gives up on its provider sooner. One that reports no tokens has no other way to show that it gets answers.
const LONGEST_RETRIES: Wait = Wait::minutes(30);

pub fn watch_for_runaways(step: &mut Step) {
    let is_watched = |task: &Task| {
        task.attempts > 0
            && !matches!(task.status, Status::Done { .. } | Status::Cancelled)
            && task.spec.run.is_none()
            && step.team.workflow().dispatches_tasks
    };
    let watched = step.team.tasks.current().keys_where(is_watched);
    let ended: Vec<TaskId> =
        step.team.curator.efforts.keys().filter(|id| watched.binary_search(id).is_err()).cloned().collect();
    ended.iter().for_each(|id| end_effort(step, id));
    // A task's first review changes the limits of all the others.
    watched.iter().for_each(|id| note_first_review(step, id));
    for id in watched {
        if step.team.tasks[&id].attempt.is_none() {
            notices::close(step, &Subject::Runaway(id.clone()));
        }
        let effort = run_clock(step, &id);
        let used = effort.used(&step.team.tasks[&id], step.awake);
        let limit = effort.next_alert.unwrap_or_else(|| first_limit(&step.team));
        let time_left = Wait::millis(limit.time.saturating_sub(used.time));
        let is_watched = effort.working_since.is_some() && !notices::is_open(step, &Subject::Runaway(id.clone()));
        if is_watched && (used.tokens >= limit.tokens || step.due_or_schedule(time_left.after(step.awake))) {
            alert(step, &id, used);
        }
    }
}

/// Only time in a turn counts, and not that in which the program retries a provider that is in trouble. A stall is
/// reported by the watchdog.
fn run_clock(step: &mut Step, id: &TaskId) -> Effort {
    let (task, now) = (&step.team.tasks[id], step.awake);
    let is_working = task.attempt.as_ref().map(|attempt| &step.team.tabs[&attempt.worker]).is_some_and(|worker| {
        let may_be_retrying = |since| {
            worker.meter.outages > 0
                && step.team.spending.is_in_doubt(&worker.provider)
                && now < LONGEST_RETRIES.after(since)
        };
        matches!(worker.activity(), Some(Activity::Working | Activity::Background))
            && worker.live().is_some_and(|launch| !launch.overdue && !may_be_retrying(launch.since))
            && !step.team.is_cut_off(worker)
    });
    // After a restore, the watch can begin with a task that is in review already.
    let new = Effort { tokens_before: task.tokens(), was_reviewed: has_reached_review(task), ..Effort::default() };
    let mut effort = step.team.curator.efforts.get(id).cloned().unwrap_or(new);
    if is_working != effort.working_since.is_some() {
        (effort.worked, effort.working_since) = (effort.used(task, now).time, is_working.then_some(now));
    }
    step.team.curator_mut(KEY).efforts.insert(id.clone(), effort.clone());
    effort
}

fn end_effort(step: &mut Step, id: &TaskId) {
    notices::close(step, &Subject::Runaway(id.clone()));
    note_first_review(step, id);
    step.team.curator_mut(KEY).efforts.remove(id);
}

fn has_reached_review(task: &Task) -> bool {
    task.is_under_way() && task.status != Status::InProgress
}

/// What a task has used when it first reaches review is what later tasks are compared with.
fn note_first_review(step: &mut Step, id: &TaskId) {
    let reviewed = step.team.tasks.current().get(id).filter(|task| has_reached_review(task));
    let effort = step.team.curator.efforts.get(id).filter(|effort| !effort.was_reviewed);
    let Some(used) = effort.zip(reviewed).map(|(effort, task)| effort.used(task, step.awake)) else { return };
    let curator = step.team.curator_mut(KEY);
    curator.efforts.get_mut(id).into_iter().for_each(|effort| effort.was_reviewed = true);
    let usual = &mut curator.usual_efforts;
    usual.push(used);
    usual.drain(..usual.len().saturating_sub(PEERS));
}

/// The median of the other tasks' figures. Those whose provider reported none are left out.
fn usual(team: &Team, measure: fn(&Amount) -> u64) -> Option<u64> {
    let mut figures: Vec<u64> = team.curator.usual_efforts.iter().map(measure).filter(|figure| *figure > 0).collect();
    figures.sort_unstable();
    figures.get(figures.len() / 2).copied()
}

fn first_limit(team: &Team) -> Amount {
    let least_time = team.config.settings.timeouts.runaway.as_millis();
    let far_past = |usual: u64, least: u64| usual.saturating_mul(FAR).max(least);
    Amount {
        time: usual(team, |amount| amount.time)
            .map_or(least_time * TIME_WITHOUT_PEERS, |time| far_past(time, least_time)),
        tokens: usual(team, |amount| amount.tokens)
            .map_or(TOKENS_WITHOUT_PEERS, |tokens| far_past(tokens, LEAST_TOKENS)),
    }
}

fn alert(step: &mut Step, id: &TaskId, used: Amount) {
    let (team, task) = (&step.team, &step.team.tasks[id]);
    let account =
        prompts::runaway(team, task, used, usual(team, |amount| amount.time), usual(team, |amount| amount.tokens));
    let has_parent = team.seat() == Seat::Agent && !team.is_run_by_rules(task) && team.plan.state != PlanState::Paused;
    let is_for_parent = has_parent && team.curator.efforts[id].next_alert.is_none();
    if is_for_parent {
        let text = prompts::runaway_for_parent(team, task, &account);
        messages::tell_seat(step, Author::Host, MessageKind::Runaway, Some(id.clone()), text);
    } else {
        let text = prompts::runaway_for_owner(team, task, &account, has_parent);
        notices::raise(step, Subject::Runaway(id.clone()), text);
    }
    step.task_event(id, EventKind::TaskRunaway, account);
    alert_again_at(step, id, 150);
}

/// Sets the next limit to a percentage of what the task has used by now.
fn alert_again_at(step: &mut Step, id: &TaskId, percent: u64) {
    let Some(effort) = step.team.curator.efforts.get(id) else { return };
    let (used, first) = (effort.used(&step.team.tasks[id], step.awake), first_limit(&step.team));
    let next = |used: u64, first: u64| (used.saturating_mul(percent) / 100 + 1).max(first);
    let next_alert = Some(Amount { time: next(used.time, first.time), tokens: next(used.tokens, first.tokens) });
    step.team.curator_mut(KEY).efforts.get_mut(id).into_iter().for_each(|effort| effort.next_alert = next_alert);
}

pub fn answer_runaway(step: &mut Step, id: &TaskId, choice: Choice) {
    alert_again_at(step, id, 200);
    let task =
        step.team.tasks.current().get(id).filter(|task| choice == Choice::Interrupt && step.team.is_worked_on(task));
    if let Some(worker) = task.and_then(|task| task.attempt.as_ref()).map(|attempt| attempt.worker) {
        interrupt_worker(step, worker, Author::Owner, prompts::STOP_AND_REPORT);
    }
}
