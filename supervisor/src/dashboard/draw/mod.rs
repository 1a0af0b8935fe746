//! Draws the app into a buffer: the header, the sidebar, the page, an overlay and the footer.
//!
//! Drawing does no I/O. It changes only scroll positions, cached wrapping, and the record of what can be clicked.

mod footer;
mod header;
mod overlay;
mod page;
mod shapes;
mod sidebar;

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Position},
    text::Line,
    widgets::Widget,
};

use super::{app::App, tab_screen::TabScreen};
use crate::presentation::time::Clock;

const SMALLEST: (u16, u16) = (40, 10);

/// Draws a whole frame, and returns where to show the cursor.
pub fn all(app: &mut App, tab_screen: Option<&TabScreen>, clock: &Clock, buffer: &mut Buffer) -> Option<Position> {
    let area = buffer.area;
    app.last_frame.targets.clear();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        Line::raw("Too small; q leaves").render(area, buffer);
        return None;
    }
    let [top, middle, bottom] =
        area.layout(&Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]));
    let width = if app.sidebar.is_hidden { 0 } else { (area.width / 4).clamp(26, 36).min(area.width / 2) };
    let [left, right] = middle.layout(&Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]));
    header::draw(app, clock, top, buffer);
    app.last_frame.sidebar = left;
    if !app.sidebar.is_hidden {
        sidebar::draw(app, left, buffer);
    }
    page::draw(app, tab_screen, clock, right, buffer);
    let cursor = overlay::draw(app, middle, buffer);
    footer::draw(app, clock, bottom, buffer);
    cursor
}
