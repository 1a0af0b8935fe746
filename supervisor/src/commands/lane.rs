//! `nightcrew lane`.

use clap::Subcommand;
use nightcrew_core::api::{
    Request,
    view::{CleanView, LaneView},
};

use super::session::Session;
use crate::{error::Result, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Lane {
    /// Show lanes in use, and those that were kept because they may hold work
    List,
    /// Show which kept lanes and stray build output can go now; with --yes, remove them
    Clean,
}

impl Lane {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List => session.show(Request::LaneList, |lanes: &Vec<LaneView>| match lanes.is_empty() {
                true => "There is no lane.".into(),
                false => lanes.iter().map(presentation::lane::describe).collect(),
            }),
            Self::Clean => clean(session),
        }
    }
}

fn clean(session: &Session) -> Result<()> {
    let view: CleanView = session.client.call(Request::LaneClean { confirmed: session.confirmed })?;
    let needs_confirmation = presentation::lane::needs_confirmation(&view);
    if needs_confirmation && session.can_ask() {
        return match session.agrees(&presentation::lane::clean_up(&view)) {
            true => session.show(Request::LaneClean { confirmed: true }, presentation::lane::clean_up),
            false => Ok(()),
        };
    }
    session.output.show(&view, |view| {
        presentation::lane::clean_up(view)
            + if needs_confirmation { "Nothing has been removed. To do it: `nightcrew lane clean --yes`" } else { "" }
    });
    Ok(())
}
