//! The flags that describe a Team, which `run` and `intake add` share.

use std::{num::NonZeroUsize, path::PathBuf};

use clap::{Args, ValueEnum};

#[derive(Args, Default)]
pub struct TeamFlags {
    /// Start from this plan file, as a draft that the Orchestrator approves
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// The provider of the managers, and of the Workers unless they have their own
    #[arg(long, value_name = "P")]
    pub provider: Option<String>,
    /// The provider of the Workers
    #[arg(long, value_name = "P")]
    pub worker_provider: Option<String>,
    /// The model of every agent that uses --provider
    #[arg(long, value_name = "M")]
    pub model: Option<String>,
    /// The model of the Workers, or of a pair's challenger
    #[arg(long, value_name = "M")]
    pub worker_model: Option<String>,
    /// Who approves, dispatches, reviews and lands
    #[arg(long, value_name = "WHO", ignore_case = true)]
    pub orchestrator: Option<OrchestratorArg>,
    /// Have a Planner draft the plan
    #[arg(long)]
    pub planner: bool,
    /// Start no Worker until you have approved the plan
    #[arg(long)]
    pub confirm_plan: bool,
    /// Land on this branch, in a checkout of the Team's own; a new branch starts at HEAD. For a pull request, this is its base
    #[arg(long, value_name = "BRANCH")]
    pub into: Option<String>,
    /// How many tasks may be in progress at once
    #[arg(long, value_name = "N")]
    pub max_workers: Option<NonZeroUsize>,
    #[command(flatten)]
    pub budget: super::budget::BudgetArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OrchestratorArg {
    /// An agent, as by default
    Agent,
    /// You; reports go to your inbox
    Owner,
    /// Code, which accepts on green gates and asks you about all else; it uses no model
    Rules,
}
