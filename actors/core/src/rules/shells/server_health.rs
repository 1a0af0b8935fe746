//! Health checks of dev servers.

use nightcrew_schedules::{Backoff, Wait};

use super::requests::shell_mut;
use crate::{
    api::EventKind,
    ids::{RunId, TabId},
    input::ProgramFailure,
    rules::{messages, step::Step, tabs},
    state::{Author, CurrentRun, Effect, Health, MessageKind, TabAction},
};

const HEALTH_TRIES: Backoff = Backoff { first: Wait::millis(100), longest: Wait::seconds(3) };
/// The wait between checks once a server has missed `timeouts.health`.
const LATE_TRIES: Wait = Wait::seconds(30);

pub(super) fn check_health(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    let Some(CurrentRun { run, started: Some(_), health: Health::Unproven { next_try, .. } }) =
        tab.shell.as_ref().and_then(|shell| shell.current.as_ref())
    else {
        return;
    };
    let Some(check) = run.health.clone() else { return };
    let (action, next_try) = (TabAction::Health { run: run.id, check, folder: tab.folder.clone() }, *next_try);
    let is_asked = step
        .team
        .has_effect(|effect| matches!(effect, Effect::Tab { tab, action: TabAction::Health { .. }, .. } if *tab == id));
    if !is_asked && step.due_or_schedule(next_try) {
        tabs::start_action(step, id, action);
    }
}

pub fn health_checked(step: &mut Step, id: TabId, run: RunId, result: Result<(), ProgramFailure>) {
    let (now, limit, name) = (step.awake, step.team.config.settings.timeouts.health, step.team.tabs[&id].name.clone());
    let Some(current) = shell_mut(step, id).current.as_mut().filter(|current| current.run.id == run) else { return };
    let (Health::Unproven { tries, is_overdue: was_overdue, .. }, Some(started)) = (current.health, &current.started)
    else {
        return;
    };
    let (caller, is_overdue) = (current.run.caller.clone(), now >= limit.after(started.seen));
    let (event, kind, text) = if let Err(ProgramFailure(why)) = result {
        let wait = if is_overdue { LATE_TRIES } else { HEALTH_TRIES.after(tries + 1) };
        current.health = Health::Unproven { tries: tries + 1, next_try: wait.after(now), is_overdue };
        if is_overdue == was_overdue {
            return;
        }
        let text = format!(
            "The server in {name} is not ready after {limit} (timeouts.health), and is left running. Its check: {why}"
        );
        (EventKind::ServerNotReady, MessageKind::ServerNotReady, text)
    } else {
        current.health = Health::Passed;
        (
            EventKind::ServerReady,
            MessageKind::ServerReady,
            format!("The server in {name} is ready: its health check has passed."),
        )
    };
    step.tab_event(id, event, &text);
    messages::tell_author(step, &caller, Author::Host, kind, None, text);
}
