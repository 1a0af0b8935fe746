//! Lays out a page: its heading, and then either a list with the selected item's details, or a tab's screen.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Rect},
    text::Line,
    widgets::Widget,
};

use super::shapes::{frame, mark_selected, render_clipped, scroll_offset};
use crate::{
    dashboard::{
        app::{App, ClickTarget},
        tab_screen::TabScreen,
        text::{BUSY, FAINT, span},
    },
    presentation::time::Clock,
};

pub fn draw(app: &mut App, tab_screen: Option<&TabScreen>, clock: &Clock, area: Rect, buffer: &mut Buffer) {
    let (page, has_focus, selected) = (app.page(), app.page_has_focus && app.overlays.is_empty(), app.item());
    let whole = frame(&page.title(), if has_focus { BUSY } else { FAINT }, area, buffer);
    let (inside, item_ids) = (whole.inner(Margin::new(1, 0)), page.item_ids());
    let head = page
        .head(clock)
        .wrapped(inside.width, usize::from(if item_ids.is_empty() { inside.height } else { inside.height / 2 }));
    head.iter().zip(inside.rows()).for_each(|(line, row)| line.render(row, buffer));
    let taken = head.len() as u16 + u16::from(!head.is_empty());
    let rest = |area: Rect| area.layout::<2>(&Layout::vertical([Constraint::Length(taken), Constraint::Fill(1)]))[1];
    if item_ids.is_empty() {
        let status_lines = page.status_lines();
        let [pane, under] =
            whole.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(status_lines.len() as u16)]));
        tab_screen
            .filter(|_| app.tab().is_some())
            .into_iter()
            .for_each(|tab_screen| tab_screen.render(rest(pane), buffer));
        status_lines.into_iter().zip(under.rows()).for_each(|(bar, row)| render_clipped(bar.into(), row, buffer));
        drop(page);
        return app.last_frame.pane = pane;
    }

    let height = item_ids.len().min(usize::from(rest(inside).height / 2).max(1));
    let parts = [Constraint::Length(height as u16), Constraint::Length(1), Constraint::Fill(1)];
    let [list, rule, below] = rest(inside).layout(&Layout::vertical(parts));
    let top = scroll_offset(app.last_frame.list_top, (selected, 1), item_ids.len(), height);
    let (columns, mut targets) = (Layout::horizontal(page.columns(list.width)).spacing(1), Vec::new());
    for (place, row) in (top..top + height).zip(list.rows()) {
        page.cells(place, clock)
            .into_iter()
            .zip(columns.split(row).iter())
            .for_each(|(cell, area)| render_clipped(cell.into(), *area, buffer));
        if place == selected {
            mark_selected(has_focus, row, buffer);
        }
        targets.push((row, ClickTarget::Item(item_ids[place].clone())));
    }
    span("─".repeat(rule.width.into()), FAINT).render(rule, buffer);
    if height < item_ids.len() {
        span(format!(" {} of {} ", selected + 1, item_ids.len()), FAINT).into_right_aligned_line().render(rule, buffer);
    }
    let mut detail = page.detail(selected, clock).wrapped(below.width, usize::from(below.height) + 1);
    if detail.len() > below.height.into() && below.height > 0 {
        detail[usize::from(below.height) - 1] = Line::styled("… Enter in the list shows all", FAINT);
    }
    detail.iter().zip(below.rows()).for_each(|(line, row)| line.render(row, buffer));

    drop(page);
    app.last_frame.targets.extend(targets);
    app.last_frame.list_top = top;
    if app.page_has_focus {
        app.last_frame.page = height;
    }
}
