//! Draws the newest dialog or form over the page.

use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Margin, Position, Rect},
    widgets::{Clear, Widget},
};
use textwrap::core::display_width;
use tui_input::Input;

use super::shapes::frame;
use crate::{
    dashboard::{
        app::{App, ClickTarget, LastFrame},
        form::Form,
        overlay::{Dialog, Overlay},
        text::{BAD, BUSY, FAINT, PLAIN, STRONG, span},
    },
    presentation::text::escape_controls,
};

const NARROW: u16 = 76;

pub fn draw(app: &mut App, area: Rect, buffer: &mut Buffer) -> Option<Position> {
    let overlay = app.overlays.last_mut()?;
    buffer.set_style(area, FAINT.not_reversed().not_bold());
    match overlay {
        Overlay::Form(own) => form(own, &mut app.last_frame, area, buffer),
        Overlay::Dialog(own) => {
            app.last_frame.page = dialog(own, area, buffer);
            None
        }
    }
}

/// The width of an overlay. It takes the full width if only a sliver of the page would show at each side.
fn narrow(area: Rect) -> u16 {
    if area.width < NARROW + 16 { area.width } else { NARROW }
}

fn clear(area: Rect, buffer: &mut Buffer) {
    // A double-width character that begins just left of the overlay would cover its border.
    for y in (area.top()..area.bottom()).filter(|_| area.x > 0) {
        if display_width(buffer[(area.x - 1, y)].symbol()) > 1 {
            buffer[(area.x - 1, y)].reset();
        }
    }
    Clear.render(area, buffer);
}

/// Returns how many rows of its text are visible.
fn dialog(dialog: &mut Dialog, area: Rect, buffer: &mut Buffer) -> usize {
    let width = if dialog.is_wide { area.width } else { narrow(area) };
    if dialog.rows.0 != width {
        dialog.rows = (width, dialog.text.wrapped(width - 4, usize::MAX));
    }
    let rows = &dialog.rows.1;
    let height = if dialog.is_wide { area.height } else { (rows.len() + 2).min(area.height.into()) as u16 };
    let place = area.centered(Constraint::Length(width), Constraint::Length(height));
    clear(place, buffer);
    let inside =
        frame(&dialog.title, if dialog.is_refusal { BAD } else { BUSY }, place, buffer).inner(Margin::new(1, 0));
    let shown = usize::from(inside.height);
    dialog.top = dialog.top.min(rows.len().saturating_sub(shown));
    rows[dialog.top..].iter().zip(inside.rows()).for_each(|(line, row)| line.render(row, buffer));
    if rows.len() > shown {
        let position = span(format!(" {} of {} lines ", dialog.top + shown, rows.len()), PLAIN);
        position.into_right_aligned_line().render(Rect { y: inside.bottom(), height: 1, ..inside }, buffer);
    }
    shown
}

fn form(form: &Form, last_frame: &mut LastFrame, area: Rect, buffer: &mut Buffer) -> Option<Position> {
    let place = area.centered(Constraint::Length(narrow(area)), Constraint::Length(form.fields.len() as u16 * 2 + 2));
    clear(place, buffer);
    let inside = frame(&form.title, BUSY, place, buffer).inner(Margin::new(1, 0));
    let (mut rows, mut cursor) = (inside.rows(), None);
    for (index, (label, input)) in form.fields.iter().enumerate() {
        let (above, row) = (rows.next()?, rows.next()?);
        span(label, if index == form.focus { STRONG } else { FAINT }).render(above, buffer);
        let (before, after) = around_cursor(input, usize::from(row.width) - 3);
        buffer.set_stringn(row.x, row.y, format!("> {before}{after}"), row.width.into(), PLAIN);
        cursor =
            cursor.or((index == form.focus).then(|| Position::new(row.x + 2 + display_width(&before) as u16, row.y)));
        last_frame.targets.push((above.union(row), ClickTarget::Field(index)));
    }
    cursor
}

/// The text before the cursor, cut at its start to fit, and the text after the cursor.
fn around_cursor(input: &Input, width: usize) -> (String, String) {
    let shown = |letter: char| {
        if letter == '\n' { "↵".to_owned() } else { escape_controls(&letter.to_string()).replace('\t', " ") }
    };
    let value = input.value();
    let (before, after) =
        value.split_at(value.char_indices().nth(input.cursor()).map_or(value.len(), |(index, _)| index));
    let mut used = 0;
    let fits = |letter: &String| {
        used += display_width(letter);
        used <= width
    };
    let before: Vec<String> = before.chars().rev().map(shown).take_while(fits).collect();
    (before.into_iter().rev().collect(), after.chars().take(width).map(shown).collect())
}
