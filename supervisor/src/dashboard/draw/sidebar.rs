//! The sidebar: a label for each row, and the selection.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    text::{Line, Span},
    widgets::Widget,
};

use super::shapes::{both_sides, frame, mark_selected, scrolled};
use crate::dashboard::{
    app::{App, Row, Target},
    rows::Label,
    text::{BUSY, FAINT, span},
};

pub fn draw(app: &mut App, area: Rect, buffer: &mut Buffer) {
    let has_focus = !app.is_in_page && app.overlays.is_empty();
    let inside = frame("", if has_focus { BUSY } else { FAINT }, area, buffer);
    // Each with whether it is its row's first.
    let mut lines: Vec<(Option<Row>, Line, Span, bool)> = Vec::new();
    for row in app.rows() {
        let Label { left, right, under } = app.label(&row);
        let follows_debt = lines.last().is_some_and(|(last, ..)| *last == Some(Row::Debt));
        if matches!(row, Row::Workspace(_) | Row::Debt | Row::Closed) && !follows_debt {
            lines.push(Default::default());
        }
        lines.push((Some(row.clone()), left.into(), right, true));
        lines.extend(under.map(|under| (Some(row), under.into(), Span::default(), false)));
    }
    let is_selected = |row: &Option<Row>| row.as_ref() == Some(&app.row);
    let selected = (
        lines.iter().position(|(row, ..)| is_selected(row)).unwrap_or(0),
        lines.iter().filter(|(row, ..)| is_selected(row)).count(),
    );
    let (count, height) = (lines.len(), usize::from(inside.height));
    let top = scrolled(app.drawn.sidebar_top, selected, count, height);
    for ((row, left, right, is_first), place) in lines.into_iter().skip(top).zip(inside.rows()) {
        both_sides(left, right.into(), place, buffer);
        if is_first && is_selected(&row) {
            mark_selected(has_focus, place, buffer);
        }
        app.drawn.targets.extend(row.map(|row| (place, Target::Row(row))));
    }
    if top + height < count && !inside.is_empty() {
        span(" more ↓ ", FAINT)
            .into_right_aligned_line()
            .render(Rect { y: inside.bottom(), height: 1, ..inside }, buffer);
    }
    (app.drawn.sidebar_top, app.drawn.page) = (top, height);
}
