//! `nightcrew map`: has the Cartographer write the product's contracts, and shows them.

use std::{env, path::PathBuf, process::ExitCode};

use clap::{Args, Subcommand};
use nightcrew_core::api::{
    Code, DaemonRequest, MapOrder, Overview, PlanRequest,
    view::{StatusView, TeamView},
};
use nightcrew_workers::map::Map;

use super::{context::CommandContext, repository::find_repository, run::RunArgs};
use crate::{
    error::{Result, io_failure},
    files::{self, config},
    presentation,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum MapCommand {
    /// Have the Cartographer write the product's contracts, in a Team of this workspace or a new one
    Create(MapJobArgs),
    /// Have the Cartographer bring the contracts up to date
    Refresh(MapJobArgs),
    /// Show the map of this checkout, or with --team of that Team's, and flag what no longer exists
    Show {
        /// Exit with 1 if anything is flagged
        #[arg(long)]
        check: bool,
    },
}

#[derive(Args)]
pub struct MapJobArgs {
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
    pub fn run(self, context: &CommandContext) -> Result<ExitCode> {
        let here = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
        match self {
            Self::Create(job) => job.order(context, here, false)?,
            Self::Refresh(job) => job.order(context, here, true)?,
            Self::Show { check } => {
                let map = read(context, here)?;
                context.output.show(&map, |map| presentation::map::describe(map, context.client.team.as_deref()));
                return Ok(if check && !map.flags().is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS });
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl MapJobArgs {
    fn order(self, context: &CommandContext, here: PathBuf, is_refresh: bool) -> Result<()> {
        let (client, environment) = (&context.client, context.locations.inherited_environment());
        let is_open_choice = client.team.is_none() && client.token.is_none();
        let git_folder =
            is_open_choice.then(|| find_repository(&here, &environment)).transpose()?.map(|found| found.git_folder);
        let Self { focus, description, provider, model } = self;
        let order = MapOrder {
            is_refresh,
            focus,
            description: description.map(files::text).transpose()?,
            provider,
            model,
            git_folder,
        };
        let team: TeamView = match client.call(PlanRequest::MapDraw(order.clone())) {
            Err(refusal) if refusal.code == Code::UnknownTeam && is_open_choice => client.call(DaemonRequest::Run(
                Box::new(RunArgs::for_map(order).new_team(&context.locations, &here, environment)?),
            ))?,
            answer => answer?,
        };
        context.output.show(&team, presentation::map::job_started);
        Ok(())
    }
}

fn read(context: &CommandContext, here: PathBuf) -> Result<Map> {
    let (client, environment) = (&context.client, context.locations.inherited_environment());
    let checkout = || find_repository(&here, &environment).map(|found| found.checkout);
    if client.team.is_none() && client.token.is_none() {
        let checkout = checkout()?;
        return Ok(Map::of(
            &checkout,
            &config::settings(&context.locations.config, &checkout, &environment)?.contracts,
        ));
    }
    let team = client.call::<StatusView>(Overview::Glance)?.teams.remove(0);
    Ok(Map::of(&if client.team.is_some() { team.canonical } else { checkout()? }, &team.contracts))
}
