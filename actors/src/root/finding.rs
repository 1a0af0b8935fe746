//! Finding the Team that a call is for.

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

pub enum Find {
    /// Closed ones too.
    All,
    /// By name or id. A closed one is found if no open one has that name.
    Named(String),
    At(Option<PathBuf>),
    /// In the workspace with this git folder.
    ForTheMap(PathBuf),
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
            Find::ForTheMap(git_folder) => {
                let all = self.shared.teams();
                let chosen = team_for_the_map(&all.iter().map(Arc::as_ref).collect::<Vec<_>>(), &git_folder)
                    .and_then(|team| self.shared.team(&team.charter.id));
                vec![chosen.ok_or_else(|| no_team("No Team works in this repository.", &all))?]
            }
        };
        Ok(teams.iter().map(|team| (team.charter.id.clone(), self.teams[&team.charter.id].clone())).collect())
    }
}

impl Root {
    fn named(&self, name: &str) -> Result<Arc<Team>, Refusal> {
        let teams = self.shared.teams();
        let named =
            teams.iter().filter(|team| team.charter.name.eq_ignore_ascii_case(name) || team.charter.id.0 == name);
        let parked = || {
            self.shared
                .parked()
                .into_iter()
                .find(|parked| parked.name.eq_ignore_ascii_case(name) || parked.id.0 == name)
        };
        named.max_by_key(|team| team.is_open()).cloned().ok_or_else(|| match parked() {
            Some(parked) => Code::TeamUnreadable
                .because(format!("Team {} is parked: {}", parked.name, parked.reason), "See `nightcrew status`."),
            None => no_team(&format!("There is no Team {name:.80}."), &teams),
        })
    }

    /// The one open Team of the checkout that holds `folder`, or the one there whose plan has not ended.
    fn at(&self, folder: Option<&Path>) -> Result<Arc<Team>, Refusal> {
        let all = self.shared.teams();
        let depth = |team: &Arc<Team>| {
            let roots = [&team.charter.place.repository, &team.charter.folder].into_iter();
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
    teams.iter().filter(|team| team.is_open()).map(|team| team.charter.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn no_team(reason: &str, teams: &[Arc<Team>]) -> Refusal {
    match open_names(teams).as_str() {
        "" => Code::UnknownTeam.because(reason, "Make one with `nightcrew run GOAL`."),
        names => Code::UnknownTeam.because(format!("{reason} Teams: {names}."), NAME_ONE),
    }
}
