//! Simulates three Teams that transfer Workers on one peer among them, and close, while answers are lost or repeated,
//! writes fail on either side, and the link and the daemon go down.

use std::{collections::BTreeMap, sync::Arc};

use nightcrew_core::{
    Context, Decision,
    api::{AgentRequest, Caller, DispatchRequest, EventKind, NewWorker},
    create_team, decide,
    ids::{Nonce, TabId, TeamId},
    input::{Fact, Input, LaunchEnd, Outcome, Output, TabOutcome},
    registry::{self, CloseOrder},
    state::{
        Effect, Guest, LinkState, PeerAccess, PeerOffer, Peers, Receipt, Registry, Role, Scope, Seat, TabAction, Team,
        TurnEnd,
    },
};
use nightcrew_schedules::Moment;

use super::dice::Dice;
use crate::{
    bench::{change, context, new_team, plan},
    outcomes::{success_of, success_of_action},
};

/// A simulated holder. One that runs on the peer has a `guest`: the peer's stored record of it.
struct Process {
    guest: Option<Guest>,
    journal: Vec<Fact>,
    delivered: Vec<String>,
    is_alive: bool,
    /// The process's tab or Team was closed, so it may be stopped.
    is_condemned: bool,
    /// How many transfers of the process's tab were accepted.
    intents: u64,
}

struct Net {
    dice: Dice,
    is_stormy: bool,
    teams: Vec<Team>,
    registry: Registry,
    processes: BTreeMap<Nonce, Process>,
    receipts: Vec<Receipt>,
    kinds: Vec<EventKind>,
}

fn link(is_up: bool) -> Arc<Peers> {
    let providers = new_team(Seat::Agent, false, plan(&["a"])).settings.providers;
    let offer = PeerOffer {
        version: "1".into(),
        identity: "far".into(),
        program: "/nightcrew".into(),
        knows_us_as: "home".into(),
        access: PeerAccess::Full,
        free: 9,
        default_provider: "resuming".into(),
        runs_commands: true,
        providers,
    };
    Arc::new([("far".into(), if is_up { LinkState::Up(offer) } else { LinkState::Down("cut".into()) })].into())
}

impl Net {
    fn new(seed: u64) -> Self {
        let team = |name: u128| {
            let (new, id) = (new_team(Seat::Agent, false, plan(&["a"])), TeamId(name.to_string()));
            create_team(new, id, "/team".into(), &[], link(true), context(Moment::default(), name)).unwrap().team
        };
        let (mut registry, teams) = (Registry::default(), Vec::from([0, 1, 2].map(team)));
        registry.enter(&teams[0].config.place);
        let (processes, receipts, kinds) = Default::default();
        Self { dice: Dice(seed), is_stormy: true, teams, registry, processes, receipts, kinds }
    }

    fn fault(&mut self, percent: usize) -> bool {
        self.is_stormy && self.dice.percent(percent)
    }

    fn context(&mut self) -> Context {
        let entropy = u128::from(self.dice.roll()) << 64 | u128::from(self.dice.roll());
        Context { entropy, ..context(Moment::default(), 0) }
    }

    /// Stores the decisions in one transaction. Returns false if that fails.
    fn store(&mut self, decisions: Vec<Decision>) -> bool {
        if self.fault(10) {
            return false;
        }
        for Decision { team, events, .. } in decisions {
            self.kinds.extend(events.iter().map(|event| event.kind));
            let index: usize = team.config.id.0.parse().unwrap();
            self.teams[index] = team;
        }
        for (nonce, process) in self.processes.iter().filter(|(_, process)| process.is_alive) {
            assert_eq!(self.parents(nonce).len(), 1, "a Worker has two parents, or none");
            let binding = process.guest.as_ref().map_or(0, |guest| guest.binding);
            assert!(binding <= process.intents, "a second transfer");
        }
        true
    }

    fn parents(&self, nonce: &Nonce) -> Vec<(usize, TabId)> {
        let tabs =
            self.teams.iter().enumerate().flat_map(|(index, team)| team.tabs.values().map(move |tab| (index, tab)));
        let own = tabs.filter(|(_, tab)| tab.launch.as_ref().is_some_and(|launch| launch.nonce == *nonce));
        own.map(|(index, tab)| (index, tab.id)).collect()
    }

    fn apply(&mut self, team: usize, input: Input) -> bool {
        let context = self.context();
        decide(&self.teams[team], input, context)
            .is_ok_and(|decision| decision.reply.is_ok() & self.store(vec![decision]))
    }

    fn set_link(&mut self, is_up: bool) {
        for index in 0..self.teams.len() {
            self.teams[index].peers = link(is_up);
            self.apply(index, Input::Tick);
        }
    }

    /// Carries out an action. Returns `None` if it did not get through and has to be repeated.
    fn perform(&mut self, team: usize, tab: TabId, nonce: &Nonce, action: &TabAction) -> Option<Outcome> {
        let (remote, write_fails) = (self.teams[team].tabs[&tab].remote.clone(), self.fault(20));
        if remote.is_some() && self.teams[team].offer_of("far").is_none() {
            return None;
        }
        let binding = remote.map(|remote| remote.binding);
        let is_condemned = !self.teams[team].is_open() || self.teams[team].open_tabs().all(|open| open.id != tab);
        if let TabAction::Launch(_) = action {
            self.processes.entry(nonce.clone()).or_insert_with(|| Process {
                guest: binding.map(|binding| Guest { launch: nonce.clone(), binding, transfer: None }),
                journal: vec![Fact::Ready],
                delivered: Vec::new(),
                is_alive: true,
                is_condemned,
                intents: binding.unwrap_or(0),
            });
        }
        let Some(process) = self.processes.get_mut(nonce) else { return Some(Outcome::Tab(success_of_action(action))) };
        if let TabAction::Rebind { transfer, from } = action {
            let mut guest = process.guest.clone().unwrap();
            let receipt = guest.rebind(*from, transfer).expect("a transfer begins from a binding that is past");
            (!write_fails).then(|| process.guest = Some(guest))?;
            self.receipts.push(receipt.clone());
            let replayed = self.fault(25).then(|| self.dice.pick(&self.receipts)).flatten();
            return Some(Outcome::Tab(TabOutcome::Rebind(Ok(Some(replayed.unwrap_or(receipt))))));
        }
        if let Some(guest) = &process.guest {
            guest.obeys(binding.expect("a Team gives orders to a Worker that has left it")).ok()?;
        }
        match action {
            TabAction::Deliver { id, .. } if process.is_alive && !process.delivered.contains(&id.0) => {
                process.delivered.push(id.0.clone());
                let ended = Fact::TurnEnded { end: TurnEnd::Completed, reply: String::new() };
                process.journal.extend([Fact::TurnStarted, Fact::Taken { delivery: id.clone() }, ended]);
            }
            TabAction::Stop if process.is_alive => {
                assert!(process.is_condemned, "the wrong session is stopped");
                process.is_alive = false;
                process.journal.push(Fact::Ended { end: LaunchEnd::Halted, output: Output::Empty });
            }
            _ => {}
        }
        Some(Outcome::Tab(success_of_action(action)))
    }

    /// Does one step of the daemon's work: an effect, a fact or a transfer. Returns false if there is nothing to do.
    fn work(&mut self, index: usize) -> bool {
        let team = self.teams[index].clone();
        let unread = team.tabs.values().filter(|tab| !team.is_cut_off(tab)).find_map(|tab| {
            let launch = tab.launch.as_ref().filter(|launch| launch.holder_started)?;
            let fact = self.processes[&launch.nonce].journal.get(launch.cursor as usize)?.clone();
            Some(Input::Fact { tab: tab.id, launch: launch.nonce.clone(), cursor: launch.cursor + 1, fact })
        });
        let pending = self.dice.pick(&team.effects.values().cloned().collect::<Vec<_>>());
        let due = registry::due_transfer(&team).map(|(_, to)| to.0.parse::<usize>().unwrap());
        let has_work = unread.is_some() || pending.is_some() || due.is_some();
        match (self.dice.below(3), unread, pending, due) {
            (0, Some(fact), ..) => drop(self.apply(index, fact)),
            (1, _, Some(pending), _) => {
                let outcome = match &pending.effect {
                    Effect::Tab { tab, launch, action } if !pending.abandoned => {
                        self.perform(index, *tab, launch, action)
                    }
                    effect => Some(success_of(effect)),
                };
                if let Some(outcome) = outcome.filter(|_| !self.fault(20)) {
                    self.apply(index, Input::Done { effect: pending.id, outcome });
                }
            }
            (2, _, _, Some(to)) => {
                let (from, context) = ((&team, self.context()), self.context());
                let write = registry::complete_transfer(
                    &self.registry,
                    &from,
                    Some(&(&self.teams[to], context)).filter(|_| to != index),
                );
                self.store(write.teams);
            }
            _ => {}
        }
        has_work
    }

    fn strike(&mut self, index: usize) {
        let (team, context) = (self.teams[index].clone(), self.context());
        let workers: Vec<_> = team.open_tabs().filter(|tab| tab.role == Role::Worker).collect();
        let worker = self.dice.pick(&workers);
        let nonces = |tabs: &[&nightcrew_core::state::Tab]| -> Vec<Nonce> {
            tabs.iter().filter_map(|tab| Some(tab.launch.as_ref()?.nonce.clone())).collect()
        };
        let ask = |net: &mut Self, request| net.apply(index, Input::Request { caller: Caller::Owner, request });
        match (self.dice.below(60), worker) {
            (0..6, _) => {
                let is_up = self.dice.percent(70);
                self.set_link(is_up)
            }
            (6..9, _) => {
                for team in &mut self.teams {
                    *team = crate::bench::from_rows(crate::bench::rows_of(team));
                }
                self.set_link(true);
            }
            (9..11, _) => {
                let workspace = self.registry.workspace_of(&team.config.place).unwrap().clone();
                let order =
                    CloseOrder { caller: Caller::Owner, scope: Scope::Team, force: true, agreed: None, workspace };
                let all: Vec<&Team> = self.teams.iter().collect();
                if let Ok(write) =
                    registry::close(&self.registry, &order, &[(&team, context.clone())], &all, context.now)
                {
                    assert!(
                        workers.is_empty() || team.offer_of("far").is_some(),
                        "a close that cannot reach its Workers"
                    );
                    self.store(write.teams);
                }
            }
            (11..20, _) if workers.len() < 2 => {
                let new = NewWorker {
                    lane: false,
                    peer: Some("far".into()),
                    text: "look".into(),
                    kind: None,
                    provider: None,
                    model: None,
                };
                ask(self, change(DispatchRequest::WorkerStart(new)));
            }
            (20..23, Some(tab)) => {
                _ = ask(self, change(AgentRequest::TabClose { tab: tab.name.clone(), confirmed: true }))
            }
            (23..30, Some(tab)) => {
                _ = ask(self, change(AgentRequest::Send { to: tab.name.clone(), text: "more".into() }))
            }
            (30..34, Some(tab)) => {
                let process = nonces(&[tab]).first().and_then(|nonce| self.processes.get_mut(nonce));
                if let Some(process) = process.filter(|process| process.is_alive) {
                    process.is_alive = false;
                    process.journal.push(Fact::Ended { end: LaunchEnd::Halted, output: Output::Empty });
                }
            }
            (34.., Some(tab)) => {
                let to = self.dice.pick(&self.teams).unwrap();
                if let Ok(write) =
                    nightcrew_core::intend_transfer(&self.registry, &(&team, context), &to, &Caller::Owner, &tab.name)
                    && self.store(write.teams)
                {
                    self.processes.get_mut(&nonces(&[tab])[0]).unwrap().intents += 1;
                }
            }
            _ => {}
        }
        // Only processes whose tab or Team is closed now may be stopped.
        let team = &self.teams[index];
        let closed: Vec<_> =
            team.tabs.values().filter(|tab| !team.is_open() || team.open_tab_named(&tab.name).is_err()).collect();
        for nonce in nonces(&closed) {
            self.processes.get_mut(&nonce).into_iter().for_each(|process| process.is_condemned = true);
        }
    }
}

#[test]
fn transfers_and_closes_leave_each_worker_one_parent_and_stop_only_their_own() {
    let mut kinds = Vec::new();
    for seed in 0..200 {
        let mut net = Net::new(seed);
        for _ in 0..600 {
            let index = net.dice.below(3);
            if net.dice.percent(12) { net.strike(index) } else { _ = net.work(index) }
        }
        net.is_stormy = false;
        net.set_link(true);
        let comes_to_rest = (0..2000).any(|_| !(net.work(0) | net.work(1) | net.work(2)));
        assert!(comes_to_rest, "seed {seed}");
        assert!(
            net.teams.iter().flat_map(|team| team.tabs.values()).all(|tab| tab.transfer().is_none()),
            "seed {seed}"
        );
        assert!(net.teams.iter().all(|team| team.is_open() || team.is_at_rest()), "seed {seed}");
        for (nonce, process) in net.processes.iter().filter(|(_, process)| process.is_alive) {
            let (team, tab) = net.parents(nonce)[0];
            let binding = net.teams[team].tabs[&tab].remote.as_ref().map(|remote| remote.binding);
            assert!(!process.is_condemned && net.teams[team].is_open(), "seed {seed}: a close leaves a process");
            assert_eq!(binding, process.guest.as_ref().map(|guest| guest.binding), "seed {seed}");
            assert!(net.teams[team].queued_for(tab).next().is_none(), "seed {seed}: a message is left");
        }
        kinds.extend(net.kinds);
    }
    for kind in
        [EventKind::TransferSettled, EventKind::TransferDropped, EventKind::TeamClosed, EventKind::PeerUnreachable]
    {
        assert!(kinds.iter().filter(|seen| **seen == kind).count() >= 10, "too few seeds get as far as {kind:?}");
    }
}
