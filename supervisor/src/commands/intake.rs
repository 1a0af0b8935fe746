//! `nightcrew intake`: standing orders that give each issue with a label a Team.

use std::{env, num::NonZeroUsize};

use clap::Subcommand;
use nightcrew_core::{
    api::{DaemonRequest, NewTeam, view::IntakeView},
    state::{Budget, Dollars, IntakeOrder, TokenCount},
};

use super::{
    context::CommandContext,
    repository::find_repository,
    run::{RunArgs, require_a_daemon_that_checks},
    team_flags::TeamFlags,
};
use crate::{
    error::{Result, io_failure},
    files,
    output::print_stderr,
    presentation,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum IntakeCommand {
    /// Give each open issue with this label a Team and a pull request, oldest first; run it again to change it
    Add {
        label: String,
        /// How many of its Teams may be at work at once
        #[arg(long, value_name = "N", default_value = "1")]
        max_teams: NonZeroUsize,
        /// Start no Team once its Teams have used this many tokens in 24 hours
        #[arg(long, value_name = "AMOUNT")]
        daily_tokens: Option<TokenCount>,
        /// The same in US dollars
        #[arg(long, value_name = "USD")]
        daily_cost: Option<Dollars>,
        #[command(flatten)]
        team_flags: Box<TeamFlags>,
        /// An intake always does what these two flags of `run` ask for
        #[arg(long = "pr", alias = "detach", hide = true, action = clap::ArgAction::Count)]
        implied: u8,
    },
    /// Show each intake with its issues
    List,
    /// Take no further issue with this label; its Teams go on
    Remove { label: String },
}

impl IntakeCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let folder = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
        let environment = context.locations.inherited_environment();
        match self {
            Self::List => context.show(DaemonRequest::IntakeList, |all: &Vec<IntakeView>| match all.is_empty() {
                true => "There is no intake. Add one with `nightcrew intake add LABEL`.".into(),
                false => all.iter().map(presentation::forge::intake).collect(),
            }),
            Self::Remove { label } => {
                let git_folder = find_repository(&folder, &environment).ok().map(|found| found.git_folder);
                context.show(DaemonRequest::IntakeRemove { label, git_folder }, |intake: &IntakeView| {
                    format!("The intake {} is removed. Its Teams go on.", intake.label)
                })
            }
            Self::Add { label, max_teams, daily_tokens, daily_cost, team_flags, implied: _ } => {
                let new = RunArgs::for_an_intake(*team_flags).new_team(&context.locations, &folder, environment)?;
                require_a_daemon_that_checks(context, &new)?;
                let NewTeam { seat, planner, plan, pull_request, place, settings, sources, environment, .. } = new;
                files::sandbox::print_warnings(&settings.sandbox, sources.as_ref(), &environment);
                let order = IntakeOrder {
                    label: label.trim().to_owned(),
                    max_teams: max_teams.get(),
                    daily: Budget { tokens: daily_tokens, cost: daily_cost, time: None },
                    may_lack_a_sandbox: files::sandbox::is_switched_off_in(&context.locations.config)?,
                    plan: plan.map(|plan| serde_json::json!(plan)),
                    base: pull_request.and_then(|order| order.base),
                    seat,
                    planner,
                    place,
                    settings,
                    sources,
                    environment,
                };
                let intake: IntakeView = context.client.call(DaemonRequest::IntakeAdd(Box::new(order)))?;
                intake.warning.iter().for_each(|warning| print_stderr(&format!("warning: {warning}")));
                presentation::forge::withheld_warning(&intake.withheld)
                    .iter()
                    .for_each(|warning| print_stderr(warning));
                context.output.show(&intake, presentation::forge::intake);
                Ok(())
            }
        }
    }
}
