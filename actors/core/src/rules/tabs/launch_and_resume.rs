//! Starting and stopping processes, so that each tab matches what is wanted of it.

use nightcrew_schedules::Wait;

use super::{KEY, closing::close, deaths_and_backoff::launch_ended, watchdog::check_deadlines};
use crate::{
    api::EventKind,
    ids::{Nonce, TabId},
    input::{LaunchEnd, LaunchFailure, Output, ProgramFailure},
    prompts,
    rules::{notices, permissions::confinement_of, step::Step},
    state::{Activity, Down, Effect, Launch, LaunchOrder, Memory, Phase, Pulse, Subject, Tab, TabAction, Wanted},
};

const ASK_FOR_ROOM_AGAIN: Wait = Wait::seconds(2);

pub fn start_and_stop_processes(step: &mut Step) {
    for id in step.team.tabs.current().keys_where(|tab| tab.wanted != Wanted::Closed) {
        let tab = &step.team.tabs[&id];
        let has_mail = tab.live().is_some() && step.team.queued_for(id).next().is_some();
        let is_finished = tab.wanted == Wanted::Retired && !tab.is_in_a_turn() && !has_mail;
        match (tab.launch.is_some(), tab.down) {
            _ if is_finished => close(step, id),
            (true, _) => check_deadlines(step, id),
            (false, Some(Down::Parked | Down::Stopped)) => {}
            (false, Some(Down::Until(moment))) if !step.due_or_schedule(moment) => {}
            (false, Some(Down::AwaitsRoom(moment)))
                if !step.due_or_schedule(moment) || !step.team.has_room_on_peer(id) => {}
            (false, _) => start_launch(step, id),
        }
    }
}

/// A new pod gets its copy of the lane with a check of the boundary, and the agent starts after that.
fn is_pod_ready(step: &Step, tab: &Tab) -> bool {
    let Some(remote) = tab.remote.as_ref().filter(|remote| remote.pod.is_some() && step.team.knows_peer(&remote.peer))
    else {
        return true;
    };
    let has_lane = step.team.task_held_by(tab).is_some_and(|task| {
        task.lane.as_ref().is_some_and(|lane| lane.peer.as_ref() == Some(&remote.peer))
            && task.attempt.as_ref().is_some_and(|attempt| !attempt.watch.is_due)
    });
    !tab.lacks_its_pod() && (has_lane || remote.reading.is_some())
}

fn start_launch(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    let is_preparing = step.team.task_held_by(tab).is_some_and(|task| task.phase() == Some(&Phase::Preparing));
    if is_preparing
        || !is_pod_ready(step, tab)
        || tab.builders_lane().is_some_and(|lane| !lane.is_ready)
        || step.team.is_cut_off(tab)
        || !step.team.plan.canonical_ready
    {
        return;
    }
    let resumes = tab.shell.is_none() && step.team.provider_of(tab).resumes;
    if matches!(tab.memory, Memory::Whole | Memory::Compacted) && !resumes {
        step.team.tabs_mut(KEY)[&id].session = step.new_session();
        step.team.tabs_mut(KEY)[&id].memory = Memory::Cleared;
    }
    let nonce = Nonce(step.random_mark());
    let tab = &step.team.tabs[&id];
    let sandbox = confinement_of(&step.team, tab, step.now);
    let role_text = if tab.shell.is_none() { prompts::role(&step.team, tab) } else { String::new() };
    let is_in_place = step.team.task_held_by(tab).is_some_and(|task| task.in_place.is_some());
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    let replaces = tab.last_launch.replace(nonce.clone());
    let order = LaunchOrder {
        folder: tab.folder.clone(),
        task: tab.task.clone(),
        session: tab.session.clone(),
        has_past: (tab.memory != Memory::New || tab.delivery.is_some()) && resumes,
        provider: Some(tab.provider.clone()),
        model: tab.model.clone(),
        role_text,
        is_in_place,
        replaces,
        sandbox: sandbox.clone(),
    };
    tab.down = None;
    tab.launch = Some(Launch {
        nonce,
        started_at: step.awake,
        folder: tab.folder.clone(),
        holder_started: false,
        pid: None,
        cursor: 0,
        was_ready: false,
        activity: Activity::Starting,
        since: step.awake,
        pulse: Pulse::default(),
        overdue: false,
        halted_at: None,
        question: None,
        has_input: false,
        has_reported: false,
        may_push: false,
        sandbox,
        stopping: false,
    });
    let text = format!("starting {}", tab.provider);
    step.tab_event(id, EventKind::TabLaunched, text);
    start_action(step, id, TabAction::Launch(order));
}

/// Stops the tab's process, if it has one. The next one starts without a wait.
pub fn relaunch(step: &mut Step, id: TabId) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    (tab.down, tab.resting_until) = (None, None);
    stop(step, id);
}

pub fn stop(step: &mut Step, id: TabId) {
    let Some(launch) = step.team.tabs_mut(KEY)[&id].launch.as_mut().filter(|launch| !launch.stopping) else { return };
    launch.stopping = true;
    if launch.holder_started {
        start_action(step, id, TabAction::Stop);
    }
    notices::close(step, &Subject::Permission(id));
}

/// Stops the tab's process, and starts no other until [`wake`].
pub fn stop_until_needed(step: &mut Step, id: TabId) {
    let down = &mut step.team.tabs_mut(KEY)[&id].down;
    *down = down.filter(|down| *down == Down::Parked).or(Some(Down::Stopped));
    stop(step, id);
}

/// The place where the launch ran is gone. As after a reboot, that counts as no failure.
pub fn end_with_its_machine(step: &mut Step, id: TabId) {
    launch_ended(step, id, &LaunchEnd::Halted, &Output::Empty);
}

/// Lets a tab that was stopped until it is needed start again.
pub fn wake(step: &mut Step, id: TabId) {
    step.team.tabs_mut(KEY)[&id].down.take_if(|down| *down == Down::Stopped);
}

/// Starts an effect on the tab's current launch. Without a launch it does nothing.
pub fn start_action(step: &mut Step, tab: TabId, action: TabAction) {
    if let Some(launch) = step.team.tabs[&tab].launch.as_ref().map(|launch| launch.nonce.clone()) {
        step.start_effect(Effect::Tab { tab, launch, action });
    }
}

pub fn launch_attempted(step: &mut Step, id: TabId, result: Result<(), LaunchFailure>) {
    match result {
        Ok(()) => holder_started(step, id),
        Err(LaunchFailure::PeerFull) => wait_for_room(step, id),
        Err(LaunchFailure::NotStarted(ProgramFailure(error))) => {
            launch_ended(step, id, &LaunchEnd::Died { how: format!("could not be started: {error}") }, &Output::Empty);
        }
    }
}

fn holder_started(step: &mut Step, id: TabId) {
    let Some(launch) = &mut step.team.tabs_mut(KEY)[&id].launch else { return };
    launch.holder_started = true;
    if launch.stopping {
        start_action(step, id, TabAction::Stop);
    }
}

/// The peer filled up after it had offered room. Nothing was started, so this does not count as a failure.
fn wait_for_room(step: &mut Step, id: TabId) {
    launch_ended(step, id, &LaunchEnd::Halted, &Output::Empty);
    if step.team.is_open() && step.team.tabs[&id].wanted != Wanted::Closed {
        step.team.tabs_mut(KEY)[&id].down = Some(Down::AwaitsRoom(ASK_FOR_ROOM_AGAIN.after(step.awake)));
        step.tab_event(id, EventKind::TaskHeldUp, "waits for room on its peer");
    }
}
