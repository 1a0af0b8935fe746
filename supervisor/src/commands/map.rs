//! `nightcrew map`.

use std::{env, path::PathBuf, process::ExitCode};

use clap::{Args, Subcommand};
use nightcrew_core::{
    api::{
        Code, MapOrder, Request,
        view::{StatusView, TeamView},
    },
    state::Seat,
};
use nightcrew_workers::map::{Contract, EntryPoint, Map};

use super::{Session, run::Run};
use crate::{
    Result,
    files::{self, config},
    output::{counted, indented, io_failure},
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum MapCommand {
    /// Have the Cartographer write the product's contracts, in a Team of this workspace or a new one
    Create(Job),
    /// Have the Cartographer bring the contracts up to date
    Refresh(Job),
    /// Show the map of this checkout, or with --team of that Team's, and flag what no longer exists
    Show {
        /// Exit with 1 if anything is flagged
        #[arg(long)]
        check: bool,
    },
}

#[derive(Args)]
pub struct Job {
    /// Paths to keep to, from the top of the repository
    #[arg(value_name = "PATH")]
    focus: Vec<String>,
    /// What the product is, or what matters to you in its map
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
}

impl MapCommand {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let here = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
        match self {
            Self::Create(job) => job.order(session, here, false)?,
            Self::Refresh(job) => job.order(session, here, true)?,
            Self::Show { check } => {
                let map = read(session, here)?;
                session.output.show(&map, |map| words(map, session.client.team.as_deref()));
                return Ok(if check && !map.flags().is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS });
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Job {
    fn order(self, session: &Session, here: PathBuf, is_refresh: bool) -> Result<()> {
        let (client, environment) = (&session.client, session.places.inherited_environment());
        let is_open_choice = client.team.is_none() && client.token.is_none();
        let git_folder = is_open_choice
            .then(|| super::run::look_around(&here, &environment))
            .transpose()?
            .map(|found| found.git_folder);
        let Self { focus, description, provider, model } = self;
        let order = MapOrder {
            is_refresh,
            focus,
            description: description.map(files::text).transpose()?,
            provider,
            model,
            git_folder,
        };
        let team: TeamView = match client.call(Request::MapDraw(order.clone())) {
            Err(refusal) if refusal.code == Code::UnknownTeam && is_open_choice => client
                .call(Request::Run(Box::new(Run::for_map(order).new_team(&session.places, &here, environment)?)))?,
            answer => answer?,
        };
        session.output.show(&team, ordered);
        Ok(())
    }
}

pub fn ordered(team: &TeamView) -> String {
    let job = team
        .side_tasks
        .iter()
        .rfind(|task| task.id.0.starts_with("map."))
        .map(|task| task.id.0.as_str())
        .unwrap_or_default();
    let judge = match team.orchestrator {
        Seat::Agent | Seat::Lead => "its Orchestrator has reviewed it",
        Seat::Owner => "you have accepted and landed it",
        Seat::Rules => "its checks are green",
    };
    format!(
        "The Cartographer of Team {} has the job, as task {job}. `nightcrew map show` has the result once {judge}.",
        team.name
    )
}

fn read(session: &Session, here: PathBuf) -> Result<Map> {
    let (client, environment) = (&session.client, session.places.inherited_environment());
    let checkout = || super::run::look_around(&here, &environment).map(|found| found.checkout);
    if client.team.is_none() && client.token.is_none() {
        let checkout = checkout()?;
        return Ok(Map::of(&checkout, &config::settings(&session.places.config, &checkout, &environment)?.contracts));
    }
    let team = client.call::<StatusView>(Request::Glance)?.teams.remove(0);
    Ok(Map::of(&if client.team.is_some() { team.canonical } else { checkout()? }, &team.contracts))
}

fn words(map: &Map, team: Option<&str>) -> String {
    let flags = map.flags();
    if map.contracts.is_empty() && flags.is_empty() {
        let order =
            team.map_or("`nightcrew map create`".into(), |team| format!("`nightcrew map create --team {team}`"));
        return format!("{} has no contract yet. Have them written with {order}.", map.folder);
    }
    let mut text: String = map
        .contracts
        .iter()
        .map(|each| format!("{} ({})\n{}\n", each.title, each.file, indented(&contract(each), 2)))
        .collect();
    text += &format!("{} in {}", counted(map.contracts.len(), "contract"), map.folder);
    match flags.is_empty() {
        true => text + ". Every entry point exists.",
        false => {
            text + &format!(
                ", with {} for `nightcrew map refresh`:\n{}",
                counted(flags.len(), "flag"),
                indented(&flags.join("\n"), 2)
            )
        }
    }
}

pub fn contract(contract: &Contract) -> String {
    let entry = |entry: &EntryPoint| match &entry.missing {
        Some(why) => format!("! {}  MISSING: {why}\n", entry.written()),
        None => format!("{}\n", format!("> {}  {}", entry.written(), entry.note).trim_end()),
    };
    let links = [("Uses", &contract.uses), ("Used by", &contract.used_by)];
    let lines = (!contract.summary.is_empty()).then(|| format!("{}\n", contract.summary)).into_iter();
    lines
        .chain(contract.capabilities.iter().map(|text| format!("- {text}\n")))
        .chain(contract.entry_points.iter().map(entry))
        .chain(
            links
                .iter()
                .filter(|(_, titles)| !titles.is_empty())
                .map(|(name, titles)| format!("{name}: {}\n", titles.join(", "))),
        )
        .collect()
}
