//! `nightcrew next`: shows and sends the next step that is suggested for an agent.

use clap::{Subcommand, ValueEnum};
use nightcrew_core::api::{Query, Request, SettingsRequest, SteeringRequest, view::NextView};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum NextCommand {
    /// Show the next step that is suggested for an agent
    Show { tab: String },
    /// Send the suggestion as your own message; one that changes the goal becomes the goal
    Run {
        tab: String,
        /// Send this in its place
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// Have the host send each suggestion, until you write to the agent
    Autorun {
        tab: String,
        #[arg(ignore_case = true)]
        switch: SwitchArg,
    },
    /// Have a step suggested after each of the agent's turns
    On { tab: String },
    /// Stop suggestions for the agent
    Off { tab: String },
    /// Set or clear the model that makes this Team's suggestions
    Model {
        /// By default the provider's usual one
        #[arg(required_unless_present_any = ["provider", "clear"])]
        model: Option<String>,
        /// By default the one that makes them now, or else the managers'
        #[arg(long, value_name = "NAME")]
        provider: Option<String>,
        /// Have no model, so that nothing is suggested or spent
        #[arg(long, conflicts_with_all = ["model", "provider"])]
        clear: bool,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum SwitchArg {
    On,
    Off,
}

impl NextCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let request: Request = match self {
            Self::Run { tab, text } => {
                let shown: NextView = context.client.call(Query::NextShow { tab: tab.clone() })?;
                let what = if shown.changes_goal { "It is now the standing goal of" } else { "It goes to" };
                let request = SteeringRequest::NextRun { tab, text: text.map(files::text).transpose()? };
                return context.show(request, |view: &NextView| format!("{what} {}.", view.tab));
            }
            Self::Model { model, provider, clear: _ } => {
                return context.show(SettingsRequest::NextModel { provider, model }, presentation::next_step::model);
            }
            Self::Show { tab } => Query::NextShow { tab }.into(),
            Self::Autorun { tab, switch } => SteeringRequest::NextAutorun { tab, on: switch == SwitchArg::On }.into(),
            Self::On { tab } => SteeringRequest::NextSwitch { tab, on: true }.into(),
            Self::Off { tab } => SteeringRequest::NextSwitch { tab, on: false }.into(),
        };
        context.show(request, |view: &NextView| {
            let held = view.held.as_ref().map(|held| format!("\n{} {}", held.message, held.hint));
            format!(
                "The next step of {}: {}{}",
                view.tab,
                presentation::next_step::line(view),
                held.unwrap_or_default()
            )
        })
    }
}
