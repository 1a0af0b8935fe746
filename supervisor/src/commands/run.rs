//! `nightcrew run`: makes a Team and follows it.
//!
//! All that can be checked before an agent starts is checked here, with one message for each cause.

use std::{env, path::Path, process::ExitCode};

use clap::Args;
use nightcrew_core::{
    api::{
        Code, DaemonRequest, MapOrder, NewTeam, PullRequestOrder,
        view::{DaemonView, TabState, TabView, TeamView},
    },
    state::{Canonical, Environment, Flags, LoadedConfig, PULL_REQUEST_BRANCHES, Role, Seat, TeamConfig},
};
use nightcrew_workers::git::UnusableRepository;
use nightcrew_workers::home::Home;

use super::{
    budget::BudgetArgs,
    context::CommandContext,
    doctor,
    follow::{self, FinishedRun, RunFollower},
    init,
    repository::{git_refusal, place, with_git},
    team_flags::{OrchestratorArg, TeamFlags},
};
use crate::{
    error::{Result, io_failure},
    files::{self, config, providers},
    locations::Locations,
    output::print_stderr,
    web,
};

#[derive(Args, Default)]
#[command(
    after_help = "The exit code is 0 only if every task is done and landed, and with --pr the pull request is open. Ctrl-C detaches, and the Team goes on."
)]
pub struct RunArgs {
    /// What you want done
    #[arg(required_unless_present_any = ["plan", "orchestrator", "issue"])]
    pub goal: Option<String>,
    /// The Team's name; by default it is made from the goal
    #[arg(long, value_name = "TEAM")]
    name: Option<String>,
    /// Make a pair: a lead plans and verifies, and a challenger works in this checkout with full access
    #[arg(long, conflicts_with_all = ["orchestrator", "planner", "max_workers", "pr", "issue"])]
    pair: bool,
    /// Work on a branch of the Team's own, open a pull request, and see it through
    #[arg(long)]
    pr: bool,
    /// Take this issue and its discussion as the goal; this implies --pr
    #[arg(long, value_name = "N", value_parser = issue_number)]
    issue: Option<u64>,
    #[command(flatten)]
    team_flags: TeamFlags,
    /// Return as soon as the Team is made
    #[arg(long)]
    detach: bool,
    #[arg(skip)]
    map: Option<MapOrder>,
}

fn issue_number(text: &str) -> std::result::Result<u64, &'static str> {
    text.trim().trim_start_matches('#').parse().map_err(|_| "write the issue's number, such as 12")
}

impl RunArgs {
    pub fn for_goal(goal: &str) -> Self {
        Self { goal: Some(goal.to_owned()), ..Self::default() }
    }

    /// A Team that only draws the map. The Orchestrator gets the Cartographer's provider, since no other may be
    /// installed.
    pub fn for_map(order: MapOrder) -> Self {
        Self {
            team_flags: TeamFlags { provider: order.provider.clone(), ..TeamFlags::default() },
            map: Some(order),
            ..Self::default()
        }
    }

    pub fn with_flags(self, team_flags: TeamFlags) -> Self {
        Self { team_flags, ..self }
    }

    pub fn for_an_intake(team_flags: TeamFlags) -> Self {
        Self { team_flags, pr: true, ..Self::default() }
    }

    pub fn run(mut self, context: &CommandContext) -> Result<ExitCode> {
        self.name = self.name.or(context.client.team.clone());
        let folder = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
        let mut detach = self.detach;
        let mut new = self.new_team(&context.locations, &folder, context.locations.inherited_environment())?;
        if new.seat != Seat::Lead && init::offer_before_run(context, &new)? {
            let flags = new.sources.take().unwrap_or_default().flags;
            let config = config::read(&context.locations.config, &new.place.repository, &new.environment, flags)?;
            (new.settings.setup, new.settings.check, new.sources) =
                (config.settings.setup, config.settings.check, Some(config.sources));
            (new.settings.path, new.settings.sandbox, new.settings.strict) =
                (config.settings.path, config.settings.sandbox, config.settings.strict);
        }
        require_a_daemon_that_checks(context, &new)?;
        files::sandbox::print_warnings(&new.settings.sandbox, new.sources.as_ref(), &new.environment);
        let make = |full_access| {
            context.client.call::<TeamView>(DaemonRequest::Run(Box::new(NewTeam { full_access, ..new.clone() })))
        };
        let team = match make(context.confirmed) {
            Err(refusal)
                if refusal.code == Code::NeedsConfirmation
                    && context.ask_to_confirm(&format!("{}\n", refusal.message)) =>
            {
                make(true)?
            }
            made => made?,
        };
        let used = needed_providers(&new);
        let remarks =
            actix::System::new().block_on(doctor::agents::newer_than_tested(&new.settings, &used, &new.environment));
        remarks.iter().for_each(|remark| print_stderr(remark));
        let name = team.name.clone();
        let mut opening = format!(
            "Team {name} is at work, and lands on {}. See it with `nightcrew status --team {name}`.",
            team.destination
        );
        if let Some(own) = &team.pull_request {
            opening = format!(
                "Team {name} is at work on {}, for a pull request into {} of {}. See it with `nightcrew status --team {name}`.",
                own.branch, own.base, own.repository
            );
            crate::presentation::forge::withheld_warning(&own.withheld)
                .iter()
                .for_each(|warning| print_stderr(warning));
        }
        if team.orchestrator == Seat::Owner {
            opening = format!(
                "Team {name} lands on {}, and you are its Orchestrator. Begin with `nightcrew plan show --team {name}` and \
                 `nightcrew plan approve --team {name}`; reports come to `nightcrew inbox`.",
                team.destination
            );
        }
        if team.orchestrator == Seat::Lead {
            opening = format!(
                "The pair {name} is at work in {}. See it with `nightcrew status --team {name}`.",
                team.canonical.display()
            );
        }
        if new.settings.confirm_plan && team.orchestrator != Seat::Owner {
            opening += " No Worker starts until you have approved the plan, in `nightcrew notice list`.";
        }
        if team.orchestrator == Seat::Rules && team.plan.goal.is_empty() && team.plan.tasks.is_empty() {
            opening = format!(
                "Team {name} lands on {}, and has no plan. Give it work with `nightcrew blueprint add NAME FILE --team {name}`.",
                team.destination
            );
            detach = true;
        }
        if let Some(subfolder) = &team.subfolder {
            let remark = format!(
                "Agents are told that you are in {subfolder}. Tests, setup and check run at the top of the repository, so a command for that folder begins with: cd {subfolder} &&"
            );
            if context.output.json { print_stderr(&remark) } else { opening += &format!("\n{remark}") }
        }
        if detach {
            context.output.show(&team, |_| opening);
            return Ok(ExitCode::SUCCESS);
        }
        follow::on_interrupt(move || {
            print_stderr(&format!("\nDetached, which leaves the Team as it is: `nightcrew status --team {name}`"))
        })?;
        let follower = RunFollower::new(&context.client, &team, context.output).asking_on(context);
        follower.say(&opening);
        // Wait for the lead's turn too, since it may write its next plan in the turn that ends this one.
        let is_leading = |tab: &TabView| tab.role == Role::Lead && tab.state == TabState::Working;
        let is_delivering = |team: &TeamView| team.pull_request.as_ref().is_some_and(|own| own.is_on_its_way);
        let finished = follower
            .until(|team| team.plan.state.has_ended() && !team.tabs.iter().any(is_leading) && !is_delivering(team))?;
        context.output.show(&finished, FinishedRun::summary);
        Ok(finished.exit_code())
    }

    pub fn new_team(self, locations: &Locations, folder: &Path, environment: Environment) -> Result<NewTeam> {
        let given = self.team_flags;
        let pull_request = (self.pr || self.issue.is_some()).then(|| PullRequestOrder {
            base: given.into.clone(),
            issue: self.issue,
            found: None,
        });
        let (place, tip) = with_git(folder, &environment, async |git| {
            // The daemon gives such a Team its branch, so this one only has to be a valid name.
            let into = given.into.or(pull_request.as_ref().map(|_| format!("{PULL_REQUEST_BRANCHES}new")));
            let place = place(git, folder, into).await?;
            let tip = git
                .find_tip(&place.destination)
                .await
                .map_err(|error| git_refusal(UnusableRepository::Git(error), folder))?;
            let start = if let Canonical::Own { from } = &place.canonical { Some(from.clone()) } else { None };
            Ok((place, tip.or(start)))
        })?;
        let flags = Flags {
            provider: given.provider,
            worker_provider: given.worker_provider,
            model: given.model,
            worker_model: given.worker_model,
            max_workers: given.max_workers,
            budget: given.budget.changes(),
            confirm_plan: given.confirm_plan,
        };
        let LoadedConfig { settings, sources } =
            config::read(&locations.config, &place.repository, &environment, flags)?;
        let plan = given.plan.as_deref().map(files::plan::read_with_tasks).transpose()?;
        let seat = match given.orchestrator {
            _ if self.pair => Seat::Lead,
            Some(OrchestratorArg::Owner) => Seat::Owner,
            Some(OrchestratorArg::Rules) => Seat::Rules,
            Some(OrchestratorArg::Agent) | None => Seat::Agent,
        };
        let goal = self.goal.map(files::text).transpose()?;
        let mut new = NewTeam {
            name: self.name,
            goal,
            plan,
            seat,
            planner: given.planner,
            full_access: false,
            map: self.map,
            pull_request,
            place,
            tip,
            settings,
            sources: Some(sources),
            environment,
        };
        let needed = needed_providers(&new);
        providers::find_programs(&mut new.settings, &needed, &new.place.repository, &new.environment)?;
        files::sandbox::require_enforceable(&new.settings.sandbox, &new.place.git_folder, &new.environment)?;
        Ok(new)
    }
}

/// The providers whose programs the Team is sure to start on this machine.
fn needed_providers(new: &NewTeam) -> Vec<String> {
    let (settings, seat) = (&new.settings, new.seat);
    let mut needed = match &new.plan {
        _ if seat == Seat::Lead => {
            [Role::Lead, Role::Challenger].map(|role| settings.provider_for(role, None).0).into()
        }
        Some(plan) => plan
            .specs()
            .iter()
            .filter(|task| {
                task.peer
                    .as_ref()
                    .or(settings.worker_peer.as_ref())
                    .is_none_or(|peer| peer == nightcrew_core::state::HERE)
            })
            .map(|task| settings.provider_for(Role::Worker, Some(task)).0)
            .collect(),
        None if new.map.is_some() => vec![settings.provider_for(Role::Cartographer, None).0],
        // A Team that only runs Blueprints may never start an agent.
        None if seat == Seat::Rules && !new.planner => Vec::new(),
        None => vec![settings.provider_for(Role::Worker, None).0],
    };
    let managers = [(seat == Seat::Agent, Role::Orchestrator), (new.planner, Role::Planner)];
    needed.extend(
        managers.into_iter().filter(|(wanted, _)| *wanted).map(|(_, role)| settings.provider_for(role, None).0),
    );
    needed
        .extend(settings.roles[&Role::Curator].provider.clone().filter(|_| matches!(seat, Seat::Agent | Seat::Owner)));
    needed.extend(
        settings.suggestions.iter().map(|choice| choice.provider.as_ref().unwrap_or(&settings.provider).to_lowercase()),
    );
    needed.extend(settings.all_fallbacks().chain(settings.reviewers_provider()));
    needed
}

/// A daemon of version 0.1.0 would accept the Team and silently ignore these settings.
pub(super) fn require_a_daemon_that_checks(
    context: &CommandContext,
    NewTeam { settings, pull_request, .. }: &NewTeam,
) -> Result<()> {
    let daemon = context.client.call_if_running::<DaemonView>(DaemonRequest::DaemonStatus)?;
    let has_a_sandbox = daemon.as_ref().is_none_or(|daemon| daemon.sandbox.is_some());
    let lacks_forges = daemon.as_ref().is_some_and(|daemon| !daemon.knows_forges);
    let newer = [
        ("--pr", pull_request.is_some()),
        ("sandbox", settings.sandbox.enabled),
        ("check", settings.check.is_some()),
        ("confirm_plan", settings.confirm_plan),
        ("strict", settings.strict),
        ("second_review", settings.second_review || settings.roles.contains_key(&Role::Reviewer)),
        ("merge", settings.merge != Default::default()),
    ];
    match newer.into_iter().find(|(_, is_set)| *is_set).filter(|(name, _)| {
        (*name == "sandbox" && !has_a_sandbox)
            || (*name == "--pr" && lacks_forges)
            || daemon.is_some_and(|daemon| daemon.version == "0.1.0")
    }) {
        Some((name, _)) => Err(Code::VersionMismatch.because(
            format!("The daemon that runs is of an earlier version, which knows no `{name}`."),
            "`nightcrew daemon restart` replaces it, while the agents go on working.",
        )),
        None => Ok(()),
    }
}

/// What `run` would ask for, in the checkout and with the environment of an `earlier` Team.
pub(super) fn team_for_the_page(order: web::TeamOrder, earlier: &TeamConfig, home: &Home) -> Result<NewTeam> {
    let locations = Locations { home: home.clone(), config: config::files_of(earlier)[0].clone() };
    let team_flags =
        TeamFlags { confirm_plan: order.confirm_plan, budget: BudgetArgs::of(&order.budget), ..TeamFlags::default() };
    let arguments = RunArgs { team_flags, ..RunArgs::default() };
    let new = arguments.new_team(&locations, &earlier.place.repository, earlier.environment.clone())?;
    // Set here, since `run` would read a goal of `-` from its input.
    Ok(NewTeam { goal: Some(order.goal), ..new })
}
