//! Finds the Team that a call is for, by its name or by the folder that the call came from.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use actix::{Addr, Context, Handler, Message};
use nightcrew_core::{
    api::{Code, Refusal},
    ids::TeamId,
    require_open,
    state::Team,
    team_for_the_map,
};

use super::Root;
use crate::team::TeamActor;

const NAME_ONE: &str = "Name one with --team, as in `nightcrew plan show --team NAME`.";

pub enum FindTeams {
    /// Every Team, open or closed.
    All,
    /// By name or id. A closed Team is found only if no open one has that name.
    Named(String),
    /// By the folder that the call came from.
    At(Option<PathBuf>),
    /// The Team that is to draw the map of the repository with this git folder.
    ForTheMap(PathBuf),
}

impl Message for FindTeams {
    type Result = Result<Vec<(TeamId, Addr<TeamActor>)>, Refusal>;
}

impl Handler<FindTeams> for Root {
    type Result = <FindTeams as Message>::Result;

    fn handle(&mut self, find: FindTeams, _: &mut Context<Self>) -> Self::Result {
        let teams = match find {
            FindTeams::All => self.directory().all(),
            FindTeams::Named(name) => vec![self.named(&name)?],
            FindTeams::At(folder) => vec![self.at(folder.as_deref())?],
            FindTeams::ForTheMap(git_folder) => {
                let all = self.directory().all();
                let chosen = team_for_the_map(&all.iter().map(Arc::as_ref).collect::<Vec<_>>(), &git_folder)
                    .and_then(|team| self.directory().get(&team.config.id));
                vec![chosen.ok_or_else(|| no_team("No Team works in this repository.", &all))?]
            }
        };
        Ok(teams.iter().map(|team| (team.config.id.clone(), self.teams[&team.config.id].clone())).collect())
    }
}

impl Root {
    fn named(&self, name: &str) -> Result<Arc<Team>, Refusal> {
        let teams = self.directory().all();
        let named = teams.iter().filter(|team| team.config.name.eq_ignore_ascii_case(name) || team.config.id.0 == name);
        let parked = || {
            self.services
                .parked
                .list()
                .into_iter()
                .find(|parked| parked.name.eq_ignore_ascii_case(name) || parked.id.0 == name)
        };
        named.max_by_key(|team| team.is_open()).cloned().ok_or_else(|| match parked() {
            Some(parked) => Code::TeamUnreadable
                .because(format!("Team {} is parked: {}", parked.name, parked.reason), "See `nightcrew status`."),
            None => no_team(&format!("There is no Team {name:.80}."), &teams),
        })
    }

    /// The open Team of the innermost checkout that contains `folder`. Among several, the only one whose plan has not
    /// ended.
    fn at(&self, folder: Option<&Path>) -> Result<Arc<Team>, Refusal> {
        let all = self.directory().all();
        let depth = |team: &Arc<Team>| {
            let roots = [&team.config.place.repository, &team.config.folder].into_iter();
            roots
                .filter(|root| folder.is_some_and(|folder| folder.starts_with(root)))
                .map(|root| root.components().count())
                .max()
        };
        let nearest = all.iter().filter_map(depth).max();
        let (here, closed): (Vec<Arc<Team>>, _) = all
            .iter()
            .filter(|team| nearest.is_some() && depth(team) == nearest)
            .cloned()
            .partition(|team| team.is_open());
        let unfinished: Vec<&Arc<Team>> = here.iter().filter(|team| !team.plan.state.has_ended()).collect();
        match (&here[..], &unfinished[..]) {
            ([], _) => {
                closed.last().map_or(Ok(()), |team| require_open(team))?;
                Err(no_team("No Team works in this folder.", &all))
            }
            ([only], _) | (_, &[only]) => Ok(only.clone()),
            _ => Err(Code::AmbiguousTeam
                .because(format!("This workspace has several Teams: {}.", open_names(&here)), NAME_ONE)),
        }
    }
}

fn open_names(teams: &[Arc<Team>]) -> String {
    teams.iter().filter(|team| team.is_open()).map(|team| team.config.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn no_team(reason: &str, teams: &[Arc<Team>]) -> Refusal {
    match open_names(teams).as_str() {
        "" => Code::UnknownTeam.because(reason, "Make one with `nightcrew run GOAL`."),
        names => Code::UnknownTeam.because(format!("{reason} Teams: {names}."), NAME_ONE),
    }
}
