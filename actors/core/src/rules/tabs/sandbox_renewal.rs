//! A running process cannot be given another sandbox. So when the settings change, or a GO begins or ends, its tab is
//! started again at the first moment at which that loses nothing.

use super::launch_and_resume::relaunch;
use crate::{
    api::EventKind,
    rules::{permissions::has_outdated_confinement, step::Step},
    state::{Activity, Tab, Wanted},
};

pub fn renew_sandboxes(step: &mut Step) {
    let is_at_rest = |tab: &Tab| {
        let is_busy = tab.shell.as_ref().is_some_and(|shell| shell.current.is_some() || shell.typed.is_some());
        let has_input = tab.live().is_some_and(|launch| launch.has_input);
        tab.wanted == Wanted::Running
            && tab.activity() == Some(Activity::Idle)
            && tab.delivery.is_none()
            && !is_busy
            && !has_input
    };
    let is_due = |tab: &Tab| {
        is_at_rest(tab) && !step.team.is_cut_off(tab) && has_outdated_confinement(&step.team, tab, step.now)
    };
    for id in step.team.tabs.current().keys_where(is_due) {
        step.tab_event(id, EventKind::SandboxRenewed, "is started again, since what its sandbox allows has changed");
        relaunch(step, id);
    }
}
