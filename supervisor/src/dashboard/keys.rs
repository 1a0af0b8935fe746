//! What keys, pasted text and the mouse do.

use std::time::Duration;

use jiff::{Timestamp, tz::TimeZone};
use ratatui::layout::Position;
use termina::{
    Event,
    event::{KeyCode, KeyEvent, Modifiers, MouseButton, MouseEvent, MouseEventKind},
};
use tui_input::InputRequest;

use super::{
    app::{App, Overlay, Row, Target, Wish},
    offers::{self, Action},
    pages,
};
use crate::presentation::time::Clock;

const WHEEL: isize = 3;
/// A key that comes sooner after an item has moved under the cursor was meant for the one before.
const TIME_TO_READ: Duration = Duration::from_secs(1);

pub fn handle(app: &mut App, event: Event) {
    match (event, app.overlays.last_mut()) {
        (Event::Key(key), _) => press(app, key),
        (Event::Mouse(mouse), _) => point(app, mouse),
        // Anywhere else, pasted letters would be taken for commands.
        (Event::Paste(text), Some(Overlay::Form(form))) => form.paste(&text),
        _ => {}
    }
}

fn press(app: &mut App, key: KeyEvent) {
    app.said.clear();
    let has_control = key.modifiers.contains(Modifiers::CONTROL);
    match (key.code, app.overlays.last()) {
        (KeyCode::Char('l'), _) if has_control => app.wishes.push(Wish::Redraw),
        (KeyCode::Char('c'), None) if has_control => app.wishes.push(Wish::Leave),
        (KeyCode::Char('c'), _) if has_control => drop(app.overlays.pop()),
        (KeyCode::Escape, Some(_)) => drop(app.overlays.pop()),
        (_, Some(Overlay::Form(_))) => in_form(app, key.code, has_control),
        // Esc and a letter in one read look like Alt with that letter.
        _ if has_control || key.modifiers.contains(Modifiers::ALT) => {}
        (_, Some(Overlay::Sheet(sheet))) if sheet.heeds_only_escape => {}
        (code, Some(Overlay::Sheet(_))) => in_sheet(app, code),
        (code, None) => on_page(app, code),
    }
}

fn distance(app: &App, code: KeyCode) -> Option<isize> {
    let page = app.drawn.page.max(1).cast_signed();
    Some(match code {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown => page,
        KeyCode::PageUp => -page,
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        _ => return None,
    })
}

fn in_sheet(app: &mut App, code: KeyCode) {
    let by = distance(app, if code == KeyCode::Char(' ') { KeyCode::PageDown } else { code });
    let Some(Overlay::Sheet(sheet)) = app.overlays.last_mut() else { return };
    match (code, by, sheet.question.is_some()) {
        (_, Some(by), _) => sheet.top = sheet.top.saturating_add_signed(by),
        (KeyCode::Char('y' | 'Y'), _, true) => {
            let question = sheet.question.take();
            app.overlays.pop();
            question.into_iter().for_each(|(_, errand)| app.send(errand, None));
        }
        (KeyCode::Char('n' | 'N' | 'q'), _, true) | (KeyCode::Enter | KeyCode::Char('q' | '?'), _, false) => {
            drop(app.overlays.pop())
        }
        _ => {}
    }
}

fn in_form(app: &mut App, code: KeyCode, has_control: bool) {
    let Some(Overlay::Form(form)) = app.overlays.last_mut() else { return };
    let count = form.fields.len();
    let edit = match (code, has_control) {
        (KeyCode::Tab | KeyCode::Down, _) => return form.focus = (form.focus + 1) % count,
        (KeyCode::BackTab | KeyCode::Up, _) => return form.focus = (form.focus + count - 1) % count,
        (KeyCode::Enter, _) if form.focus + 1 < count => return form.focus += 1,
        (KeyCode::Enter, _) => {
            let form = form.clone();
            return match form.errand() {
                Ok(errand) => {
                    app.overlays.pop();
                    app.send(errand, Some(form));
                }
                Err(refusal) => app.refuse(&refusal),
            };
        }
        (KeyCode::Char(letter), false) => InputRequest::InsertChar(letter),
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => InputRequest::DeletePrevChar,
        (KeyCode::Delete, _) => InputRequest::DeleteNextChar,
        (KeyCode::Left, false) => InputRequest::GoToPrevChar,
        (KeyCode::Right, false) => InputRequest::GoToNextChar,
        (KeyCode::Left, true) => InputRequest::GoToPrevWord,
        (KeyCode::Right, true) => InputRequest::GoToNextWord,
        (KeyCode::Home, _) | (KeyCode::Char('a'), true) => InputRequest::GoToStart,
        (KeyCode::End, _) | (KeyCode::Char('e'), true) => InputRequest::GoToEnd,
        (KeyCode::Char('w'), true) => InputRequest::DeletePrevWord,
        (KeyCode::Char('u'), true) => InputRequest::DeleteFromStart,
        (KeyCode::Char('k'), true) => InputRequest::DeleteTillEnd,
        _ => return,
    };
    form.fields[form.focus].1.handle(edit);
}

fn step(app: &mut App, by: isize, is_in_page: bool) {
    if is_in_page {
        return app.select_item(app.item().saturating_add_signed(by));
    }
    let mut rows = app.rows();
    let place = rows.iter().position(|row| *row == app.row).unwrap_or(0).saturating_add_signed(by);
    app.select(rows.swap_remove(place.min(rows.len() - 1)));
}

fn on_page(app: &mut App, code: KeyCode) {
    if let Some(by) = distance(app, code) {
        return step(app, by, app.is_in_page);
    }
    let (clock, has_items) = (Clock::new(Timestamp::now(), TimeZone::system()), !pages::names(app).is_empty());
    match code {
        KeyCode::Char('q') => app.wishes.push(Wish::Leave),
        KeyCode::Char('?') => app.overlays.push(Overlay::Sheet(offers::help(app, &clock))),
        KeyCode::Char('!') => app.select(Row::Needs),
        KeyCode::Left | KeyCode::Char('h') | KeyCode::Escape => app.is_in_page = false,
        KeyCode::Right | KeyCode::Char('l') => app.is_in_page = has_items,
        KeyCode::Tab | KeyCode::BackTab => app.is_in_page = has_items && !app.is_in_page,
        KeyCode::Enter if has_items && !app.is_in_page => app.is_in_page = true,
        KeyCode::Char('J') => _ = app.move_tab(1),
        KeyCode::Char('K') => _ = app.move_tab(-1),
        KeyCode::Char('z') => {
            app.is_sidebar_hidden ^= true;
            app.store_layout();
        }
        KeyCode::Char(' ') => fold(app),
        _ => match offers::all(app, &clock).into_iter().find(|offer| offer.key == code) {
            Some(offer) => act(app, offer.action),
            None if code == KeyCode::Enter && has_items => {
                app.overlays.push(Overlay::Sheet(pages::in_full(app, &clock)))
            }
            None => app.said = format!("{} does nothing here.", offers::key_name(code)),
        },
    }
}

fn fold(app: &mut App) {
    let Some(team) = app.row.team().cloned() else { return };
    if !app.folded.remove(&team) {
        app.folded.insert(team.clone());
        app.select(Row::Team(team));
    }
    app.store_layout();
}

fn act(app: &mut App, action: Action) {
    match action {
        Action::Errand(_) if app.shifted_at.is_some_and(|at| at.elapsed() < TIME_TO_READ) => {
            app.said = "This is another item; press again.".into();
        }
        Action::Errand(errand) => app.send(errand, None),
        Action::Sheet(sheet) => app.overlays.push(Overlay::Sheet(sheet)),
        Action::Form(form) => app.overlays.push(Overlay::Form(form)),
        Action::Select(row) => {
            row.team().into_iter().for_each(|team| _ = app.folded.remove(team));
            app.select(row);
        }
        Action::Wish(wish) => app.wishes.push(wish),
    }
}

fn point(app: &mut App, mouse: MouseEvent) {
    let place = Position::new(mouse.column, mouse.row);
    let by = match mouse.kind {
        MouseEventKind::ScrollDown => 1,
        MouseEventKind::ScrollUp => -1,
        MouseEventKind::Down(MouseButton::Left) => {
            let found =
                app.drawn.targets.iter().rfind(|(area, _)| area.contains(place)).map(|(_, target)| target.clone());
            return found.into_iter().for_each(|target| click(app, target));
        }
        _ => return,
    };
    match app.overlays.last_mut() {
        Some(Overlay::Sheet(sheet)) => sheet.top = sheet.top.saturating_add_signed(by * WHEEL),
        Some(Overlay::Form(_)) => {}
        None if app.drawn.sidebar.contains(place) => step(app, by, false),
        None => step(app, by, true),
    }
}

fn click(app: &mut App, target: Target) {
    app.said.clear();
    match (target, app.overlays.last_mut()) {
        (Target::Key(code), _) => press(app, code.into()),
        (Target::Field(index), Some(Overlay::Form(form))) => form.focus = index.min(form.fields.len() - 1),
        (Target::Row(row), None) => app.select(row),
        (Target::Item(name), None) => match pages::names(app).iter().position(|each| *each == name) {
            Some(place) if app.is_in_page && place == app.item() => on_page(app, KeyCode::Enter),
            Some(place) => {
                app.is_in_page = true;
                app.select_item(place);
            }
            None => {}
        },
        _ => {}
    }
}
