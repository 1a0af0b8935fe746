//! The bottom line: the last message, and the keys that apply.

use ratatui::{buffer::Buffer, layout::Rect, text::Line, widgets::Widget};
use termina::event::KeyCode;

use crate::{
    dashboard::{
        app::{App, Overlay, Target},
        offers::{self, key_name},
        pages,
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
