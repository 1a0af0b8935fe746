//! A pod that is gone takes its Worker's process and its copy of the lane along. The task goes on from what is here.

use super::{KEY, set_stage, workers_in_pods};
use crate::{
    api::EventKind,
    ids::TabId,
    rules::{step::Step, tabs, tasks},
    state::{LinkState, PodStage, PodStatus},
};

/// After this many lost pods a Worker gets no other without the owner's word.
const LOSSES: u32 = 20;
/// The same work would hit the same memory limit again, so it is tried only once more.
const OUT_OF_MEMORY: u32 = 2;

pub fn follow_losses(step: &mut Step) {
    if !step.team.peers.values().any(|link| matches!(link, LinkState::Pod(PodStatus::Gone { .. }))) {
        return;
    }
    let loss = |seat: &str| match step.team.peers.get(seat)? {
        LinkState::Pod(PodStatus::Gone { why, is_out_of_memory }) => {
            Some((seat.to_owned(), why.clone(), *is_out_of_memory))
        }
        _ => None,
    };
    for (seat, why, is_out_of_memory) in step.team.seats().into_keys().filter_map(loss).collect::<Vec<_>>() {
        lose_pod(step, &seat, &why, is_out_of_memory);
    }
}

/// For a closed Team. Its pods stay only until their processes have ended and their lanes are home.
pub fn give_up_pods(step: &mut Step) {
    workers_in_pods(step).into_iter().for_each(|id| set_stage(step, id, PodStage::Away));
    follow_losses(step);
}

pub(super) fn close_shells_in(step: &mut Step, seat: &str) {
    step.team
        .tabs
        .current()
        .keys_where(|tab| tab.shell.is_some() && tab.is_on(seat))
        .into_iter()
        .for_each(|id| tabs::close(step, id));
}

pub(super) fn lose_pod(step: &mut Step, seat: &str, why: &str, is_out_of_memory: bool) {
    let inside = step.team.tabs.current().keys_where(|tab| tab.is_on(seat) && !tab.is_gone());
    tasks::forget_copies_in(step, seat);
    close_shells_in(step, seat);
    for id in inside {
        let tab = &step.team.tabs[&id];
        let task = step.team.task_held_by(tab).filter(|_| tab.launch.is_some()).map(|task| task.spec.id.clone());
        if tab.pod().is_some() {
            step.tab_event(id, EventKind::PodLost, format!("its pod {why}"));
            count_loss(step, id, why, is_out_of_memory);
        }
        tabs::end_with_its_machine(step, id);
        task.iter().for_each(|task| tasks::go_on_from_home(step, task, why));
    }
}

fn count_loss(step: &mut Step, id: TabId, why: &str, is_out_of_memory: bool) {
    let remote = step.team.seated_mut(KEY, id);
    remote.cut_off_since = None;
    let Some(pod) = remote.pod.as_mut() else { return };
    (pod.losses, pod.out_of_memory) = (pod.losses + 1, pod.out_of_memory + u32::from(is_out_of_memory));
    pod.stage = match pod.losses >= LOSSES || pod.out_of_memory >= OUT_OF_MEMORY {
        true => PodStage::Halted { why: why.into() },
        false => PodStage::Away,
    };
}
