//! `nightcrew lane`: lists the tasks' worktrees, and cleans up those that were kept.

use clap::Subcommand;
use nightcrew_core::api::{
    DaemonRequest, Overview,
    view::{CleanView, LaneView},
};

use super::context::CommandContext;
use crate::{error::Result, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum LaneCommand {
    /// Show lanes in use, warm ones, and those that were kept because they may hold work
    List,
    /// Show which kept lanes and stray build output can go now; with --yes, remove them
    Clean,
}

impl LaneCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::List => context.show(Overview::LaneList, |lanes: &Vec<LaneView>| match lanes.is_empty() {
                true => "There is no lane.".into(),
                false => lanes.iter().map(presentation::lane::describe).collect(),
            }),
            Self::Clean => clean(context),
        }
    }
}

fn clean(context: &CommandContext) -> Result<()> {
    let view: CleanView = context.client.call(DaemonRequest::LaneClean { confirmed: context.confirmed })?;
    let needs_confirmation = presentation::lane::needs_confirmation(&view);
    if needs_confirmation && context.can_ask() {
        return match context.ask_to_confirm(&presentation::lane::clean_up(&view)) {
            true => context.show(DaemonRequest::LaneClean { confirmed: true }, presentation::lane::clean_up),
            false => Ok(()),
        };
    }
    context.output.show(&view, |view| {
        presentation::lane::clean_up(view)
            + if needs_confirmation { "Nothing has been removed. To do it: `nightcrew lane clean --yes`" } else { "" }
    });
    Ok(())
}
