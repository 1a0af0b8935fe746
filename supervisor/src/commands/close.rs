//! `nightcrew team close` and `nightcrew workspace close`.

use clap::Subcommand;
use nightcrew_core::{
    api::{Closing, Code, Request},
    state::{CloseState, Inventory, Scope},
};

use super::session::Session;
use crate::{error::Result, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Close {
    /// End every agent, shell and cron, and remove the lanes that hold nothing; this can be undone
    Close {
        /// Also kill Workers that are at work; their tasks return to pending
        #[arg(long)]
        force: bool,
    },
}

impl Close {
    pub fn run(self, session: &Session, scope: Scope) -> Result<()> {
        let Self::Close { force } = self;
        let ask = |confirmed, agreed| {
            session.client.call::<Inventory>(Request::close(scope, Closing { force, confirmed, agreed }))
        };
        let mut inventory = ask(session.confirmed, None)?;
        if inventory.state == CloseState::Preview {
            if !session.agrees(&presentation::close::describe(&inventory)) {
                let hint = match (scope, force) {
                    (Scope::Team, false) => "Confirm with `nightcrew team close --yes`.",
                    (Scope::Team, true) => "Confirm with `nightcrew team close --force --yes`.",
                    (Scope::Workspace, false) => "Confirm with `nightcrew workspace close --yes`.",
                    (Scope::Workspace, true) => "Confirm with `nightcrew workspace close --force --yes`.",
                };
                let shown = if session.can_ask() {
                    String::new()
                } else {
                    format!("\n{}", presentation::close::describe(&inventory).trim_end())
                };
                return Err(Code::NeedsConfirmation.because(format!("Nothing is closed.{shown}"), hint));
            }
            inventory = ask(true, Some(inventory.stakes()))?;
        }
        session.output.show(&inventory, |inventory| {
            presentation::close::describe(inventory) + &presentation::close::how_to_restore(inventory)
        });
        Ok(())
    }
}
