//! The sidebar: a label for each row, and the selection.

use nightcrew_core::{api::view::TabView, state::ItemState};
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::Style,
    text::{Line, Span},
    widgets::Widget,
};

use super::shapes::{frame, mark_selected, render_left_and_right, scroll_offset};
use crate::{
    dashboard::{
        app::{App, ClickTarget},
        pages,
        row::Row,
        text::{BAD, BUSY, FAINT, PLAIN, STRONG, WAITING, span, style_of, toned},
    },
    presentation,
};

pub fn draw(app: &mut App, area: Rect, buffer: &mut Buffer) {
    let has_focus = !app.page_has_focus && app.overlays.is_empty();
    let inside = frame("", if has_focus { BUSY } else { FAINT }, area, buffer);
    // For each line: its row, its left and right text, and whether it is the row's first line.
    let mut lines: Vec<(Option<Row>, Line, Span, bool)> = Vec::new();
    for row in app.rows() {
        let Label { left, right, under } = label(app, &row);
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
    let top = scroll_offset(app.last_frame.sidebar_top, selected, count, height);
    for ((row, left, right, is_first), place) in lines.into_iter().skip(top).zip(inside.rows()) {
        render_left_and_right(left, right.into(), place, buffer);
        if is_first && is_selected(&row) {
            mark_selected(has_focus, place, buffer);
        }
        app.last_frame.targets.extend(row.map(|row| (place, ClickTarget::Row(row))));
    }
    if top + height < count && !inside.is_empty() {
        span(" more ↓ ", FAINT)
            .into_right_aligned_line()
            .render(Rect { y: inside.bottom(), height: 1, ..inside }, buffer);
    }
    (app.last_frame.sidebar_top, app.last_frame.page) = (top, height);
}

/// A row's text. Where there is too little room, the left side is cut.
struct Label {
    left: Vec<Span<'static>>,
    right: Span<'static>,
    /// A second line.
    under: Option<Span<'static>>,
}

fn label(app: &App, row: &Row) -> Label {
    let count = |count: usize, style: Style| span(if count > 0 { count.to_string() } else { String::new() }, style);
    let unread = app.sidebar.unread(&app.snapshot);
    let team = row.team().and_then(|id| app.snapshot.team(id));
    let (left, right) = match (row, team) {
        (Row::Needs, _) => match pages::needs::count(&app.snapshot) {
            0 => (span("Needs you", PLAIN), span("nothing", FAINT)),
            waiting => (span("Needs you", BAD.bold()), count(waiting, BAD.bold())),
        },
        (Row::Inbox, _) if unread > 0 => (span("Inbox", STRONG), span(format!("{} new", unread), WAITING)),
        (Row::Inbox, _) => (span("Inbox", PLAIN), count(app.snapshot.inbox.len(), FAINT)),
        (Row::Workspace(folder), _) => {
            (span(format!("{}/", folder.file_name().unwrap_or_default().display()), STRONG), Span::default())
        }
        (Row::Team(id), Some(team)) => (
            span(format!("{} {}", if app.sidebar.folded.contains(id) { "▸" } else { "▾" }, team.name), STRONG),
            toned(presentation::plan::progress(team)),
        ),
        (Row::Tab(_, id), Some(team)) => {
            return team.tabs.iter().find(|tab| tab.id == *id).map_or_else(|| label(app, &Row::Needs), tab_label);
        }
        (Row::Crons(_), Some(team)) => (span("  ↻ crons", PLAIN), count(team.crons.len(), FAINT)),
        (Row::Blueprints(_), Some(team)) => match team.blueprints.iter().any(|blueprint| blueprint.running.is_some()) {
            true => (span("  ≡ Blueprints", PLAIN), span("running", BUSY)),
            false => (span("  ≡ Blueprints", PLAIN), count(team.blueprints.len(), FAINT)),
        },
        (Row::Map(_), _) => (span("◈ Map", PLAIN), Span::default()),
        (Row::Debt, _) => (span("Cleanup debt", PLAIN), count(app.snapshot.debt.len(), WAITING)),
        _ => (span("Recently Closed", PLAIN), count(app.snapshot.closed.len(), FAINT)),
    };
    Label { left: vec![left], right, under: None }
}

fn tab_label(tab: &TabView) -> Label {
    let (sign, tone) = presentation::tab::sign(tab);
    let style = style_of(tone);
    let about = tab
        .task
        .as_ref()
        .map(ToString::to_string)
        .or(tab.kind.clone())
        .or(tab.command.as_ref().map(|command| format!("$ {command}")));
    let about = about.or(tab.code.clone());
    let peer = tab.peer.as_ref().map(|peer| format!("@{peer}"));
    let peer = peer.map(|peer| tab.pod.as_ref().map_or(peer.clone(), |pod| format!("{peer} {}", pod.state)));
    let items = &tab.checklist;
    let progress = (!items.is_empty())
        .then(|| format!("{}/{}", items.iter().filter(|item| item.state == ItemState::Done).count(), items.len()));
    let is_proposed = items.iter().any(|item| item.unreviewed);
    let parts: Vec<String> = [progress.map(|count| count + if is_proposed { "+?" } else { "" }), peer, about]
        .into_iter()
        .flatten()
        .collect();
    Label {
        left: vec![span(format!("  {sign} "), style), span(&tab.name, PLAIN)],
        right: span(presentation::tab::state(tab), style),
        under: (!parts.is_empty())
            .then(|| (parts.join(" "), if is_proposed { WAITING } else { FAINT }))
            .or(tab.failure.clone().map(|failure| (failure, BAD)))
            .map(|(text, style)| span(format!("      {text}"), style)),
    }
}
