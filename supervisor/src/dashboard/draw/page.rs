//! Laying a page out.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Margin, Rect},
    text::Line,
    widgets::Widget,
};

use super::shapes::{fitted, frame, mark_selected, scrolled};
use crate::{
    dashboard::{
        app::{App, Target},
        pages,
        text::{BUSY, FAINT, span},
        watch::Picture,
    },
    presentation::time::Clock,
};

pub fn draw(app: &mut App, picture: Option<&Picture>, clock: &Clock, area: Rect, buffer: &mut Buffer) {
    let (page, has_focus, selected) = (pages::of(app), app.is_in_page && app.overlays.is_empty(), app.item());
    let whole = frame(&page.title(), if has_focus { BUSY } else { FAINT }, area, buffer);
    let (inside, names) = (whole.inner(Margin::new(1, 0)), page.names());
    let head = page
        .head(clock)
        .wrapped(inside.width, usize::from(if names.is_empty() { inside.height } else { inside.height / 2 }));
    head.iter().zip(inside.rows()).for_each(|(line, row)| line.render(row, buffer));
    let taken = head.len() as u16 + u16::from(!head.is_empty());
    let rest = |area: Rect| area.layout::<2>(&Layout::vertical([Constraint::Length(taken), Constraint::Fill(1)]))[1];
    if names.is_empty() {
        let bars = page.bars();
        let [pane, under] =
            whole.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(bars.len() as u16)]));
        picture.filter(|_| app.tab().is_some()).into_iter().for_each(|picture| picture.render(rest(pane), buffer));
        bars.into_iter().zip(under.rows()).for_each(|(bar, row)| fitted(bar.into(), row, buffer));
        drop(page);
        return app.drawn.pane = pane;
    }

    let height = names.len().min(usize::from(rest(inside).height / 2).max(1));
    let parts = [Constraint::Length(height as u16), Constraint::Length(1), Constraint::Fill(1)];
    let [list, rule, below] = rest(inside).layout(&Layout::vertical(parts));
    let top = scrolled(app.drawn.list_top, (selected, 1), names.len(), height);
    let (columns, mut targets) = (Layout::horizontal(page.columns(list.width)).spacing(1), Vec::new());
    for (place, row) in (top..top + height).zip(list.rows()) {
        page.cells(place, clock)
            .into_iter()
            .zip(columns.split(row).iter())
            .for_each(|(cell, area)| fitted(cell.into(), *area, buffer));
        if place == selected {
            mark_selected(has_focus, row, buffer);
        }
        targets.push((row, Target::Item(names[place].clone())));
    }
    span("─".repeat(rule.width.into()), FAINT).render(rule, buffer);
    if height < names.len() {
        span(format!(" {} of {} ", selected + 1, names.len()), FAINT).into_right_aligned_line().render(rule, buffer);
    }
    let mut detail = page.detail(selected, clock).wrapped(below.width, usize::from(below.height) + 1);
    if detail.len() > below.height.into() && below.height > 0 {
        detail[usize::from(below.height) - 1] = Line::styled("… Enter in the list shows all", FAINT);
    }
    detail.iter().zip(below.rows()).for_each(|(line, row)| line.render(row, buffer));

    drop(page);
    app.drawn.targets.extend(targets);
    app.drawn.list_top = top;
    if app.is_in_page {
        app.drawn.page = height;
    }
}
