//! `nightcrew config`: shows the settings, reloads them, or proposes a new setup.

use std::env;

use clap::Subcommand;
use nightcrew_core::{
    api::{
        Code, Query, SettingsRequest,
        view::{ConfigView, NoticeView, Reloaded},
    },
    views,
};

use super::{context::CommandContext, repository::find_repository};
use crate::{
    error::{Result, io_failure},
    files::{self, config},
    presentation,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ConfigCommand {
    /// Show each setting with its source: the Team's, or where there is none, those that a new one would get
    Show,
    /// Give the Team the settings that the config files have now, and list what changed (the owner)
    Reload,
    /// Ask the owner, by a notice, to give the Team this setup
    Propose {
        /// The command that installs what a lane needs
        #[arg(long, value_name = "COMMAND")]
        setup: String,
        /// What lanes lack without it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
}

impl ConfigCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::Show => {
                context.output.show(&view(context)?, presentation::config::describe);
                Ok(())
            }
            Self::Reload => {
                context.show(SettingsRequest::ConfigReload, |Reloaded { team, changes }| match changes.is_empty() {
                    true => format!("Team {team} has these settings already."),
                    false => format!("Team {team} has new settings:\n{}", presentation::config::changes(changes)),
                })
            }
            Self::Propose { setup, reason } => {
                let request = SettingsRequest::ConfigPropose {
                    setup: files::text(setup)?,
                    reason: reason.map(files::text).transpose()?,
                };
                context.show(request, |notice: &NoticeView| {
                    format!("The owner has notice {}. End your turn; the answer comes as a message.", notice.id)
                })
            }
        }
    }
}

fn view(context: &CommandContext) -> Result<ConfigView> {
    let folder = env::current_dir().map_err(io_failure("The current folder cannot be read"))?;
    let environment = context.locations.inherited_environment();
    let checkout = find_repository(&folder, &environment).map_or(folder, |found| found.checkout);
    if context.client.team.is_some() || context.client.home.store().exists() {
        match context.client.call(Query::ConfigShow) {
            Err(refusal)
                if context.client.team.is_none() && matches!(refusal.code, Code::UnknownTeam | Code::TeamClosed) => {}
            answer => return answer,
        }
    }
    let config = config::read(&context.locations.config, &checkout, &environment, Default::default())?;
    Ok(ConfigView {
        team: None,
        settings: views::settings(&config.settings, Some(&config.sources)),
        pending: Vec::new(),
        error: None,
    })
}
