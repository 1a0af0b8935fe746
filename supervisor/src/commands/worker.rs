//! `nightcrew worker`: starts and transfers Workers that have no task.

use clap::Subcommand;
use nightcrew_core::api::{DaemonRequest, DispatchRequest, NewWorker, view::TabView};

use super::context::CommandContext;
use crate::{error::Result, files};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum WorkerCommand {
    /// Start a Worker that only reads, and moves no task; its answers come to you
    Start {
        /// What it is to do
        text: String,
        /// builder, reviewer, qa, release, or a kind from the config
        #[arg(long, value_name = "NAME")]
        kind: Option<String>,
        #[arg(long, value_name = "NAME")]
        provider: Option<String>,
        #[arg(long, value_name = "NAME")]
        model: Option<String>,
        /// Run it on this peer, or on any, in a copy of the destination
        #[arg(long, value_name = "NAME")]
        peer: Option<String>,
    },
    /// Give a remote Worker that has no task to a Team's Orchestrator, without a restart
    Transfer {
        tab: String,
        #[arg(long, value_name = "TEAM")]
        to: String,
    },
}

impl WorkerCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let (text, kind, provider, model, peer) = match self {
            Self::Start { text, kind, provider, model, peer } => (text, kind, provider, model, peer),
            Self::Transfer { tab, to } => {
                return context.show(DaemonRequest::WorkerTransfer { tab, to: to.clone() }, |tab: &TabView| {
                    format!(
                        "{} goes to Team {to} as soon as its peer has confirmed that, and gets its name there.",
                        tab.name
                    )
                });
            }
        };
        context.show(DispatchRequest::WorkerStart(NewWorker { text: files::text(text)?, kind, provider, model, peer }), |TabView { name, .. }: &TabView| {
            format!("{name} is starting, and its answer will come as a message. When you need it no more: `nightcrew tab close {name}`")
        })
    }
}
