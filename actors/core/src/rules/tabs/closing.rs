//! Closing a tab, with the shells, crons and Workers that it has started.

use super::{KEY, launch_and_resume::stop};
use crate::{
    api::EventKind,
    ids::{Nonce, TabId},
    limits,
    refusal::{Code, Refusal},
    rules::{
        messages, notices,
        preconditions::transfer_unsettled,
        step::{Signal, Step},
    },
    state::{Author, Effect, Remote, Role, Status, Subject, TabAction, Wanted},
};

/// For `tab close`. Refuses to end work in progress without confirmation.
pub fn find_closable(step: &Step, by: &Author, name: &str, confirmed: bool) -> Result<TabId, Refusal> {
    let tab = step.team.tab_named(name)?;
    let (id, role) = (tab.id, tab.role);
    if role == Role::Orchestrator && *by != Author::Owner {
        return Err(Code::NotOwner.because("Only the owner closes the Orchestrator.", "Ask with `nightcrew ask TEXT`."));
    }
    if tab.wanted == Wanted::Closed {
        return Ok(id);
    }
    if tab.transfer().is_some() {
        return Err(transfer_unsettled(tab));
    }
    let task = step.team.task_held_by(tab).map(|task| (task.spec.id.clone(), task.status == Status::InProgress));
    let loss = match &task {
        Some((task, true)) => Some(format!("ends its attempt, and leaves {task} without a Worker, with its lane")),
        _ if role == Role::Orchestrator => Some("puts you in the Orchestrator's seat".to_owned()),
        _ if role.is_one_turn() => None,
        _ => tab.is_in_a_turn().then(|| "ends what it is doing".to_owned()),
    };
    if let Some(loss) = loss.filter(|_| !confirmed) {
        let hint = format!("Confirm with `nightcrew tab close {} --yes`.", tab.name);
        return Err(Code::NeedsConfirmation.because(format!("Closing {} {loss}.", tab.name), hint));
    }
    Ok(id)
}

pub fn close(step: &mut Step, id: TabId) {
    if step.team.tabs[&id].wanted == Wanted::Closed {
        return;
    }
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    (tab.wanted, tab.down) = (Wanted::Closed, None);
    notices::close(step, &Subject::Attention(id));
    notices::close(step, &Subject::Parked(id));
    notices::close(step, &Subject::Goal(id));
    step.signal(Signal::TabClosing(id));
    close_belongings(step, id);
    stop(step, id);
    if step.team.tabs[&id].is_gone() {
        finish_closing(step, id);
    }
}

/// Runs once the tab's process is gone. Until then the process may still confirm a message, so the queue is kept.
pub(super) fn finish_closing(step: &mut Step, id: TabId) {
    step.team.tabs_mut(KEY)[&id].delivery = None;
    step.team.tabs_mut(KEY)[&id].unfinished.clear();
    messages::return_undelivered(step, id);
    if step.team.tabs[&id].shell.is_some() {
        step.signal(Signal::ShellEnded { tab: id, why: "its shell was closed" });
    }
    remove_remote_checkout(step, id);
    step.tab_event(id, EventKind::TabClosed, "closed");
    step.team.screens_mut(KEY).retain(|(tab, _)| *tab != id);
    let screen = step.team.tabs[&id].last_launch.clone().map(|launch| (id, launch));
    step.team.screens_mut(KEY).extend(screen);
    if step.team.screens.len() > limits::SCREENS {
        let (_, launch) = step.team.screens_mut(KEY).remove(0);
        step.start_effect(Effect::Forget { launch });
    }
}

/// Ends the shells, crons and taskless Workers that an agent has started.
pub(super) fn close_belongings(step: &mut Step, id: TabId) {
    let agent = Author::Tab(step.team.tabs[&id].name.clone());
    step.team
        .tabs
        .current()
        .keys_where(|tab| {
            tab.shell.as_ref().map(|shell| &shell.opener).or(tab.taskless.as_ref().map(|taskless| &taskless.parent))
                == Some(&agent)
        })
        .into_iter()
        .for_each(|id| close(step, id));
    step.signal(Signal::AgentDismissed(id));
}

/// Removes the read-only checkout that a Worker without a lane was given on its peer.
pub(super) fn remove_remote_checkout(step: &mut Step, tab: TabId) {
    // A shell uses its opener's checkout, and a pod's goes with the pod.
    if let Some(Remote { peer, reading: Some(reading), pod: None, .. }) = step.team.tabs[&tab].remote.clone()
        && step.team.tabs[&tab].shell.is_none()
    {
        step.start_effect(Effect::Tab {
            tab,
            launch: Nonce(String::new()),
            action: TabAction::Vacate { peer, reading },
        });
    }
}
