//! The Root actor, one for the daemon. It starts an actor for each Team, and finds the Team that a call is for.
//!
//! It is the only writer of the registry, and makes one change at a time. Every Team in the directory has an actor
//! here.

mod finding;
mod registry_writes;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use actix::{Actor, Addr, AsyncContext, Context, Supervised, WrapFuture};
use nightcrew_core::{
    ids::TeamId,
    state::{Registry, Team},
};
use nightcrew_schedules::Moment;
use tokio::sync::watch;

pub use self::{
    finding::FindTeams,
    registry_writes::{RegistryChange, WriteRegistry},
};
use crate::{
    directory::TeamDirectory,
    inputs::Apply,
    repo::Repo,
    supervision::{back_off, supervise},
    team::{TeamActor, TeamServices},
};

pub struct Root {
    services: TeamServices,
    /// Publishes the registry as it was last committed.
    registry: watch::Sender<Arc<Registry>>,
    teams: BTreeMap<TeamId, Addr<TeamActor>>,
    /// By the repository's git folder.
    repos: BTreeMap<PathBuf, Repo>,
}

impl Root {
    pub fn start(
        services: TeamServices,
        registry: watch::Sender<Arc<Registry>>,
        stored: Vec<(Team, Moment)>,
    ) -> Addr<Self> {
        let mut root = Self { services, registry, teams: BTreeMap::new(), repos: BTreeMap::new() };
        stored.into_iter().for_each(|(team, clock)| root.start_team(Arc::new(team), clock));
        supervise(root)
    }

    fn directory(&self) -> &TeamDirectory {
        &self.services.write_path.directory
    }

    fn start_team(&mut self, team: Arc<Team>, clock: Moment) {
        self.directory().insert(team.clone());
        let repo = self.repos.entry(team.config.place.git_folder.clone()).or_default().clone();
        self.teams.insert(team.config.id.clone(), supervise(TeamActor::new(self.services.clone(), repo, team, clock)));
    }

    /// Finishes transfers and closes: once at the start, for those that a crash interrupted, and then whenever a Team
    /// asks.
    fn finish_transfers_and_closes(&self, context: &mut Context<Self>) {
        let (root, woken) = (context.address(), self.services.wake_root.clone());
        let finishing = async move {
            loop {
                for failures in 1.. {
                    let write = |change| root.send(WriteRegistry { request: None, change });
                    match (
                        write(RegistryChange::SettleTransfer).await,
                        write(RegistryChange::CloseFinished).await,
                        write(RegistryChange::Tidy).await,
                    ) {
                        (Ok(Ok(_)), Ok(Ok(_)), Ok(Ok(_))) => break,
                        _ => back_off(failures).await,
                    }
                }
                woken.notified().await;
            }
        };
        context.spawn(finishing.into_actor(self));
    }

    /// A Team learns of its rivals with each input, so a tick is enough to give it its turn.
    fn tick_teams_in_line(&self, context: &mut Context<Self>) {
        let (root, moved_on) = (context.address(), self.services.landing_moved_on.clone());
        let directory = self.directory().clone();
        let ticking = async move {
            loop {
                moved_on.notified().await;
                let mut teams = root.send(FindTeams::All).await.ok().and_then(Result::ok).unwrap_or_default();
                teams.retain(|(id, _)| directory.get(id).is_some_and(|team| team.waves.in_line.is_some()));
                teams.iter().for_each(|(_, team)| team.do_send(Apply::tick()));
            }
        };
        context.spawn(ticking.into_actor(self));
    }

    /// A Team learns the state of the peers with each input, so a tick is enough to tell it of a change.
    fn tick_teams_when_peers_change(&self, context: &mut Context<Self>) {
        let (root, mut peers) = (context.address(), self.services.write_path.links.subscribe());
        let ticking = async move {
            while peers.changed().await.is_ok() {
                let teams = root.send(FindTeams::All).await.ok().and_then(Result::ok).unwrap_or_default();
                teams.iter().for_each(|(_, team)| team.do_send(Apply::tick()));
            }
        };
        context.spawn(ticking.into_actor(self));
    }
}

impl Actor for Root {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.finish_transfers_and_closes(context);
        self.tick_teams_when_peers_change(context);
        self.tick_teams_in_line(context);
    }
}

impl Supervised for Root {}
