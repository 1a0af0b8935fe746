//! Lifts a launch's guard against pushes while it has a GO.

use super::KEY;
use crate::{
    rules::{step::Step, tabs},
    state::{Tab, TabAction},
};

pub fn follow_gos(step: &mut Step) {
    let is_outdated = |tab: &Tab| {
        let differs =
            |may_push: bool| may_push != step.team.has_go(tab, step.now) && !step.team.is_guard_changing(tab.id);
        tab.remote.is_none() && tab.live().is_some_and(|launch| launch.holder_started && differs(launch.may_push))
    };
    for id in step.team.tabs.current().keys_where(is_outdated) {
        let may_push = step.team.may_push_mut(KEY, id);
        *may_push = !*may_push;
        let allows = *may_push;
        tabs::start_action(step, id, TabAction::AllowPushes { allows });
    }
}
