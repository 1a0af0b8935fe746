//! `nightcrew notice`: lists and answers what needs the owner.

use clap::Subcommand;
use nightcrew_core::api::{Overview, SettingsRequest, view::NoticeView};

use super::context::CommandContext;
use crate::{error::Result, files, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum NoticeCommand {
    /// Show the open notices. One closes by itself when its cause is gone
    List,
    /// Answer a notice with one of its choices
    Answer {
        id: String,
        choice: String,
        /// Your own words: with answer, change or decide, or after one of a question's choices
        text: Option<String>,
        #[arg(long = "text", hide = true, conflicts_with = "text", allow_hyphen_values = true)]
        flagged: Option<String>,
    },
}

impl NoticeCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::List => context.show(Overview::NoticeList, |notices: &Vec<NoticeView>| match notices.is_empty() {
                true => "There is no notice. `nightcrew why` shows what is waited for.".into(),
                false => notices.iter().map(presentation::notice::describe).collect(),
            }),
            Self::Answer { id, choice, text, flagged } => {
                if choice.eq_ignore_ascii_case("retry") {
                    // A daemon of an earlier release does not know this request, and has no use for it.
                    let _ = context.client.call::<()>(nightcrew_core::api::DaemonRequest::ForgeVariables(
                        context.locations.inherited_environment(),
                    ));
                }
                let text = text.or(flagged).map(files::text).transpose()?;
                context.show(SettingsRequest::NoticeAnswer { id, choice, text }, |notice: &NoticeView| {
                    format!("Notice {} is answered.", notice.id)
                })
            }
        }
    }
}
