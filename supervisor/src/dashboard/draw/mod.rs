//! The frame around a page: the header, the sidebar and the footer.

mod overlay;
mod page;

use nightcrew_core::{api::view::TabState, state::Role};
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Position, Rect},
    style::{Color, Style},
    text::{Line, Span},
    widgets::{Block, BorderType, Widget},
};
use termina::event::KeyCode;

use super::{
    app::{App, Overlay, Row, Target},
    offers::{self, key_name},
    pages,
    rows::Label,
    text::{BAD, BUSY, Clock, FAINT, GOOD, PLAIN, STRONG, WAITS, span},
    watch::Picture,
};
use crate::output::counted;

const SMALLEST: (u16, u16) = (40, 10);

/// Returns where the cursor is to be shown.
pub fn all(app: &mut App, picture: Option<&Picture>, clock: &Clock, buffer: &mut Buffer) -> Option<Position> {
    let area = buffer.area;
    app.drawn.targets.clear();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        Line::raw("Too small; q leaves").render(area, buffer);
        return None;
    }
    let [top, middle, bottom] =
        area.layout(&Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]));
    let width = if app.is_sidebar_hidden { 0 } else { (area.width / 4).clamp(26, 36).min(area.width / 2) };
    let [left, right] = middle.layout(&Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]));
    header(app, clock, top, buffer);
    app.drawn.sidebar = left;
    if !app.is_sidebar_hidden {
        sidebar(app, left, buffer);
    }
    page::draw(app, picture, clock, right, buffer);
    let cursor = overlay::draw(app, middle, buffer);
    footer(app, clock, bottom, buffer);
    cursor
}

/// Draws it, and returns its inside.
fn frame(title: &str, style: Style, area: Rect, buffer: &mut Buffer) -> Rect {
    let title = if title.is_empty() { Span::default() } else { span(format!(" {title} "), STRONG.not_dim()) };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(style).title(title);
    let inside = block.inner(area);
    block.render(area, buffer);
    inside
}

/// Cut to the area with a mark, so that no cut text passes for whole.
fn fitted(line: Line<'_>, area: Rect, buffer: &mut Buffer) {
    if line.width() <= area.width.into() {
        return line.render(area, buffer);
    }
    if !area.is_empty() {
        buffer.set_line(area.x, area.y, &line, area.width - 1);
        buffer.set_string(area.right() - 1, area.y, "…", FAINT);
    }
}

fn both_sides(left: Line<'_>, right: Line<'_>, area: Rect, buffer: &mut Buffer) {
    let taken = if right.width() > 0 { right.width() as u16 + 1 } else { 0 };
    fitted(left, Rect { width: area.width.saturating_sub(taken), ..area }, buffer);
    right.right_aligned().render(area, buffer);
}

/// The first line that shows, such that `lines` from `selected` on do too.
fn scrolled(top: usize, (selected, lines): (usize, usize), count: usize, height: usize) -> usize {
    top.max((selected + lines).saturating_sub(height)).min(selected).min(count.saturating_sub(height))
}

/// It shows without colours: reversed where the keys go, and elsewhere by a mark to its left.
fn mark_selected(has_focus: bool, area: Rect, buffer: &mut Buffer) {
    match has_focus {
        true => buffer.set_style(area, PLAIN.fg(Color::Reset).not_dim().reversed()),
        false => buffer.set_string(area.x - 1, area.y, "›", BUSY.bold().not_dim()),
    }
}

fn header(app: &mut App, clock: &Clock, area: Rect, buffer: &mut Buffer) {
    let state = match (&app.away, pages::needs::count(&app.world)) {
        (Some(why), _) => span(format!(" {}; this is stale ", why.trim_end_matches('.')), BAD.bold().reversed()),
        (_, 0) => span("✓ Nothing needs you", GOOD),
        (_, 1) => span(" ! 1 thing needs you ", BAD.bold().reversed()),
        (_, count) => span(format!(" ! {count} things need you "), BAD.bold().reversed()),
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

fn sidebar(app: &mut App, area: Rect, buffer: &mut Buffer) {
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

fn footer(app: &mut App, clock: &Clock, area: Rect, buffer: &mut Buffer) {
    let hint = |key: KeyCode, label: &str| (key, label.to_owned());
    let (mut hints, lasting) = match app.overlays.last() {
        Some(Overlay::Form(form)) if form.focus + 1 < form.fields.len() => {
            (vec![hint(KeyCode::Enter, "next"), hint(KeyCode::Escape, "cancel")], None)
        }
        Some(Overlay::Form(_)) => (vec![hint(KeyCode::Enter, "go"), hint(KeyCode::Escape, "cancel")], None),
        Some(Overlay::Sheet(sheet)) => match &sheet.question {
            Some((verb, _)) => (vec![hint(KeyCode::Char('y'), verb), hint(KeyCode::Char('n'), "cancel")], None),
            None => (vec![hint(KeyCode::Escape, "dismiss"), hint(KeyCode::Down, "scroll")], None),
        },
        None => {
            let offers = offers::all(app, clock).into_iter().map(|offer| (offer.key, offer.label));
            let open = (!pages::names(app).is_empty())
                .then(|| hint(KeyCode::Enter, if app.is_in_page { "open" } else { "list" }));
            (open.into_iter().chain(offers).collect(), Some(hint(KeyCode::Char('?'), "help")))
        }
    };
    let words = |(key, label): &(KeyCode, String)| {
        Line::from(vec![span(format!(" {}", key_name(*key)), BUSY.bold()), span(format!(" {label} "), PLAIN)])
    };
    let end = area.right() - lasting.as_ref().map_or(0, |hint| words(hint).width() as u16);
    let said = span(format!(" {} ", if app.errands > 0 { "Working…" } else { app.said.trim_end() }), STRONG);
    let mut x = if said.width() > 2 { buffer.set_span(area.x, area.y, &said, end).0 } else { area.x };
    hints.retain(|hint| {
        x = x.saturating_add(words(hint).width() as u16);
        x <= end
    });
    x = if said.width() > 2 { (said.width() as u16).min(end) } else { area.x };
    for (hint, start) in hints.iter().map(|hint| (hint, None)).chain(lasting.iter().map(|hint| (hint, Some(end)))) {
        let place = Rect { x: start.unwrap_or(x), width: words(hint).width() as u16, ..area };
        words(hint).render(place, buffer);
        app.drawn.targets.push((place, Target::Key(hint.0)));
        x = place.right();
    }
}
