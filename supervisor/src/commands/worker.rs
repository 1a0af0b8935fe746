//! `nightcrew worker`: starts and transfers Workers that have no task, and makes a task of their work.

use clap::Subcommand;
use nightcrew_core::api::{DaemonRequest, DispatchRequest, NewWorker, PlanRequest, view::TabView};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum WorkerCommand {
    /// Start a Worker that moves no task, and only reads unless it has a lane; its answers come to you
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
        /// Give it a lane to build in, as the kind builder has anyway
        #[arg(long)]
        lane: bool,
    },
    /// Make a task of what a Worker has built in its lane, so that it is checked, reviewed and landed
    Submit {
        tab: String,
        /// A new task, which needs --criterion and --test, or a pending one
        id: String,
        #[command(flatten)]
        fields: Box<super::task_fields::TaskFieldArgs>,
    },
    /// Give a Worker that has no task to a Team's Orchestrator, without a restart
    Transfer {
        tab: String,
        #[arg(long, value_name = "TEAM")]
        to: String,
        /// The Team is on this peer, and the Worker is one that runs on this machine
        #[arg(long, value_name = "NAME")]
        peer: Option<String>,
    },
}

impl WorkerCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let new = match self {
            Self::Start { text, kind, provider, model, peer, lane } => {
                NewWorker { text: files::text(text)?, kind, provider, model, peer, lane }
            }
            Self::Submit { tab, id, fields } => {
                let request = PlanRequest::WorkerSubmit { tab, id, fields: fields.with_id(None)? };
                return context.show(request, presentation::task::headline);
            }
            Self::Transfer { tab, to, peer: Some(peer) } => {
                let text = format!(
                    "{tab} goes to Team {to} on {peer}, and gets its name there. It goes on running on this machine."
                );
                return context.show(DispatchRequest::WorkerLeave { tab, peer, to }, |_: &TabView| text);
            }
            Self::Transfer { tab, to, peer: None } => {
                return context.show(DaemonRequest::WorkerTransfer { tab, to: to.clone() }, |tab: &TabView| {
                    format!(
                        "{} goes to Team {to} as soon as its peer has confirmed that, and gets its name there.",
                        tab.name
                    )
                });
            }
        };
        context.show(DispatchRequest::WorkerStart(new), |TabView { name, .. }: &TabView| {
            format!("{name} is starting, and its answer will come as a message. When you need it no more: `nightcrew tab close {name}`")
        })
    }
}
