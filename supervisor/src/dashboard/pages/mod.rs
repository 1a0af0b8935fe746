//! The page of each row: some lines on top, a list, and the whole of the selected item.

mod blueprints;
mod lists;
mod map;
pub mod needs;
mod tab;
mod underway;

use ratatui::{layout::Constraint, text::Span};

use super::{
    app::{App, Row, Sheet},
    offers::Offer,
    text::Text,
};
use crate::presentation::time::Clock;

/// A page says nothing of places. Only the items on the screen are ever put into words.
pub trait Page {
    fn title(&self) -> String;
    fn head(&self, clock: &Clock) -> Text;
    /// Lines of their own under a terminal.
    fn bars(&self) -> Vec<Vec<Span<'static>>> {
        Vec::new()
    }

    /// Of its items. They stay the same while the list changes around them.
    fn names(&self) -> Vec<String>;
    fn columns(&self, _width: u16) -> Vec<Constraint> {
        Vec::new()
    }
    fn cells(&self, _place: usize, _clock: &Clock) -> Vec<Span<'static>> {
        Vec::new()
    }
    fn detail(&self, _place: usize, _clock: &Clock) -> Text {
        Text::default()
    }
    /// `place` is past the end where there is no item.
    fn offers(&self, place: usize) -> Vec<Offer>;
    fn first_item(&self) -> usize {
        0
    }
}

pub fn of(app: &App) -> Box<dyn Page + '_> {
    let world = &app.world;
    match (&app.row, app.team(), app.tab()) {
        (_, Some(team), Some(tab)) => Box::new(tab::Tab { team, tab }),
        (Row::Crons(_), Some(team), _) => Box::new(lists::Crons(team)),
        (Row::Blueprints(_), Some(team), _) => Box::new(blueprints::Blueprints(team)),
        (_, Some(team), _) => Box::new(underway::Underway {
            team,
            world,
            tasks: team.plan.tasks.iter().chain(&team.side_tasks).collect(),
        }),
        (Row::Map(folder), ..) => Box::new(map::MapPage { folder, world }),
        (Row::Workspace(folder), ..) => Box::new(lists::Workspace::at(folder, world)),
        (Row::Inbox, ..) => Box::new(lists::Inbox(world)),
        (Row::Debt, ..) => Box::new(lists::Debt(&world.debt)),
        (Row::Closed, ..) => Box::new(lists::Closed(&world.closed)),
        _ => Box::new(needs::Needs { all: needs::all(world), world }),
    }
}

pub fn names(app: &App) -> Vec<String> {
    of(app).names()
}

pub fn first_item(app: &App) -> usize {
    of(app).first_item()
}

pub fn offers(app: &App) -> Vec<Offer> {
    of(app).offers(app.item())
}

pub fn in_full(app: &App, clock: &Clock) -> Sheet {
    let page = of(app);
    Sheet::new(page.title(), page.detail(app.item(), clock)).wide()
}
