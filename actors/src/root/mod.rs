//! The Root actor: it knows which Teams there are, and is the one writer of the registry.

mod finding;
mod rulings;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use actix::{Actor, Addr, AsyncContext, Context, Supervised, WrapFuture};
use nightcrew_core::{ids::TeamId, input::Input, state::Team};
use nightcrew_schedules::Moment;

pub use self::{
    finding::Find,
    rulings::{Order, Rule},
};
use crate::{
    repo::Repo,
    shared::Shared,
    supervision::{keep, pause},
    team::{Apply, TeamActor},
};

pub struct Root {
    shared: Shared,
    teams: BTreeMap<TeamId, Addr<TeamActor>>,
    repos: BTreeMap<PathBuf, Repo>,
}

impl Root {
    pub fn start(shared: Shared, stored: Vec<(Team, Moment)>) -> Addr<Self> {
        let mut root = Self { shared, teams: BTreeMap::new(), repos: BTreeMap::new() };
        stored.into_iter().for_each(|(team, clock)| root.start_team(Arc::new(team), clock));
        keep(root)
    }

    fn start_team(&mut self, team: Arc<Team>, clock: Moment) {
        self.shared.enter(&team);
        let repo = self.repos.entry(team.charter.place.git_folder.clone()).or_insert_with(Repo::start).clone();
        self.teams.insert(team.charter.id.clone(), keep(TeamActor::new(self.shared.clone(), repo, team, clock)));
    }
}

impl Actor for Root {
    type Context = Context<Self>;

    /// A close that was interrupted is finished in the same way as any other.
    fn started(&mut self, context: &mut Context<Self>) {
        let (root, came_to_rest) = (context.address(), self.shared.came_to_rest.clone());
        let tidying = async move {
            loop {
                for failures in 1.. {
                    let rule = |order| root.send(Rule { request: None, order });
                    match (rule(Order::SettleTransfer).await, rule(Order::Tidy).await) {
                        (Ok(Ok(_)), Ok(Ok(_))) => break,
                        _ => pause(failures).await,
                    }
                }
                came_to_rest.notified().await;
            }
        };
        context.spawn(tidying.into_actor(self));
        let (root, mut links) = (context.address(), self.shared.links.reach.subscribe());
        let telling = async move {
            while links.changed().await.is_ok() {
                let teams = root.send(Find::All).await.ok().and_then(Result::ok).unwrap_or_default();
                teams.iter().for_each(|(_, team)| team.do_send(Apply { request: None, input: Input::Tick }));
            }
        };
        context.spawn(telling.into_actor(self));
    }
}

impl Supervised for Root {}
