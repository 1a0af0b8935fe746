//! The Root actor: it makes Teams, knows which there are, and finds the one that a call is for.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use actix::{Actor, ActorFutureExt, Addr, AtomicResponse, Context, Handler, Message, Supervised, WrapFuture};
use nightcrew_core::{
    api::{Code, NewTeam, Refusal, Reply},
    found,
    ids::TeamId,
    state::Team,
};
use nightcrew_schedules::Moment;

use crate::{
    repo::Repo,
    shared::Shared,
    supervision::keep,
    team::{TeamActor, batch},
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

    fn named(&self, name: &str) -> Result<Arc<Team>, Refusal> {
        let teams = self.shared.teams();
        let found = teams.iter().find(|team| team.charter.name.eq_ignore_ascii_case(name) || team.charter.id.0 == name);
        let parked = || {
            self.shared
                .parked()
                .into_iter()
                .find(|parked| parked.name.eq_ignore_ascii_case(name) || parked.id.0 == name)
        };
        found.cloned().ok_or_else(|| match parked() {
            Some(parked) => Code::TeamUnreadable
                .because(format!("Team {} is parked: {}", parked.name, parked.reason), "See `nightcrew status`."),
            None => no_team(&format!("There is no Team {name:.80}."), &teams),
        })
    }

    /// The one Team of the workspace that holds `folder`, or the one there whose plan has not ended.
    fn at(&self, folder: Option<&Path>) -> Result<Arc<Team>, Refusal> {
        let all = self.shared.teams();
        let depth = |team: &Arc<Team>| {
            let roots = [&team.charter.place.repository, &team.charter.folder];
            roots
                .into_iter()
                .filter(|root| folder.is_some_and(|folder| folder.starts_with(root)))
                .map(|root| root.components().count())
                .max()
        };
        let nearest = all.iter().filter_map(depth).max();
        let here: Vec<Arc<Team>> =
            all.iter().filter(|team| nearest.is_some() && depth(team) == nearest).cloned().collect();
        let unfinished: Vec<&Arc<Team>> = here.iter().filter(|team| !team.plan.state.has_ended()).collect();
        match (&here[..], &unfinished[..]) {
            ([], _) => Err(no_team("No Team works in this folder.", &all)),
            ([only], _) | (_, &[only]) => Ok(only.clone()),
            _ => Err(Code::AmbiguousTeam.because(
                format!("This workspace has several Teams: {}.", names(&here)),
                "Name one with --team, as in `nightcrew plan show --team NAME`.",
            )),
        }
    }
}

fn names(teams: &[Arc<Team>]) -> String {
    teams.iter().map(|team| team.charter.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn no_team(reason: &str, teams: &[Arc<Team>]) -> Refusal {
    match teams {
        [] => Code::UnknownTeam.because(reason, "Make one with `nightcrew run GOAL`."),
        _ => Code::UnknownTeam.because(
            format!("{reason} Teams: {}.", names(teams)),
            "Name one with --team, as in `nightcrew plan show --team NAME`.",
        ),
    }
}

impl Actor for Root {
    type Context = Context<Self>;
}

impl Supervised for Root {}

pub enum Find {
    All,
    /// By name or id.
    Named(String),
    At(Option<PathBuf>),
}

impl Message for Find {
    type Result = Result<Vec<(TeamId, Addr<TeamActor>)>, Refusal>;
}

impl Handler<Find> for Root {
    type Result = <Find as Message>::Result;

    fn handle(&mut self, find: Find, _: &mut Context<Self>) -> Self::Result {
        let teams = match find {
            Find::All => self.shared.teams(),
            Find::Named(name) => vec![self.named(&name)?],
            Find::At(folder) => vec![self.at(folder.as_deref())?],
        };
        Ok(teams.iter().map(|team| (team.charter.id.clone(), self.teams[&team.charter.id].clone())).collect())
    }
}

pub struct Found {
    pub request: String,
    pub new: Box<NewTeam>,
}

impl Message for Found {
    type Result = Reply;
}

impl Handler<Found> for Root {
    type Result = AtomicResponse<Self, Reply>;

    fn handle(&mut self, Found { request, new }: Found, _: &mut Context<Self>) -> Self::Result {
        let shared = self.shared.clone();
        let founding = async move {
            let asked = request.clone();
            if let Some(reply) = shared.store.read(move |database| database.receipt(&asked)).await? {
                return Ok((None, reply));
            }
            let id = TeamId(format!("{:.12}", uuid::Uuid::new_v4().simple().to_string()));
            let running = shared.teams().into_iter().map(|team| team.charter.name.clone());
            let taken: Vec<String> = running.chain(shared.parked().into_iter().map(|parked| parked.name)).collect();
            let mut decision =
                found(*new, id.clone(), shared.home.team(&id.0), &taken, shared.context_for(&id, Moment::default()))?;
            shared.store.commit(batch(&mut decision, None, Moment::default(), Some(request))).await?;
            Ok((Some(decision.team), decision.reply))
        };
        AtomicResponse::new(Box::pin(founding.into_actor(self).map(|founded: Result<_, Refusal>, root, _| {
            let (team, reply) = founded?;
            team.into_iter().for_each(|team| root.start_team(Arc::new(team), Moment::default()));
            reply
        })))
    }
}
