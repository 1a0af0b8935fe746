//! The top line: whether anything needs the owner, and how many agents are at work.

use nightcrew_core::{api::view::TabState, counted, state::Role};
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    text::{Line, Span},
};

use super::shapes::both_sides;
use crate::{
    dashboard::{
        app::{App, Row, Target},
        offers, pages,
        text::{BAD, BUSY, GOOD, STRONG, WAITS, span},
    },
    presentation::{notice::needs_you, time::Clock},
};

pub fn draw(app: &mut App, clock: &Clock, area: Rect, buffer: &mut Buffer) {
    let state = match (&app.away, pages::needs::count(&app.world)) {
        (Some(why), _) => span(format!(" {}; this is stale ", why.trim_end_matches('.')), BAD.bold().reversed()),
        (_, 0) => span(format!("✓ {}", needs_you(0)), GOOD),
        (_, count) => span(format!(" ! {} ", needs_you(count)), BAD.bold().reversed()),
    };
    let tabs = app.world.status.teams.iter().flat_map(|team| &team.tabs);
    let working = tabs.filter(|tab| tab.state == TabState::Working && tab.role != Role::Shell).count();
    let right = match offers::undoable(app, clock) {
        Some((last, left)) => span(format!("u undoes {} for {left} ", last.id), WAITS.bold()),
        None if working > 0 => span(format!("{} at work ", counted(working, "agent")), BUSY),
        None => Span::default(),
    };
    app.drawn.targets.push((Rect { width: area.width / 2, ..area }, Target::Row(Row::Needs)));
    both_sides(Line::from(vec![span(" nightcrew  ", STRONG), state]), right.into(), area, buffer);
}
