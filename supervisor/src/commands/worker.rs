//! `nightcrew worker`.

use clap::Subcommand;
use nightcrew_core::api::{NewWorker, Request, view::TabView};

use super::Session;
use crate::{Result, files};

#[derive(Subcommand)]
pub enum Worker {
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
    },
}

impl Worker {
    pub fn run(self, session: &Session) -> Result<()> {
        let Self::Start { text, kind, provider, model } = self;
        session.show(Request::WorkerStart(NewWorker { text: files::text(text)?, kind, provider, model }), |TabView { name, .. }: &TabView| {
            format!("{name} is starting, and its answer will come as a message. When you need it no more: `nightcrew tab close {name}`")
        })
    }
}
