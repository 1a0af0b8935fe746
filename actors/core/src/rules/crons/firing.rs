//! Firing a cron that is due, or skipping it: after a missed time, an overlap, or while the plan is not active.

use nightcrew_schedules::Wait;

use super::{KEY, definitions::read_schedule};
use crate::{
    api::{Code, EventKind, Refusal, view::CronView},
    rules::{
        blueprints, messages, shells,
        step::{Answer, Step, json},
    },
    state::{Author, CronAction, Firing, MessageKind, Missed, PlanState, Wanted},
};

/// A firing that is handled later than this counts as missed.
const ON_TIME: Wait = Wait::minutes(1);

/// The shell in which the cron's command runs.
pub(super) fn shell_name(key: &str) -> String {
    format!("{}{key}", shells::CRON_SHELL_PREFIX)
}

pub fn fire_due(step: &mut Step) {
    let now = step.now;
    for key in step.team.crons.keys_where(|cron| cron.next_at.is_some_and(|due| due <= now)) {
        let cron = &mut step.team.crons_mut(KEY)[&key];
        let Some(due) = cron.next_at.take() else { continue };
        match read_schedule(&cron.spec.line, &cron.spec.zone, step.zones) {
            Ok((schedule, zone)) => {
                let (is_on_time, next_at) = schedule.catch_up(due, now, ON_TIME, &zone);
                cron.next_at = next_at;
                fire_unless_held(step, &key, is_on_time);
            }
            Err(refusal) => disable_with_reason(step, &key, &refusal.message),
        }
    }
}

fn is_running(step: &Step, key: &String) -> bool {
    let shell = step.team.find_open_tab(&shell_name(key)).and_then(|tab| tab.shell.as_ref());
    step.team.crons[key].message.is_some_and(|message| step.team.queue.get(&message).is_some())
        || shell.is_some_and(|shell| shell.runs().any(|run| matches!(run.caller, Author::Cron(_))))
}

/// Fires a cron on the owner's word, also a disabled one.
pub(super) fn fire_now(step: &mut Step, key: &String) -> Result<Answer, Refusal> {
    if is_running(step, key) {
        return Err(Code::CronRunning
            .because(format!("The last run of the cron {key} has not ended."), "See `nightcrew cron list`."));
    }
    if let CronAction::Blueprint { name } = &step.team.crons[key].spec.action {
        blueprints::require_runnable(step, name)?;
    }
    fire(step, key);
    Ok(Answer::Value(json(CronView::new(&step.team.config.name, &step.team.crons[key]))))
}

fn fire_unless_held(step: &mut Step, key: &String, is_on_time: bool) {
    let (cron, overlaps) = (&step.team.crons[key], is_running(step, key));
    // An agent's own cron must not spend turns for ever on a plan that no one is working on.
    let is_dormant =
        cron.creator != Author::Owner && !matches!(step.team.plan.state, PlanState::Draft | PlanState::Active);
    let obstacle = match &cron.spec.action {
        CronAction::Blueprint { name } => blueprints::require_runnable(step, name).err(),
        _ => None,
    };
    let why = match () {
        () if overlaps => "its last run has not ended",
        () if obstacle.is_some() => obstacle.as_ref().map_or("", |refusal| &refusal.message),
        () if is_dormant => "the plan is not active",
        () if !is_on_time && cron.spec.missed == Missed::Skip => "its time has passed",
        () => return fire(step, key),
    };
    step.team.crons_mut(KEY)[key].skipped += 1;
    if step.team.crons[key].skipped == 1 {
        step.event(EventKind::CronSkipped, format!("cron {key} is skipped: {why}"));
    }
}

fn fire(step: &mut Step, key: &String) {
    let (cron, author) = (step.team.crons[key].clone(), Author::Cron(key.clone()));
    let (outcome, message) = match (cron.spec.action, cron.recipient) {
        (CronAction::Send { .. }, Some(tab))
            if step.team.open_tabs().all(|open| open.id != tab || open.wanted != Wanted::Running) =>
        {
            let name = step.team.tabs.get(&tab).map(|tab| tab.name.clone()).unwrap_or_default();
            return disable_with_reason(step, key, &format!("Its tab {name} is closed."));
        }
        (CronAction::Send { text, .. }, Some(tab)) => {
            ("sent", Some(messages::queue(step, author, tab, MessageKind::Cron, None, text)))
        }
        (CronAction::Send { text, .. }, None) => {
            messages::tell_owner(step, author, MessageKind::Cron, None, text);
            ("sent", None)
        }
        (CronAction::Blueprint { name }, _) => {
            let _ = blueprints::start_run(step, author, &name);
            ("running", None)
        }
        (CronAction::Run { command, program, bound }, _) => {
            let name = shell_name(key);
            let open = step.team.find_open_tab(&name).map(|tab| tab.id);
            let shell = open.unwrap_or_else(|| {
                shells::create(step, cron.creator, name, program, bound, step.team.config.canonical())
            });
            shells::queue_run(step, shell, author, command, None, false);
            ("running", None)
        }
    };
    step.event(EventKind::CronFired, format!("cron {key} fires"));
    let cron = &mut step.team.crons_mut(KEY)[key];
    (cron.last, cron.message, cron.skipped) = (Some(Firing { at: step.now, outcome: outcome.into() }), message, 0);
}

/// Skips the firings that fell due while the Team was closed.
pub fn skip_closed_time(step: &mut Step) {
    let now = step.now;
    for key in step.team.crons.keys_where(|cron| cron.next_at.is_some_and(|due| due <= now)) {
        let cron = &mut step.team.crons_mut(KEY)[&key];
        if let Ok((schedule, zone)) = read_schedule(&cron.spec.line, &cron.spec.zone, step.zones) {
            cron.next_at = schedule.next(now, &zone);
        }
    }
}

fn disable_with_reason(step: &mut Step, key: &String, why: &str) {
    let cron = &mut step.team.crons_mut(KEY)[key];
    (cron.next_at, cron.last) = (None, Some(Firing { at: step.now, outcome: format!("disabled: {why}") }));
    let (creator, text) = (cron.creator.clone(), format!("The cron {key} cannot fire, and is disabled. {why}"));
    step.event(EventKind::CronChanged, &text);
    messages::tell_author(step, &creator, Author::Host, MessageKind::Undelivered, None, text);
}

pub fn run_ended(step: &mut Step, key: &String, outcome: String) {
    if step.team.crons.get(key).is_some() {
        step.team.crons_mut(KEY)[key].last.iter_mut().for_each(|last| last.outcome.clone_from(&outcome));
    }
}
