//! What happens when a tab's process ends or its turn fails, and how soon it may start again.
//!
//! A manager's failures are counted on its tab. A Worker's are counted on its task, in `tasks/lost_workers.rs`, so that a
//! new Worker does not start with a new budget.

use nightcrew_schedules::{Backoff, Wait};

use super::{KEY, closing::finish_closing, turn_bookkeeping::owe_turn};
use crate::{
    api::EventKind,
    ids::TabId,
    input::{LaunchEnd, Output},
    prompts,
    rules::{
        notices,
        step::{Signal, Step},
    },
    state::{Activity, Down, Effect, Subject, Wanted},
    text::clipped,
};

pub(super) const RESTART: Backoff = Backoff { first: Wait::seconds(1), longest: Wait::minutes(5) };
/// A manager that dies while idle after living this long is not in a crash loop, so its count starts over.
const HEALTHY: Wait = Wait::minutes(60);

pub(super) fn launch_ended(step: &mut Step, id: TabId, end: &LaunchEnd, output: &Output) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    let Some(launch) = tab.launch.take() else { return };
    let was_at_rest = matches!(launch.activity, Activity::Idle | Activity::Starting) || !launch.was_ready;
    tab.cut_short |= !was_at_rest || tab.delivery.is_some();
    (tab.meter.uncounted, tab.meter.unpriced) = (0, 0);
    step.signal(Signal::LaunchEnded(id));
    notices::close(step, &Subject::Permission(id));
    notices::close(step, &Subject::Attention(id));
    step.abandon_effects(|effect| matches!(effect, Effect::Tab { launch: nonce, .. } if *nonce == launch.nonce));
    match end {
        _ if step.team.tabs[&id].wanted == Wanted::Closed => finish_closing(step, id),
        _ if !step.team.is_open() => step.tab_event(id, EventKind::TabClosed, "closed with its Team"),
        LaunchEnd::Died { how } if !launch.stopping => {
            let lived = Wait::between(launch.started_at, step.awake).rounded();
            let account = prompts::death(&step.team, &step.team.tabs[&id], how, lived, launch.was_ready, output);
            step.tab_event(id, EventKind::TabLost, &account);
            if launch.activity == Activity::Idle && lived >= HEALTHY {
                step.team.tabs_mut(KEY)[&id].failures = 0;
            }
            step.signal(Signal::TabDied { tab: id, was_ready: launch.was_ready, account });
        }
        _ if step.team.tabs[&id].lacks_its_pod() => step.tab_event(id, EventKind::TabStopped, "stopped with its pod"),
        _ => {
            step.tab_event(id, EventKind::TabStopped, "stopped, to be started again");
            if step.team.tabs[&id].shell.is_some() {
                let why = "its shell was ended by a reboot, a stop or a restart";
                step.signal(Signal::ShellEnded { tab: id, why });
            }
        }
    }
}

pub fn restart_manager(step: &mut Step, id: TabId, account: &str) {
    if !restart_within_budget(step, id) {
        park(step, id);
        let failures = step.team.tabs[&id].failures;
        let text = format!("{account}\nIt has failed {failures} times in a row, and is not started again.");
        notices::raise(step, Subject::Parked(id), text);
    }
}

/// Counts a failure of the tab. Schedules its restart and returns true, unless `retries.restart` is spent.
pub fn restart_within_budget(step: &mut Step, id: TabId) -> bool {
    step.team.tabs_mut(KEY)[&id].failures += 1;
    let failures = step.team.tabs[&id].failures;
    let has_budget = failures <= step.team.config.settings.retries.restart;
    if has_budget {
        back_off(step, id, failures);
    }
    has_budget
}

/// Delays the tab's next launch, for longer with each failure.
pub fn back_off(step: &mut Step, id: TabId, failures: u32) {
    step.team.tabs_mut(KEY)[&id].down = (failures > 0).then(|| Down::Until(RESTART.after(failures).after(step.awake)));
}

/// Leaves the tab without a process until someone asks for one.
pub fn park(step: &mut Step, id: TabId) {
    step.team.tabs_mut(KEY)[&id].down = Some(Down::Parked);
}

/// The owner's retry for a manager that has spent its budget, by dying or by failing its turns.
pub fn unpark(step: &mut Step, id: TabId) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    tab.cut_short |= tab.down.is_none();
    (tab.failures, tab.down, tab.resting_until) = (0, None, None);
}

pub fn clear_failures(step: &mut Step, id: TabId) {
    step.team.tabs_mut(KEY)[&id].failures = 0;
}

/// Gives a manager its failed turn again, or raises a notice once `retries.restart` is spent.
pub fn retry_failed_turn(step: &mut Step, id: TabId, reply: &str) {
    let tab = &step.team.tabs[&id];
    if tab.failures <= step.team.config.settings.retries.restart {
        owe_turn(step, id);
    } else {
        let text =
            format!("{} failed {} turns in a row, the last with: {}", tab.name, tab.failures, clipped(reply, 1200));
        notices::raise(step, Subject::Parked(id), text);
    }
}

/// Gives the tab no turn for this long.
pub fn rest(step: &mut Step, id: TabId, wait: Wait) {
    step.team.tabs_mut(KEY)[&id].resting_until = Some(wait.after(step.awake));
}

/// Ends each wait after a failed turn whose time has come.
pub fn end_rests(step: &mut Step) {
    for id in step.team.tabs.current().keys_where(|tab| tab.live().is_some() && tab.shell.is_none()) {
        if step.team.tabs[&id].resting_until.is_some_and(|moment| step.due_or_schedule(moment)) {
            step.team.tabs_mut(KEY)[&id].resting_until = None;
        }
    }
}
