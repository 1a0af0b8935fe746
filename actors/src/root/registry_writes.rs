//! The write path for changes to the registry: creating, closing and restoring Teams, peers, intakes, layouts and transfers.
//!
//! The Teams concerned are paused meanwhile, so that the decision about them and the registry is one transaction.

use std::{collections::BTreeMap, fs, path::PathBuf, sync::Arc};

use actix::{ActorFutureExt, Addr, AtomicResponse, Context, Handler, Message, WrapFuture};
use jiff::Timestamp;
use nightcrew_core::{
    FoundOnDisk,
    api::{Caller, Code, NewTeam, Refusal, Reply},
    create_team,
    ids::TeamId,
    registry::{self, CloseOrder, HeldTeam, IntakeNews, RegistryWrite},
    state::{Forge, IntakeOrder, Layout, Peer, Registry, Team},
};
use nightcrew_schedules::Moment;
use tokio::sync::{oneshot, watch};

use super::Root;
use crate::{
    blocking::off_thread,
    parked::ParkedTeams,
    store::Write,
    team::{Pause, Snapshot, TeamActor, WritePath, batch},
};

pub enum RegistryChange {
    CreateTeam(Box<NewTeam>),
    /// Closes the given Team, or else all Teams of the workspace.
    Close(CloseOrder, Option<TeamId>),
    /// Restores the inventory with this id, given what git and the disk still have of each of its Teams.
    Restore(String, BTreeMap<TeamId, FoundOnDisk>),
    /// Sets the layout of the workspace at this folder.
    Arrange(PathBuf, Layout),
    AddPeer(Box<Peer>),
    AddPool(Box<nightcrew_core::state::Pool>),
    RemovePool {
        name: String,
        confirmed: bool,
    },
    RemovePeer {
        name: String,
        confirmed: bool,
    },
    /// Records the intent to move a remote Worker to another Team.
    Transfer {
        from: TeamId,
        to: TeamId,
        caller: Caller,
        tab: String,
    },
    /// Completes one transfer whose receipt has come from the peer. Its Team wakes the Root again if it has another.
    SettleTransfer,
    /// Closes one Team whose work for the forge has ended. The end of that close wakes the Root again.
    CloseFinished,
    AddIntake(Box<(IntakeOrder, Forge)>),
    /// These three name an intake by its key.
    RemoveIntake(String),
    UpdateIntake(String, IntakeNews),
    /// Makes a Team for the intake's next issue, from the commit `tip`.
    TakeIssue {
        key: String,
        tip: String,
    },
    /// Completes the closes whose Teams have nothing under way, and forgets what is too old to be restored.
    Tidy,
}

pub struct WriteRegistry {
    /// The client's id for the request.
    pub request: Option<String>,
    pub change: RegistryChange,
}

impl Message for WriteRegistry {
    type Result = Reply;
}

impl Handler<WriteRegistry> for Root {
    type Result = AtomicResponse<Self, Reply>;

    fn handle(&mut self, message: WriteRegistry, _: &mut Context<Self>) -> Self::Result {
        let transaction = Transaction {
            write_path: self.services.write_path.clone(),
            parked: self.services.parked.clone(),
            registry: self.registry.clone(),
            actors: self.teams.clone(),
            paused: Vec::new(),
            resumers: Vec::new(),
        };
        AtomicResponse::new(Box::pin(transaction.run(message).into_actor(self).map(|result, root, _| {
            let RegistryWrite { teams, forgotten, reply, .. } = result?;
            let new: Vec<Team> = teams
                .into_iter()
                .map(|decision| decision.team)
                .filter(|team| !root.teams.contains_key(&team.config.id))
                .collect();
            new.into_iter().for_each(|team| root.start_team(Arc::new(team), Moment::default()));
            for id in forgotten {
                root.teams.remove(&id);
                root.directory().remove(&id);
            }
            Ok(reply)
        })))
    }
}

/// One change under way. Dropping it resumes the Teams that it has paused.
struct Transaction {
    write_path: WritePath,
    parked: ParkedTeams,
    registry: watch::Sender<Arc<Registry>>,
    actors: BTreeMap<TeamId, Addr<TeamActor>>,
    /// Each paused Team as it is stored, with the reading of its clock.
    paused: Vec<(Team, Moment)>,
    resumers: Vec<oneshot::Sender<()>>,
}

impl Transaction {
    async fn run(mut self, WriteRegistry { request, change }: WriteRegistry) -> Result<RegistryWrite, Refusal> {
        // The registry is read each time, because a commit that failed may have been stored all the same.
        let before = self.write_path.store.registry().await?;
        self.registry.send_replace(Arc::new(before.clone()));
        if let Some(request) = request.clone()
            && let Some(reply) = self.write_path.store.read(move |database| database.receipt(&request)).await?
        {
            return Ok(RegistryWrite { reply: reply?, ..RegistryWrite::of(before) });
        }
        let mut write = self.decide(&before, change).await?;
        let rows = write.registry.changes_since(&before);
        if rows.is_empty() && write.teams.is_empty() && write.forgotten.is_empty() {
            return Ok(write);
        }
        let mut writes = vec![Write::Registry { rows, receipt: request.map(|id| (id, Ok(write.reply.clone()))) }];
        for decision in &mut write.teams {
            let old = self.paused.iter().find(|(team, _)| team.config.id == decision.team.config.id);
            writes.push(Write::Team(batch(
                decision,
                old.map(|(team, _)| team),
                old.map_or(Moment::default(), |(_, clock)| *clock),
                None,
            )));
        }
        for team in self.write_path.directory.all().iter().filter(|team| write.forgotten.contains(&team.config.id)) {
            self.remove_files(team).await;
            writes.push(Write::Forget(team.config.id.clone()));
        }
        self.write_path.commit(writes).await?;
        write.teams.iter().for_each(|decision| self.write_path.directory.insert(Arc::new(decision.team.clone())));
        self.registry.send_replace(Arc::new(write.registry.clone()));
        Ok(write)
    }

    async fn decide(&mut self, before: &Registry, change: RegistryChange) -> Result<RegistryWrite, Refusal> {
        let known = self.write_path.directory.all();
        let all: Vec<&Team> = known.iter().map(Arc::as_ref).collect();
        match change {
            RegistryChange::CreateTeam(new) => {
                nightcrew_core::require_checkout_without_a_pair(&new, &all)?;
                nightcrew_core::require_issue_without_a_team(&new, &all)?;
                let decision = self.create(*new)?;
                let mut registry = before.clone();
                registry.enter(&decision.team.config.place);
                Ok(RegistryWrite {
                    reply: decision.reply.clone()?,
                    teams: vec![decision],
                    ..RegistryWrite::of(registry)
                })
            }
            RegistryChange::Close(order, only) => {
                for team in registry::teams_to_close(&order, only.as_ref(), &all) {
                    self.pause(&team.config.id).await?;
                }
                self.decide_about_paused(|held| registry::close(before, &order, held, &all, Timestamp::now())).await
            }
            RegistryChange::Restore(id, on_disk) => {
                let inventory = registry::close_named(before, &id)?;
                for team in all.iter().filter(|team| inventory.has(&team.config.id)) {
                    self.pause(&team.config.id).await?;
                }
                self.decide_about_paused(|held| registry::restore(before, &id, held, &on_disk, self.names_in_use()))
                    .await
            }
            RegistryChange::CloseFinished => {
                if let Some(team) = all.iter().find(|team| team.wants_to_close()) {
                    self.pause(&team.config.id).await?;
                }
                self.decide_about_paused(|held| registry::close_finished(before, held, &all, Timestamp::now())).await
            }
            RegistryChange::AddIntake(added) => registry::add_intake(before, added.0, added.1, Timestamp::now()),
            RegistryChange::RemoveIntake(key) => Ok(registry::remove_intake(before, &key)),
            RegistryChange::UpdateIntake(key, news) => {
                Ok(registry::update_intake(before, &key, news, &all, Timestamp::now()))
            }
            RegistryChange::TakeIssue { key, tip } => {
                registry::take_issue(before, &key, tip, (&all, Timestamp::now()), |new| self.create(new))
            }
            RegistryChange::Arrange(folder, layout) => registry::arrange_workspace(before, &folder, layout),
            RegistryChange::AddPool(pool) => registry::add_pool(before, *pool, &all),
            RegistryChange::RemovePool { name, confirmed } => registry::remove_pool(before, &name, confirmed, &all),
            RegistryChange::AddPeer(peer) => registry::add_peer(before, *peer, &all),
            RegistryChange::RemovePeer { name, confirmed } => registry::remove_peer(before, &name, confirmed, &all),
            RegistryChange::Transfer { from, to, caller, tab } => {
                self.pause_both(&from, &to).await?;
                self.decide_about_paused(|held| {
                    nightcrew_core::intend_transfer(before, &held[0], held[held.len() - 1].0, &caller, &tab)
                })
                .await
            }
            RegistryChange::SettleTransfer => {
                let due = all.iter().find_map(|team| {
                    Some((&team.config.id, registry::due_transfer(team)?.1))
                        .filter(|(_, to)| self.actors.contains_key(to))
                });
                let Some((from, to)) = due else { return Ok(RegistryWrite::of(before.clone())) };
                self.pause_both(from, to).await?;
                self.decide_about_paused(|held| Ok(registry::complete_transfer(before, &held[0], held.get(1)))).await
            }
            RegistryChange::Tidy => {
                // The directory may be ahead of the store, so each Team is asked for its committed state.
                let mut closed = Vec::new();
                for team in all.iter().filter(|team| team.is_at_rest()) {
                    closed.extend(self.actors[&team.config.id].send(Snapshot).await.map(|(team, _)| team));
                }
                Ok(registry::finish_closes(
                    before,
                    &closed.iter().map(Arc::as_ref).collect::<Vec<_>>(),
                    Timestamp::now(),
                ))
            }
        }
    }

    fn create(&self, new: NewTeam) -> Result<nightcrew_core::Decision, Refusal> {
        let id = TeamId(format!("{:.12}", uuid::Uuid::new_v4().simple().to_string()));
        let (folder, context) =
            (self.write_path.home.team(&id.0), self.write_path.capacity.context_for(&id, Moment::default()));
        create_team(new, id, folder, &self.names_in_use(), self.write_path.links.peers(), context)
    }

    async fn pause_both(&mut self, one: &TeamId, other: &TeamId) -> Result<(), Refusal> {
        self.pause(one).await?;
        if one == other { Ok(()) } else { self.pause(other).await }
    }

    async fn pause(&mut self, id: &TeamId) -> Result<(), Refusal> {
        let ((paused, clock), (resumer, resume)) = (oneshot::channel(), oneshot::channel());
        self.resumers.push(resumer);
        self.actors[id].do_send(Pause { paused, resume });
        let failed =
            |_| Code::Internal.because("The Team could not be held still.", "`nightcrew daemon status` names the log.");
        let clock = clock.await.map_err(failed)?;
        let peers = self.write_path.links.peers();
        self.paused.push((Team { peers, ..self.write_path.reload(id).await? }, clock));
        Ok(())
    }

    async fn decide_about_paused(
        &self,
        decide: impl Fn(&[HeldTeam<'_>]) -> Result<RegistryWrite, Refusal>,
    ) -> Result<RegistryWrite, Refusal> {
        let (teams, clocks): (Vec<Team>, Vec<Moment>) = self.paused.iter().cloned().unzip();
        let deciding = |teams: &[Team]| {
            let context = |team: &Team, clock: &Moment| self.write_path.capacity.context_for(&team.config.id, *clock);
            decide(&teams.iter().zip(&clocks).map(|(team, clock)| (team, context(team, clock))).collect::<Vec<_>>())
        };
        self.write_path.store.with_archives_of_all(teams, deciding).await?
    }

    /// The names that a new or a restored Team cannot have.
    fn names_in_use(&self) -> Vec<String> {
        let open = self.write_path.directory.all().into_iter().filter(|team| team.is_open());
        let parked = self.parked.list().into_iter().map(|parked| parked.name);
        open.map(|team| team.config.name.clone()).chain(parked).collect()
    }

    /// Removes a forgotten Team's launch folders, which hold its last screens, and its own folders if they are empty.
    /// This comes before the commit, because afterwards nothing would know of the files if the daemon crashed.
    async fn remove_files(&self, team: &Team) {
        let current = team.tabs.current().values().filter_map(|tab| tab.last_launch.as_ref());
        let launches = current.chain(team.screens.iter().map(|(_, launch)| launch));
        let launches: Vec<PathBuf> = launches.map(|launch| self.write_path.home.launch(&launch.0).0).collect();
        let own = [team.config.lanes(), team.config.folder.clone()];
        off_thread(move || {
            launches.iter().for_each(|folder| _ = fs::remove_dir_all(folder));
            own.iter().for_each(|folder| _ = fs::remove_dir(folder));
        })
        .await;
    }
}
