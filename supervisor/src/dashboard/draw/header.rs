//! The top line: whether anything needs the owner, and how many agents are at work.

use nightcrew_core::{api::view::TabState, counted, state::Role};
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    text::{Line, Span},
};

use super::shapes::render_left_and_right;
use crate::{
    dashboard::{
        app::{App, ClickTarget},
        available_keys, pages,
        row::Row,
        text::{BAD, BUSY, GOOD, STRONG, WAITING, span},
    },
    presentation::{notice::needs_you, time::Clock},
};

pub fn draw(app: &mut App, clock: &Clock, area: Rect, buffer: &mut Buffer) {
    let state = match (&app.stale_reason, pages::needs::count(&app.snapshot)) {
        (Some(why), _) => span(format!(" {}; this is stale ", why.trim_end_matches('.')), BAD.bold().reversed()),
        (_, 0) => span(format!("✓ {}", needs_you(0)), GOOD),
        (_, count) => span(format!(" ! {} ", needs_you(count)), BAD.bold().reversed()),
    };
    let tabs = app.snapshot.status.teams.iter().flat_map(|team| &team.tabs);
    let working = tabs.filter(|tab| tab.state == TabState::Working && tab.role != Role::Shell).count();
    let right = match available_keys::undoable(app, clock) {
        Some((last, left)) => span(format!("u undoes {} for {left} ", last.id), WAITING.bold()),
        None if working > 0 => span(format!("{} at work ", counted(working, "agent")), BUSY),
        None => Span::default(),
    };
    app.last_frame.targets.push((Rect { width: area.width / 2, ..area }, ClickTarget::Row(Row::Needs)));
    render_left_and_right(Line::from(vec![span(" nightcrew  ", STRONG), state]), right.into(), area, buffer);
}
