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

use clap::{Args, CommandFactory, Parser, Subcommand};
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
    Plan(Group<plan::PlanCommand>),
    /// Write, dispatch, review and land tasks
    Task(Group<Box<task::TaskCommand>>),
    /// Hand in a Worker's result
    Report(report::ReportArgs),
    /// Read and keep a Worker's checklist
    Checklist(Group<checklist::ChecklistCommand>),
    /// Start and transfer Workers that have no task, and submit what they built
    Worker(Group<worker::WorkerCommand>),
    /// Start a Planner in a running Team
    Planner(Group<planner::PlannerCommand>),
    /// Ask for the owner's GO to publish or tag, and see those that were given
    Go(Group<go::GoCommand>),
    /// Keep an agent at work on a standing goal
    Goal(Group<goal::GoalCommand>),
    /// See and send the next step that a model suggests for an agent
    Next(Group<next::NextCommand>),
    /// Save plans that code runs, by hand or from a cron
    Blueprint(Group<blueprint::BlueprintCommand>),
    /// Have the product's contracts written, and show the map that they make
    Map(Group<map::MapCommand>),
    /// Read, watch, take over or close an agent's terminal
    Tab(Group<tab::TabCommand>),
    /// Run commands and dev servers in shells that have deadlines
    Shell(Group<shell::ShellCommand>),
    /// Send messages, run commands and start Blueprints on a schedule
    Cron(Group<cron::CronCommand>),
    /// Give each issue with a label a Team and a pull request
    Intake(Group<intake::IntakeCommand>),
    /// Answer the reviews of a Team's pull request
    Pr(Group<pr::PrCommand>),
    /// Run, read and configure the plan's oversight
    Curator(Group<curator::CuratorCommand>),
    /// Show what the Team has used, and change its budgets
    Budget(budget::BudgetArgs),
    /// Show the settings, and give a running Team new ones
    Config(Group<config::ConfigCommand>),
    /// List and answer what needs the owner
    Notice(Group<notice::NoticeCommand>),
    /// Get notices on your phone, and answer them with a tap
    Ntfy(Group<ntfy::NtfyCommand>),
    /// Serve a page for your browser or your phone
    Web(Group<web::WebCommand>),
    /// List and clean up the tasks' worktrees
    Lane(Group<lane::LaneCommand>),
    /// Use other machines for Workers, and serve theirs
    Peer(Group<peer::PeerCommand>),
    /// Give Workers pods of their own on Kubernetes
    Pool(Group<Box<pool::PoolCommand>>),
    /// Close a Team
    Team(Group<close::CloseCommand>),
    /// Close every Team of this repository, as one close
    Workspace(Group<close::CloseCommand>),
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
    Daemon(Group<daemon::DaemonCommand>),
    /// Check the store, and bring it back from its backups
    Store(Group<store::StoreCommand>),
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
    Turn(Group<turn::TurnCommand>),
    /// Print a completion script for a shell
    Completions(completions::CompletionsArgs),
}

// A command that only has subcommands. `defer` reaches those only if they are arguments like these.
#[derive(Args)]
struct Group<C: Subcommand> {
    #[command(subcommand)]
    command: C,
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
            Command::Config(group) => group.command.run(&context()?)?,
            Command::Mcp => mcp::serve(&context()?.client, Self::command())?,
            Command::Budget(bounds) => bounds.run(&context()?)?,
            Command::Turn(group) => group.command.run(&context()?)?,
            Command::Status => status::run(&context()?)?,
            Command::Why(why) => why.run(&context()?)?,
            Command::Events(events) => events.run(&context()?)?,
            Command::Inbox => inbox::run(&context()?)?,
            Command::Send(send) => send.run(&context()?)?,
            Command::Ask(ask) => ask.run(&context()?)?,
            Command::Planner(group) => group.command.run(&context()?)?,
            Command::Plan(group) => group.command.run(&context()?)?,
            Command::Task(group) => group.command.run(&context()?)?,
            Command::Report(report) => report.run(&context()?)?,
            Command::Checklist(group) => group.command.run(&context()?)?,
            Command::Worker(group) => group.command.run(&context()?)?,
            Command::Goal(group) => group.command.run(&context()?)?,
            Command::Next(group) => group.command.run(&context()?)?,
            Command::Peer(group) => group.command.run(&context()?)?,
            Command::Pool(group) => group.command.run(&context()?)?,
            Command::Go(group) => group.command.run(&context()?)?,
            Command::Blueprint(group) => return group.command.run(&context()?),
            Command::Map(group) => return group.command.run(&context()?),
            Command::Tab(group) => group.command.run(&context()?)?,
            Command::Shell(group) => return group.command.run(&context()?),
            Command::Intake(group) => group.command.run(&context()?)?,
            Command::Pr(group) => group.command.run(&context()?)?,
            Command::Cron(group) => group.command.run(&context()?)?,
            Command::Curator(group) => group.command.run(&context()?)?,
            Command::Notice(group) => group.command.run(&context()?)?,
            Command::Ntfy(group) => group.command.run(&context()?)?,
            Command::Web(group) => group.command.run(&context()?)?,
            Command::Lane(group) => group.command.run(&context()?)?,
            Command::Team(group) => group.command.run(&context()?, Scope::Team)?,
            Command::Workspace(group) => group.command.run(&context()?, Scope::Workspace)?,
            Command::Closed => restore::list(&context()?)?,
            Command::Restore { id } => restore::run(&context()?, DaemonRequest::Restore { id }.into())?,
            Command::Undo { id } => restore::run(&context()?, DaemonRequest::Undo { id }.into())?,
            Command::Daemon(group) => group.command.run(&context()?)?,
            Command::Store(group) => return group.command.run(&context()?),
            Command::Completions(completions) => completions.run(output, Self::command()),
        }
        Ok(ExitCode::SUCCESS)
    }
}
