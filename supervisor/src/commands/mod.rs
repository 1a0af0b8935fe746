//! The command line. Each command has a file with its arguments, which makes the request and prints the answer.
//!
//! Doc comments on clap's items are the help text and the descriptions of the MCP tools. The words for the core's
//! views come from `presentation`; a command keeps only its own confirmations, questions and hints.

mod account;
mod approval_prompt;
mod ask;
mod blueprint;
mod budget;
mod checklist;
mod close;
mod completions;
mod config;
mod context;
mod cron;
mod curator;
mod daemon;
mod demo;
mod doctor;
mod events;
mod follow;
mod go;
mod goal;
pub(crate) mod help;
mod inbox;
mod init;
mod intake;
mod internal;
mod lane;
mod map;
mod next;
mod notice;
mod ntfy;
mod older_daemon;
mod peer;
mod plan;
mod plan_edit;
mod planner;
mod pool;
mod pr;
mod recap;
mod report;
mod repository;
mod restore;
mod run;
mod send;
mod shell;
mod status;
mod store;
mod tab;
mod task;
mod task_fields;
mod team_flags;
mod turn;
mod web;
mod why;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use nightcrew_core::{api::DaemonRequest, state::Scope};

use self::context::{CommandContext, token};
use crate::{dashboard, error::Result, locations::Locations, mcp, output::Printer, wire::client::Client};

pub(crate) use internal::{Internal, run_if_signing_program};

/// Runs teams of coding agents unattended: plan, work in lanes, review, merge.
///
/// With no command it opens the dashboard, or prints the status where there is no terminal.
/// Durations read like 90s, 10m, 1h30m or 7d. A text or a file given as - is read from stdin.
/// The exit code is 0 for success, 1 for a refusal or a failure, and 2 for wrong usage.
#[derive(Parser)]
#[command(name = "nightcrew", version = crate::release::VERSION, max_term_width = 100)]
pub struct Cli {
    /// Print one JSON document, also for a refusal
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    /// The Team to address; not needed inside a tab, or where the workspace has one
    #[arg(long, global = true, value_name = "NAME", help_heading = "Global options")]
    team: Option<String>,
    /// Confirm what would otherwise be asked
    #[arg(long, global = true, help_heading = "Global options")]
    yes: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

// With `defer`, clap builds the arguments of only the command that is called.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Find this project's setup and test suite, prove them in a trial lane, and write nightcrew.toml
    Init(init::InitArgs),
    /// Make a Team for a goal, and follow it until its plan ends
    Run(Box<run::RunArgs>),
    /// Watch a whole run on a scratch repository, with scripted agents
    Demo {
        /// Watch it in the dashboard, until you leave that
        #[arg(long)]
        dashboard: bool,
        /// Run it from the web page, with a plan to approve and a question, until Ctrl-C
        #[arg(long, conflicts_with = "dashboard")]
        web: bool,
    },
    /// Show every Team with its tasks, tabs and notices
    Status,
    /// Say what everything waits for: a deadline, or whose move it is
    Why(why::WhyArgs),
    /// Tell what has landed, what failed, what waits for you, and what it cost
    Recap(recap::RecapArgs),
    /// Print the event log
    Events(events::EventsArgs),
    /// Show every message to the owner, oldest first
    Inbox,
    /// Send a message to a tab, or to the owner
    Send(send::SendArgs),
    /// Ask the owner a question (an agent); the answer comes as a message
    Ask(ask::AskArgs),
    /// Read, write, approve and pause the plan
    #[command(subcommand)]
    Plan(plan::PlanCommand),
    /// Write, dispatch, review and land tasks
    #[command(subcommand)]
    Task(Box<task::TaskCommand>),
    /// Hand in a Worker's result
    Report(report::ReportArgs),
    /// Read and keep a Worker's checklist
    #[command(subcommand)]
    Checklist(checklist::ChecklistCommand),
    /// Start and transfer Workers that have no task, and submit what they built
    #[command(subcommand)]
    Worker(worker::WorkerCommand),
    /// Start a Planner in a running Team
    #[command(subcommand)]
    Planner(planner::PlannerCommand),
    /// Ask for the owner's GO to publish or tag, and see those that were given
    #[command(subcommand)]
    Go(go::GoCommand),
    /// Keep an agent at work on a standing goal
    #[command(subcommand)]
    Goal(goal::GoalCommand),
    /// See and send the next step that a model suggests for an agent
    #[command(subcommand)]
    Next(next::NextCommand),
    /// Save plans that code runs, by hand or from a cron
    #[command(subcommand)]
    Blueprint(blueprint::BlueprintCommand),
    /// Have the product's contracts written, and show the map that they make
    #[command(subcommand)]
    Map(map::MapCommand),
    /// Read, watch, take over or close an agent's terminal
    #[command(subcommand)]
    Tab(tab::TabCommand),
    /// Run commands and dev servers in shells that have deadlines
    #[command(subcommand)]
    Shell(shell::ShellCommand),
    /// Send messages, run commands and start Blueprints on a schedule
    #[command(subcommand)]
    Cron(cron::CronCommand),
    /// Give each issue with a label a Team and a pull request
    #[command(subcommand)]
    Intake(intake::IntakeCommand),
    /// Answer the reviews of a Team's pull request
    #[command(subcommand)]
    Pr(pr::PrCommand),
    /// Run, read and configure the plan's oversight
    #[command(subcommand)]
    Curator(curator::CuratorCommand),
    /// Show what the Team has used, and change its budgets
    Budget(budget::BudgetArgs),
    /// Show the settings, and give a running Team new ones
    #[command(subcommand)]
    Config(config::ConfigCommand),
    /// List and answer what needs the owner
    #[command(subcommand)]
    Notice(notice::NoticeCommand),
    /// Get notices on your phone, and answer them with a tap
    #[command(subcommand)]
    Ntfy(ntfy::NtfyCommand),
    /// Serve a page for your browser or your phone
    #[command(subcommand)]
    Web(web::WebCommand),
    /// List and clean up the tasks' worktrees
    #[command(subcommand)]
    Lane(lane::LaneCommand),
    /// Use other machines for Workers, and serve theirs
    #[command(subcommand)]
    Peer(peer::PeerCommand),
    /// Give Workers pods of their own on Kubernetes
    #[command(subcommand)]
    Pool(Box<pool::PoolCommand>),
    /// Close a Team
    #[command(subcommand)]
    Team(close::CloseCommand),
    /// Close every Team of this repository, as one close
    #[command(subcommand)]
    Workspace(close::CloseCommand),
    /// Show Recently Closed, newest first
    Closed,
    /// Bring back what a close has ended
    Restore {
        /// From Recently Closed, or the name of a Team in it
        id: String,
    },
    /// Bring back the last close, until its deadline
    Undo {
        /// Refuse unless this is the last close
        id: Option<String>,
    },
    /// Start, stop and inspect the daemon
    #[command(subcommand)]
    Daemon(daemon::DaemonCommand),
    /// Check the store, and bring it back from its backups
    #[command(subcommand)]
    Store(store::StoreCommand),
    /// Check git, the shells, the store and each agent program, and say how to mend what is wrong
    Doctor {
        /// Also run the configured setup and check in a trial lane
        #[arg(long)]
        trial: bool,
        /// Also write a file with what a bug report needs, redacted
        #[arg(long)]
        report: bool,
    },
    /// Serve the commands as MCP tools, on stdin and stdout
    Mcp,
    /// Tell nightcrew of the turn in progress (a command provider's program)
    #[command(subcommand)]
    Turn(turn::TurnCommand),
    /// Print a completion script for a shell
    Completions(completions::CompletionsArgs),
}

impl Cli {
    pub fn run(self) -> ExitCode {
        let output = Printer { json: self.json };
        self.dispatch(output).unwrap_or_else(|refusal| {
            output.refuse(&refusal);
            ExitCode::FAILURE
        })
    }

    fn dispatch(self, output: Printer) -> Result<ExitCode> {
        let context = || -> Result<CommandContext> {
            let locations = Locations::find()?;
            let client = Client { home: locations.home.clone(), team: self.team.clone(), token: token(), folder: None };
            Ok(CommandContext { locations, client, output, confirmed: self.yes })
        };
        if !matches!(
            self.command,
            Some(Command::Daemon(_) | Command::Demo { .. } | Command::Completions(_) | Command::Mcp)
        ) && let Ok(context) = context()
        {
            older_daemon::offer_restart(&context)?;
        }
        let Some(command) = self.command else {
            let context = context()?;
            match context.can_ask() && dashboard::can_be_drawn() && context.client.require_owner().is_ok() {
                true => dashboard::run(&context.locations, &context.client)?,
                false => status::run(&context)?,
            }
            return Ok(ExitCode::SUCCESS);
        };
        match command {
            Command::Run(run) => return run.run(&context()?),
            Command::Demo { web: true, .. } => return demo::run_on_the_page(output),
            Command::Demo { dashboard, .. } => return demo::run(output, dashboard),
            Command::Recap(recap) => recap.run(&context()?)?,

            Command::Doctor { trial, report } => return doctor::run(&context()?, trial, report),
            Command::Init(init) => init.run(&context()?)?,
            Command::Config(config) => config.run(&context()?)?,
            Command::Mcp => mcp::serve(&context()?.client, Self::command())?,
            Command::Budget(bounds) => bounds.run(&context()?)?,
            Command::Turn(turn) => turn.run(&context()?)?,
            Command::Status => status::run(&context()?)?,
            Command::Why(why) => why.run(&context()?)?,
            Command::Events(events) => events.run(&context()?)?,
            Command::Inbox => inbox::run(&context()?)?,
            Command::Send(send) => send.run(&context()?)?,
            Command::Ask(ask) => ask.run(&context()?)?,
            Command::Planner(planner) => planner.run(&context()?)?,
            Command::Plan(plan) => plan.run(&context()?)?,
            Command::Task(task) => task.run(&context()?)?,
            Command::Report(report) => report.run(&context()?)?,
            Command::Checklist(checklist) => checklist.run(&context()?)?,
            Command::Worker(worker) => worker.run(&context()?)?,
            Command::Goal(goal) => goal.run(&context()?)?,
            Command::Next(next) => next.run(&context()?)?,
            Command::Peer(peer) => peer.run(&context()?)?,
            Command::Pool(pool) => pool.run(&context()?)?,
            Command::Go(go) => go.run(&context()?)?,
            Command::Blueprint(blueprint) => return blueprint.run(&context()?),
            Command::Map(map) => return map.run(&context()?),
            Command::Tab(tab) => tab.run(&context()?)?,
            Command::Shell(shell) => return shell.run(&context()?),
            Command::Intake(intake) => intake.run(&context()?)?,
            Command::Pr(pr) => pr.run(&context()?)?,
            Command::Cron(cron) => cron.run(&context()?)?,
            Command::Curator(curator) => curator.run(&context()?)?,
            Command::Notice(notice) => notice.run(&context()?)?,
            Command::Ntfy(ntfy) => ntfy.run(&context()?)?,
            Command::Web(web) => web.run(&context()?)?,
            Command::Lane(lane) => lane.run(&context()?)?,
            Command::Team(close) => close.run(&context()?, Scope::Team)?,
            Command::Workspace(close) => close.run(&context()?, Scope::Workspace)?,
            Command::Closed => restore::list(&context()?)?,
            Command::Restore { id } => restore::run(&context()?, DaemonRequest::Restore { id }.into())?,
            Command::Undo { id } => restore::run(&context()?, DaemonRequest::Undo { id }.into())?,
            Command::Daemon(daemon) => daemon.run(&context()?)?,
            Command::Store(store) => return store.run(&context()?),
            Command::Completions(completions) => completions.run(output, Self::command()),
        }
        Ok(ExitCode::SUCCESS)
    }
}
