//! Beginning the transfer of a remote Worker without a task to another parent, and getting its peer's receipt.
//!
//! The Team stores the intent, and asks the peer until it has the receipt. `registry/transfer_commit.rs` then moves the tab.

use super::{KEY, placement::full_access_to};
use crate::{
    api::{Caller, EventKind, RequestKind},
    ids::TabId,
    input::PeerFailure,
    refusal::{Code, Refusal},
    rules::{
        permissions,
        preconditions::{require_open, transfer_unsettled},
        step::Step,
        tabs,
    },
    state::{Author, Effect, Receipt, Role, Tab, TabAction, Team, Transfer},
};

pub(super) fn live_orchestrator(team: &Team) -> Option<&Tab> {
    team.open_tab_with_role(Role::Orchestrator)
        .filter(|tab| team.is_open() && tab.live().is_some_and(|launch| launch.was_ready))
}

/// No one but its parent and the owner may give a Worker away.
pub(super) fn require_own_taskless_worker<'a>(
    tab: &'a Tab,
    by: &Author,
) -> Result<&'a crate::state::TasklessWork, Refusal> {
    let name = &tab.name;
    let taskless = tab.taskless.as_ref().ok_or_else(|| {
        Code::HasTask
            .because(format!("{name} was started for a task, and stays with its plan."), "See `nightcrew status`.")
    })?;
    if *by != Author::Owner && *by != taskless.parent {
        return Err(
            Code::NotYours.because(format!("{name} works for {}.", taskless.parent), "Ask with `nightcrew ask TEXT`.")
        );
    }
    Ok(taskless)
}

pub fn begin_transfer(step: &mut Step, to: &Team, caller: &Caller, name: &str) -> Result<TabId, Refusal> {
    let from = &Team::clone(&step.team);
    permissions::authorize(from, caller, RequestKind::WorkerTransfer)?;
    require_open(from)?;
    let (tab, by) = (from.open_agent_named(name)?, caller.author(from)?);
    let (name, see) = (&tab.name, "See `nightcrew status`.");
    let remote = tab.remote.as_ref().ok_or_else(|| {
        Code::NotRemote.because(
            format!("{name} runs on this machine."),
            "To give it to a Team on a peer, add --peer NAME. Or start one there with `nightcrew worker start TEXT --peer NAME`.",
        )
    })?;
    let taskless = require_own_taskless_worker(tab, &by)?;
    if remote.transfer.is_some() {
        return Err(transfer_unsettled(tab));
    }
    full_access_to(step, &remote.peer)?;
    let parent = live_orchestrator(to).ok_or_else(|| {
        Code::NoOrchestrator.because(format!("Team {} has no live Orchestrator.", to.config.name), see)
    })?;
    if to.config.id == from.config.id && taskless.parent == Author::Tab(parent.name.clone()) {
        return Err(Code::WrongStatus.because(format!("{name} works for that Orchestrator already."), see));
    }
    let launch = tab.live().filter(|launch| launch.was_ready && from.queued_for(tab.id).next().is_none());
    let launch = launch.ok_or_else(|| {
        Code::WorkerBusy
            .because(format!("{name} is not running, or has not taken all of its messages."), "See `nightcrew why`.")
    })?;
    let expected = Receipt { transfer: step.random_mark(), launch: launch.nonce.clone(), binding: remote.binding + 1 };
    let transfer = Transfer { to: to.config.id.clone(), expected, has_receipt: false };
    step.team.remote_mut(KEY, tab.id).iter_mut().for_each(|remote| remote.transfer = Some(transfer.clone()));
    step.tab_event(tab.id, EventKind::TransferBegun, format!("{by} transfers it to Team {}", to.config.name));
    Ok(tab.id)
}

pub(super) fn ask_for_receipt(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    let Some(Transfer { expected, has_receipt, .. }) = tab.transfer().cloned() else { return };
    let is_asked = step
        .team
        .has_effect(|effect| matches!(effect, Effect::Tab { tab, action: TabAction::Rebind { .. }, .. } if *tab == id));
    if !has_receipt && !is_asked {
        tabs::start_action(step, id, TabAction::Rebind { transfer: expected.transfer, from: expected.binding - 1 });
    }
}

/// Only the expected receipt counts. After any other, such as one of an earlier transfer, the peer is asked again.
pub fn receipt_arrived(step: &mut Step, id: TabId, result: Result<Option<Receipt>, PeerFailure>) {
    let Some(remote) = step.team.remote_mut(KEY, id) else { return };
    match (&mut remote.transfer, result) {
        (Some(transfer), Ok(Some(receipt))) if receipt == transfer.expected => {
            (transfer.has_receipt, remote.binding) = (true, receipt.binding)
        }
        (_, Err(PeerFailure(why))) => drop_transfer(step, id, &why),
        (_, Ok(_)) => {}
    }
}

pub fn drop_transfer(step: &mut Step, id: TabId, why: &str) {
    if step.team.tabs[&id].transfer().is_some() {
        clear_transfer(step, id);
        step.tab_event(id, EventKind::TransferDropped, format!("it is not transferred: {why}"));
    }
}

pub fn clear_transfer(step: &mut Step, id: TabId) {
    step.team.remote_mut(KEY, id).iter_mut().for_each(|remote| remote.transfer = None);
}
