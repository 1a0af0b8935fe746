//! The write path of all that changes the registry. The Teams concerned are held still meanwhile, so that the decision
//! about all of them is one transaction.

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Arc};

use actix::{ActorFutureExt, Addr, AtomicResponse, Context, Handler, Message, WrapFuture};
use jiff::Timestamp;
use nightcrew_core::{
    Bearings, Caller,
    api::{Code, NewTeam, Refusal, Reply},
    found,
    ids::TeamId,
    registry::{self, CloseOrder, Held, Ruling},
    state::{Layout, Peer, Registry, Team},
    transfer,
};
use nightcrew_schedules::Moment;
use tokio::sync::oneshot;

use super::Root;
use crate::{
    shared::Shared,
    store::Write,
    team::{Hold, Snapshot, TeamActor, batch, commit},
};

pub enum Order {
    Found(Box<NewTeam>),
    /// Of one Team, or of all that the workspace has.
    Close(CloseOrder, Option<TeamId>),
    Restore(String, BTreeMap<TeamId, Bearings>),
    Arrange(PathBuf, Layout),
    AddPeer(Box<Peer>),
    /// With whether the owner has confirmed it.
    RemovePeer(String, bool),
    Transfer {
        from: TeamId,
        to: TeamId,
        caller: Caller,
        tab: String,
    },
    /// One whose receipt is in. Its Team wakes the Root again if it has another.
    SettleTransfer,
    Tidy,
}

pub struct Rule {
    /// The client's id for the request.
    pub request: Option<String>,
    pub order: Order,
}

impl Message for Rule {
    type Result = Reply;
}

impl Handler<Rule> for Root {
    type Result = AtomicResponse<Self, Reply>;

    fn handle(&mut self, rule: Rule, _: &mut Context<Self>) -> Self::Result {
        let sitting =
            Sitting { shared: self.shared.clone(), actors: self.teams.clone(), held: Vec::new(), releases: Vec::new() };
        AtomicResponse::new(Box::pin(sitting.rule(rule).into_actor(self).map(|ruled, root, _| {
            let Ruling { teams, forgotten, reply, .. } = ruled?;
            let new: Vec<Team> = teams
                .into_iter()
                .map(|decision| decision.team)
                .filter(|team| !root.teams.contains_key(&team.charter.id))
                .collect();
            new.into_iter().for_each(|team| root.start_team(Arc::new(team), Moment::default()));
            for id in forgotten {
                root.teams.remove(&id);
                root.shared.forget(&id);
            }
            Ok(reply)
        })))
    }
}

/// One ruling in the making. Dropping it lets the Teams go on.
struct Sitting {
    shared: Shared,
    actors: BTreeMap<TeamId, Addr<TeamActor>>,
    held: Vec<(Team, Moment)>,
    releases: Vec<oneshot::Sender<()>>,
}

impl Sitting {
    async fn rule(mut self, Rule { request, order }: Rule) -> Result<Ruling, Refusal> {
        // Read each time, since a commit that failed may have been stored all the same.
        let before = self.shared.store.registry().await?;
        self.shared.registry.send_replace(Arc::new(before.clone()));
        if let Some(request) = request.clone()
            && let Some(reply) = self.shared.store.read(move |database| database.receipt(&request)).await?
        {
            return Ok(Ruling { reply: reply?, ..Ruling::of(before) });
        }
        let mut ruling = self.decide(&before, order).await?;
        let rows = ruling.registry.changes_since(&before);
        if rows.is_empty() && ruling.teams.is_empty() && ruling.forgotten.is_empty() {
            return Ok(ruling);
        }
        let mut writes = vec![Write::Registry { rows, receipt: request.map(|id| (id, Ok(ruling.reply.clone()))) }];
        for decision in &mut ruling.teams {
            let old = self.held.iter().find(|(team, _)| team.charter.id == decision.team.charter.id);
            writes.push(Write::Team(batch(
                decision,
                old.map(|(team, _)| team),
                old.map_or(Moment::default(), |(_, clock)| *clock),
                None,
            )));
        }
        for team in self.shared.teams().iter().filter(|team| ruling.forgotten.contains(&team.charter.id)) {
            self.remove_files(team);
            writes.push(Write::Forget(team.charter.id.clone()));
        }
        commit(&self.shared, writes).await?;
        ruling.teams.iter().for_each(|decision| self.shared.enter(&Arc::new(decision.team.clone())));
        self.shared.registry.send_replace(Arc::new(ruling.registry.clone()));
        Ok(ruling)
    }

    async fn decide(&mut self, before: &Registry, order: Order) -> Result<Ruling, Refusal> {
        let known = self.shared.teams();
        let all: Vec<&Team> = known.iter().map(Arc::as_ref).collect();
        match order {
            Order::Found(new) => {
                nightcrew_core::require_checkout_without_a_pair(&new, &all)?;
                let id = TeamId(format!("{:.12}", uuid::Uuid::new_v4().simple().to_string()));
                let (folder, context) = (self.shared.home.team(&id.0), self.shared.context_for(&id, Moment::default()));
                let decision = found(*new, id, folder, &self.shared.names_in_use(), self.shared.links.now(), context)?;
                let mut registry = before.clone();
                registry.enter(&decision.team.charter.place);
                Ok(Ruling { reply: decision.reply.clone()?, teams: vec![decision], ..Ruling::of(registry) })
            }
            Order::Close(order, only) => {
                for team in registry::closed_by(&order, only.as_ref(), &all) {
                    self.hold(&team.charter.id).await?;
                }
                registry::close(before, &order, &self.held(), &all, Timestamp::now())
            }
            Order::Restore(id, bearings) => {
                let inventory = registry::named(before, &id)?;
                for team in all.iter().filter(|team| inventory.has(&team.charter.id)) {
                    self.hold(&team.charter.id).await?;
                }
                registry::restore(before, &id, &self.held(), &bearings, self.shared.names_in_use())
            }
            Order::Arrange(folder, layout) => registry::arrange(before, &folder, layout),
            Order::AddPeer(peer) => registry::add_peer(before, *peer, &all),
            Order::RemovePeer(name, confirmed) => registry::remove_peer(before, &name, confirmed, &all),
            Order::Transfer { from, to, caller, tab } => {
                self.hold_both(&from, &to).await?;
                let held = self.held();
                transfer::intend(before, &held[0], held[held.len() - 1].0, &caller, &tab)
            }
            Order::SettleTransfer => {
                let due = all.iter().find_map(|team| {
                    Some((&team.charter.id, transfer::due(team)?.1)).filter(|(_, to)| self.actors.contains_key(to))
                });
                let Some((from, to)) = due else { return Ok(Ruling::of(before.clone())) };
                self.hold_both(from, to).await?;
                let held = self.held();
                Ok(transfer::settle(before, &held[0], held.get(1)))
            }
            Order::Tidy => {
                // The directory has a state before it is committed. Only the Team itself knows that it has been.
                let mut closed = Vec::new();
                for team in all.iter().filter(|team| team.is_at_rest()) {
                    closed.extend(self.actors[&team.charter.id].send(Snapshot).await.map(|(team, _)| team));
                }
                Ok(registry::tidy(before, &closed.iter().map(Arc::as_ref).collect::<Vec<_>>(), Timestamp::now()))
            }
        }
    }

    async fn hold_both(&mut self, one: &TeamId, other: &TeamId) -> Result<(), Refusal> {
        self.hold(one).await?;
        if one == other { Ok(()) } else { self.hold(other).await }
    }

    async fn hold(&mut self, id: &TeamId) -> Result<(), Refusal> {
        let ((held, stands_still), (released, release)) = (oneshot::channel(), oneshot::channel());
        self.releases.push(released);
        self.actors[id].do_send(Hold { held, release });
        let failed =
            |_| Code::Internal.because("The Team could not be held still.", "`nightcrew daemon status` names the log.");
        let clock = stands_still.await.map_err(failed)?;
        let (peers, armed) =
            (self.shared.links.now(), self.shared.team(id).map(|team| team.armed.clone()).unwrap_or_default());
        self.held.push((Team { peers, armed, ..self.shared.store.team(id.clone()).await?.0 }, clock));
        Ok(())
    }

    fn held(&self) -> Vec<Held<'_>> {
        self.held.iter().map(|(team, clock)| (team, self.shared.context_for(&team.charter.id, *clock))).collect()
    }

    /// Its last screens, and its folders if they are empty.
    fn remove_files(&self, team: &Team) {
        let current = team.tabs.current().values().filter_map(|tab| tab.last_launch.as_ref());
        for launch in current.chain(team.screens.iter().map(|(_, launch)| launch)) {
            let _ = fs::remove_dir_all(self.shared.home.launch(&launch.0).0);
        }
        for folder in [team.charter.lanes(), team.charter.folder.clone()] {
            let _ = fs::remove_dir(folder);
        }
    }
}
