//! `nightcrew team close` and `nightcrew workspace close`: shows what would end, asks, and closes.

use clap::Subcommand;
use nightcrew_core::{
    api::{Closing, Code, Request},
    state::{CloseState, Inventory, Scope},
};

use super::context::CommandContext;
use crate::{error::Result, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum CloseCommand {
    /// End every agent, shell and cron, and remove the lanes that hold nothing; this can be undone
    Close {
        /// Also kill Workers that are at work; their tasks return to pending
        #[arg(long)]
        force: bool,
    },
}

impl CloseCommand {
    pub fn run(self, context: &CommandContext, scope: Scope) -> Result<()> {
        let Self::Close { force } = self;
        let ask = |confirmed, agreed| {
            context.client.call::<Inventory>(Request::close(scope, Closing { force, confirmed, agreed }))
        };
        let mut inventory = ask(context.confirmed, None)?;
        if inventory.state == CloseState::Preview {
            if !context.ask_to_confirm(&presentation::close::describe(&inventory)) {
                let hint = match (scope, force) {
                    (Scope::Team, false) => "Confirm with `nightcrew team close --yes`.",
                    (Scope::Team, true) => "Confirm with `nightcrew team close --force --yes`.",
                    (Scope::Workspace, false) => "Confirm with `nightcrew workspace close --yes`.",
                    (Scope::Workspace, true) => "Confirm with `nightcrew workspace close --force --yes`.",
                };
                let shown = if context.can_ask() {
                    String::new()
                } else {
                    format!("\n{}", presentation::close::describe(&inventory).trim_end())
                };
                return Err(Code::NeedsConfirmation.because(format!("Nothing is closed.{shown}"), hint));
            }
            inventory = ask(true, Some(inventory.affected()))?;
        }
        context.output.show(&inventory, |inventory| {
            presentation::close::describe(inventory) + &presentation::close::how_to_restore(inventory)
        });
        Ok(())
    }
}
