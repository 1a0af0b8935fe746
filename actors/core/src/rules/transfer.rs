//! Giving a remote Worker without a task to another parent, while it runs.
//!
//! Its Team stores the intent, and asks the peer until it has the receipt. One transaction then takes the tab from that
//! Team and gives it to the other, so that it never has two parents, or none.

use serde_json::Value;

use super::{
    Answer,
    authority::{Caller, authorize},
    closing::{
        registry::{Held, Ruling},
        require_open,
    },
    step::Step,
};
use crate::{
    api::{Code, EventKind, Refusal, Request},
    effect::{Effect, Outcome, TabAction},
    ids::{TabId, TeamId},
    state::{Author, Duty, Memory, MessageKind, Receipt, Registry, Role, Subject, Tab, Team, Transfer, Wanted},
};

fn orchestrator(team: &Team) -> Option<&Tab> {
    team.manager(Role::Orchestrator).filter(|tab| team.is_open() && tab.live().is_some_and(|launch| launch.was_ready))
}

pub(super) fn unsettled(tab: &Tab) -> Refusal {
    Code::TransferUnsettled.because(
        format!("The transfer of {} is not settled.", tab.name),
        "That takes its peer's receipt. See `nightcrew why`.",
    )
}

/// The reply is the Worker's tab.
pub fn intend(
    registry: &Registry,
    (from, context): &Held<'_>,
    to: &Team,
    caller: &Caller,
    name: &str,
) -> Result<Ruling, Refusal> {
    authorize(from, caller, &Request::WorkerTransfer { tab: name.into(), to: to.charter.name.clone() })?;
    require_open(from)?;
    let (tab, by, mut step) =
        (from.open_agent_named(name)?, caller.author(from)?, Step::new((*from).clone(), *context));
    let (name, see) = (&tab.name, "See `nightcrew status`.");
    let remote = tab.remote.as_ref().ok_or_else(|| {
        Code::NotRemote.because(
            format!("{name} runs on this machine."),
            "Start one on a peer with `nightcrew worker start TEXT --peer NAME`.",
        )
    })?;
    let duty = tab.duty.as_ref().ok_or_else(|| {
        Code::HasTask.because(format!("{name} was started for a task, and stays with its plan."), see)
    })?;
    if by != Author::Owner && by != duty.parent {
        return Err(Code::NotYours
            .because(format!("{name} works for {}.", duty.parent), "Ask with `nightcrew send owner TEXT`."));
    }
    if remote.transfer.is_some() {
        return Err(unsettled(tab));
    }
    step.full_access_to(&remote.peer)?;
    let parent = orchestrator(to).ok_or_else(|| {
        Code::NoOrchestrator.because(format!("Team {} has no live Orchestrator.", to.charter.name), see)
    })?;
    if to.charter.id == from.charter.id && duty.parent == Author::Tab(parent.name.clone()) {
        return Err(Code::WrongStatus.because(format!("{name} works for that Orchestrator already."), see));
    }
    let launch = tab.live().filter(|launch| launch.was_ready && from.queued_for(tab.id).next().is_none());
    let launch = launch.ok_or_else(|| {
        Code::WorkerBusy
            .because(format!("{name} is not running, or has not taken all of its messages."), "See `nightcrew why`.")
    })?;
    let expected = Receipt { transfer: step.random_mark(), launch: launch.nonce.clone(), binding: remote.binding + 1 };
    let transfer = Transfer { to: to.charter.id.clone(), expected, has_receipt: false };
    step.team.tabs[&tab.id].remote.iter_mut().for_each(|remote| remote.transfer = Some(transfer.clone()));
    step.tab_event(tab.id, EventKind::TransferBegun, format!("{by} transfers it to Team {}", to.charter.name));
    let decision = step.finish(Ok(Answer::Tab(tab.id)));
    Ok(Ruling { reply: decision.reply.clone()?, teams: vec![decision], ..Ruling::of(registry.clone()) })
}

/// A tab of the Team whose receipt is in, and the Team that it goes to.
pub fn due(team: &Team) -> Option<(TabId, &TeamId)> {
    team.tabs
        .current()
        .values()
        .find_map(|tab| tab.transfer().filter(|transfer| transfer.has_receipt).map(|transfer| (tab.id, &transfer.to)))
}

/// `to` is `None` where it is the same Team. Doing it again does nothing.
pub fn settle(registry: &Registry, (from, context): &Held<'_>, to: Option<&Held<'_>>) -> Ruling {
    let target = to.map_or(*from, |(team, _)| team);
    let Some((id, _)) = due(from).filter(|(_, wanted)| **wanted == target.charter.id) else {
        return Ruling::of(registry.clone());
    };
    let (mut source, mut destination) =
        (Step::new((*from).clone(), *context), to.map(|(team, context)| Step::new((*team).clone(), *context)));
    source.team.tabs[&id].remote.iter_mut().for_each(|remote| remote.transfer = None);
    match &mut destination {
        _ if from.tabs[&id].live().is_none() => {
            source.tab_event(id, EventKind::TransferDropped, "it is not transferred, since it is being stopped")
        }
        None => source.welcome(id),
        Some(destination) => {
            let tab = source.let_go(id, &target.charter.name);
            destination.take_in(tab);
        }
    }
    let teams = [source].into_iter().chain(destination).map(|step| step.finish(Ok(Answer::Value(Value::Null))));
    Ruling { teams: teams.collect(), ..Ruling::of(registry.clone()) }
}

/// Refuses to close a Team whose remote members could not all be accounted for.
pub fn require_accounted_for(team: &Team, all: &[&Team]) -> Result<(), Refusal> {
    let arriving = all
        .iter()
        .flat_map(|other| other.tabs.current().values())
        .filter(|tab| tab.transfer().is_some_and(|transfer| transfer.to == team.charter.id));
    if let Some(tab) = team.tabs.current().values().filter(|tab| tab.transfer().is_some()).chain(arriving).next() {
        return Err(unsettled(tab));
    }
    let members =
        team.tabs.current().values().filter(|tab| !tab.is_gone()).filter_map(|tab| Some(&tab.remote.as_ref()?.peer));
    let mut peers = members.chain(team.tasks.current().values().filter_map(|task| task.lane.as_ref()?.peer.as_ref()));
    peers.find(|peer| team.peers.contains_key(*peer) && team.offer_of(peer).is_none()).map_or(Ok(()), |peer| {
        Err(Code::PeerUnreachable.because(
            format!(
                "Nothing is closed, since Team {} has Workers or lanes on {peer}, which is unreachable.",
                team.charter.name
            ),
            format!("Try again when it is back, or give them up with `nightcrew peer remove {peer}`."),
        ))
    })
}

impl Step {
    pub(super) fn settle_transfer(&mut self, id: TabId) {
        let tab = &self.team.tabs[&id];
        let Some(Transfer { expected, has_receipt, .. }) = tab.transfer().cloned() else { return };
        let is_asked = self.team.has_effect(
            |effect| matches!(effect, Effect::Tab { tab, action: TabAction::Rebind { .. }, .. } if *tab == id),
        );
        if !has_receipt && !is_asked {
            self.order(id, TabAction::Rebind { transfer: expected.transfer, from: expected.binding - 1 });
        }
    }

    /// Only the very receipt that the intent names counts. Any other, such as one of an earlier transfer, is asked for again.
    pub(super) fn rebound(&mut self, id: TabId, outcome: Outcome) {
        let Some(remote) = &mut self.team.tabs[&id].remote else { return };
        match (&mut remote.transfer, outcome) {
            (Some(transfer), Outcome::Rebound(receipt)) if receipt == transfer.expected => {
                (transfer.has_receipt, remote.binding) = (true, receipt.binding)
            }
            (_, Outcome::Failed(why)) => self.drop_transfer(id, &why),
            _ => {}
        }
    }

    pub(super) fn drop_transfer(&mut self, id: TabId, why: &str) {
        if self.team.tabs[&id].transfer().is_some() {
            self.team.tabs[&id].remote.iter_mut().for_each(|remote| remote.transfer = None);
            self.tab_event(id, EventKind::TransferDropped, format!("it is not transferred: {why}"));
        }
    }

    fn let_go(&mut self, id: TabId, to: &str) -> Tab {
        let moved = self.team.tabs[&id].clone();
        self.tab_event(id, EventKind::TransferSettled, format!("has gone to Team {to}"));
        self.abandon(|effect| matches!(effect, Effect::Tab { tab, .. } if *tab == id));
        self.close_notice(&Subject::Permission(id));
        let tab = &mut self.team.tabs[&id];
        (tab.launch, tab.last_launch, tab.remote) = (None, None, None);
        self.close(id);
        moved
    }

    fn take_in(&mut self, moved: Tab) {
        let id = self.open_tab(Role::Worker, String::new(), None, self.team.charter.canonical());
        let (now, tab) = (self.awake, &mut self.team.tabs[&id]);
        *tab = Tab {
            id,
            name: tab.name.clone(),
            folder: tab.folder.clone(),
            wanted: Wanted::Running,
            resting_until: None,
            steering: Default::default(),
            ..moved
        };
        // Each Team has a clock of its own.
        if let Some(launch) = &mut tab.launch {
            (launch.started_at, launch.since, launch.pulse, launch.halted_at) = (now, now, Default::default(), None);
            launch.folder.clone_from(&tab.folder);
        }
        tab.remote.iter_mut().for_each(|remote| remote.cut_off_since = None);
        let is_waiting = tab.activity() == Some(crate::state::Activity::Waiting);
        self.welcome(id);
        if is_waiting {
            self.call_owner(id, "waits for you at a dialog");
        }
    }

    /// If the Orchestrator has gone meanwhile, the seat is the owner's, and so is the Worker.
    fn welcome(&mut self, id: TabId) {
        let parent = self.team.manager(Role::Orchestrator).map_or(Author::Owner, |tab| Author::Tab(tab.name.clone()));
        let tab = &mut self.team.tabs[&id];
        tab.duty = tab.duty.take().map(|duty| Duty { parent: parent.clone(), ..duty });
        tab.asked_by = tab.asked_by.take().map(|_| parent.clone());
        // So its next turn begins with who it is now.
        if tab.memory == Memory::Whole {
            tab.memory = Memory::Compacted;
        }
        let (name, peer) =
            (tab.name.clone(), tab.remote.as_ref().map(|remote| remote.peer.clone()).unwrap_or_default());
        self.tab_event(id, EventKind::TransferSettled, format!("works for {parent} now"));
        let text = format!(
            "{name}, a Worker without a task on the peer {peer}, works for you now. Ask it with `nightcrew send {name} TEXT`, or end it with `nightcrew tab close {name}`."
        );
        self.tell_author(&parent, Author::Host, MessageKind::Plan, None, text);
    }
}
