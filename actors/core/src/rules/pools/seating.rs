//! Asking for a pod when a Worker needs one, and giving it back when the Worker rests.

use std::collections::BTreeSet;

use nightcrew_schedules::{Moment, Wait};

use super::{KEY, set_stage, workers_in_pods};
use crate::{
    api::EventKind,
    ids::TabId,
    rules::{step::Step, tabs, tasks},
    state::{Down, LinkState, Phase, PodStage, PodStatus, PodTimes, Tab, Team, Wanted, pool_and_pod},
};

fn needs_a_pod(team: &Team, tab: &Tab) -> bool {
    let Some((task, attempt)) = team.task_held_by(tab).and_then(|task| Some((task, task.attempt.as_ref()?))) else {
        return false;
    };
    let is_busy = || team.queued_for(tab.id).next().is_some() || team.awaits_a_command(tab);
    match attempt.phase {
        _ if tab.is_in_a_turn() => true,
        _ if task.awaits_a_retry() => false,
        _ if attempt.watch.is_due => true,
        Phase::Preparing => true,
        Phase::Checking(_) => task.pending_review().is_none(),
        _ if tab.down == Some(Down::Parked) => false,
        Phase::Working(_) => !team.waits_on_a_question(task) || is_busy(),
        Phase::Handed { .. } => is_busy(),
    }
}

pub fn tend_pods(step: &mut Step) {
    let waiting = step.team.peers.iter().filter(|(_, link)| matches!(link, LinkState::Pod(PodStatus::Waiting(_))));
    let wanted_by_others: BTreeSet<String> =
        waiting.filter_map(|(seat, _)| Some(pool_and_pod(seat)?.0.to_owned())).collect();
    for id in workers_in_pods(step) {
        let tab = &step.team.tabs[&id];
        let Some((remote, pod)) = tab.remote.as_ref().zip(tab.pod()) else { continue };
        let Some(times) = step.team.times_of_pool(&pod.pool) else { continue };
        let is_needed = needs_a_pod(&step.team, tab);
        match pod.stage {
            _ if tab.wanted == Wanted::Closed => {}
            PodStage::Away if is_needed => ask_for_pod(step, id),
            PodStage::Away if tab.down.is_none() => tabs::stop_until_needed(step, id),
            PodStage::Asked { .. } | PodStage::Halted { .. } if !is_needed => release(step, id),
            PodStage::Asked { .. } if step.team.offer_of(&remote.peer).is_some() => {
                step.tab_event(id, EventKind::PodReady, format!("has the pod {}", remote.peer.clone()));
                set_stage(step, id, PodStage::Running { rests_since: None, next_save: None });
            }
            PodStage::Running { next_save, .. } if is_needed => keep_at_work(step, id, next_save, times),
            PodStage::Running { rests_since, .. } => {
                // After a failed setup only a new pod can have a mended image.
                let has_begun = step.team.task_held_by(tab).is_some_and(|task| task.phase() != Some(&Phase::Preparing));
                let linger =
                    if has_begun && !wanted_by_others.contains(&pod.pool) { times.linger } else { Wait::millis(0) };
                let since = rests_since.unwrap_or(step.awake);
                set_stage(step, id, PodStage::Running { rests_since: Some(since), next_save: None });
                if step.due_or_schedule(linger.after(since)) {
                    release(step, id);
                }
            }
            PodStage::Away | PodStage::Asked { .. } | PodStage::Halted { .. } => {}
        }
    }
}

fn ask_for_pod(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    let is_lane_home =
        step.team.task_held_by(tab).and_then(|task| task.lane.as_ref()).is_none_or(|lane| lane.peer.is_none());
    let Some(pool) = tab.pod().filter(|_| tab.launch.is_none() && is_lane_home).map(|pod| pod.pool.clone()) else {
        return;
    };
    let number = step.next_number();
    step.team.seated_mut(KEY, id).peer = format!("{pool}/nightcrew-{}-{number}", step.team.config.id);
    set_stage(step, id, PodStage::Asked { since: step.awake });
    tabs::wake(step, id);
    step.tab_event(id, EventKind::PodAsked, format!("asks the pool {pool} for a pod"));
}

fn keep_at_work(step: &mut Step, id: TabId, next_save: Option<Moment>, times: PodTimes) {
    let tab = &step.team.tabs[&id];
    let Some(task) = tab.task.clone() else { return };
    let is_saved = tab.is_in_a_turn() && !step.team.is_cut_off(tab);
    let mut next_save = is_saved.then(|| next_save.unwrap_or(times.save_every.after(step.awake)));
    if next_save.is_some_and(|moment| step.due_or_schedule(moment)) {
        tasks::fetch_work_so_far(step, &task);
        next_save = Some(times.save_every.after(step.awake)).inspect(|moment| _ = step.due_or_schedule(*moment));
    }
    set_stage(step, id, PodStage::Running { rests_since: None, next_save });
    tasks::send_lane_to_pod(step, &task);
}

fn release(step: &mut Step, id: TabId) {
    set_stage(step, id, PodStage::Away);
    tabs::stop_until_needed(step, id);
    let seat = step.team.seated_mut(KEY, id).peer.clone();
    super::losses::close_shells_in(step, &seat);
    step.tab_event(id, EventKind::PodReleased, "needs no pod for now");
}
