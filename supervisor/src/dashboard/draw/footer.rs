//! The bottom line: the last message, and the keys that apply.

use ratatui::{buffer::Buffer, layout::Rect, text::Line, widgets::Widget};
use termina::event::KeyCode;

use crate::{
    dashboard::{
        app::{App, ClickTarget},
        available_keys,
        overlay::Overlay,
        shortcut::key_name,
        text::{BUSY, PLAIN, STRONG, span},
    },
    presentation::time::Clock,
};

pub fn draw(app: &mut App, clock: &Clock, area: Rect, buffer: &mut Buffer) {
    let hint = |key: KeyCode, label: &str| (key, label.to_owned());
    let (mut hints, lasting) = match app.overlays.last() {
        Some(Overlay::Form(form)) if form.focus + 1 < form.fields.len() => {
            (vec![hint(KeyCode::Enter, "next"), hint(KeyCode::Escape, "cancel")], None)
        }
        Some(Overlay::Form(_)) => (vec![hint(KeyCode::Enter, "go"), hint(KeyCode::Escape, "cancel")], None),
        Some(Overlay::Dialog(dialog)) => match &dialog.question {
            Some((verb, _)) => (vec![hint(KeyCode::Char('y'), verb), hint(KeyCode::Char('n'), "cancel")], None),
            None => (vec![hint(KeyCode::Escape, "dismiss"), hint(KeyCode::Down, "scroll")], None),
        },
        None => {
            let shortcuts = available_keys::all(app, clock).into_iter().map(|shortcut| (shortcut.key, shortcut.label));
            let open = (!app.item_ids().is_empty())
                .then(|| hint(KeyCode::Enter, if app.page_has_focus { "open" } else { "list" }));
            (open.into_iter().chain(shortcuts).collect(), Some(hint(KeyCode::Char('?'), "help")))
        }
    };
    let words = |(key, label): &(KeyCode, String)| {
        Line::from(vec![span(format!(" {}", key_name(*key)), BUSY.bold()), span(format!(" {label} "), PLAIN)])
    };
    let end = area.right() - lasting.as_ref().map_or(0, |hint| words(hint).width() as u16);
    let message =
        span(format!(" {} ", if app.running_actions > 0 { "Working…" } else { app.message.trim_end() }), STRONG);
    let mut x = if message.width() > 2 { buffer.set_span(area.x, area.y, &message, end).0 } else { area.x };
    hints.retain(|hint| {
        x = x.saturating_add(words(hint).width() as u16);
        x <= end
    });
    x = if message.width() > 2 { (message.width() as u16).min(end) } else { area.x };
    for (hint, start) in hints.iter().map(|hint| (hint, None)).chain(lasting.iter().map(|hint| (hint, Some(end)))) {
        let place = Rect { x: start.unwrap_or(x), width: words(hint).width() as u16, ..area };
        words(hint).render(place, buffer);
        app.last_frame.targets.push((place, ClickTarget::Key(hint.0)));
        x = place.right();
    }
}
