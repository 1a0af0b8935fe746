//! Applies keys, pasted text and the mouse to the app.

use std::time::Duration;

use jiff::{Timestamp, tz::TimeZone};
use ratatui::layout::Position;
use termina::{
    Event,
    event::{KeyCode, KeyEvent, Modifiers, MouseButton, MouseEvent, MouseEventKind},
};
use tui_input::InputRequest;

use super::{
    app::{App, ClickTarget},
    available_keys,
    overlay::{Dialog, Overlay},
    row::Row,
    shortcut::{Action, IoRequest, key_name},
};
use crate::presentation::time::Clock;

const LINES_PER_WHEEL_STEP: isize = 3;
/// A key that comes within this time after another item has taken the selected one's place was meant for the old one.
const TIME_TO_READ: Duration = Duration::from_secs(1);

pub fn handle(app: &mut App, event: Event) {
    match (event, app.overlays.last_mut()) {
        (Event::Key(key), _) => press(app, key),
        (Event::Mouse(mouse), _) => on_mouse(app, mouse),
        // Only a form takes pasted text. Anywhere else its letters would be taken for shortcuts.
        (Event::Paste(text), Some(Overlay::Form(form))) => form.paste(&text),
        _ => {}
    }
}

fn press(app: &mut App, key: KeyEvent) {
    app.message.clear();
    let has_control = key.modifiers.contains(Modifiers::CONTROL);
    match (key.code, app.overlays.last()) {
        (KeyCode::Char('l'), _) if has_control => app.io_requests.push(IoRequest::Redraw),
        (KeyCode::Char('c'), None) if has_control => app.io_requests.push(IoRequest::Quit),
        (KeyCode::Char('c'), _) if has_control => drop(app.overlays.pop()),
        (KeyCode::Escape, Some(_)) => drop(app.overlays.pop()),
        (_, Some(Overlay::Form(_))) => in_form(app, key.code, has_control),
        // Alt is ignored, since Esc and a letter that arrive in one read look like Alt with that letter.
        _ if has_control || key.modifiers.contains(Modifiers::ALT) => {}
        (_, Some(Overlay::Dialog(dialog))) if dialog.ignores_all_but_escape => {}
        (code, Some(Overlay::Dialog(_))) => in_dialog(app, code),
        (code, None) => on_page(app, code),
    }
}

fn distance(app: &App, code: KeyCode) -> Option<isize> {
    let page = app.last_frame.page.max(1).cast_signed();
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

fn in_dialog(app: &mut App, code: KeyCode) {
    let by = distance(app, if code == KeyCode::Char(' ') { KeyCode::PageDown } else { code });
    let Some(Overlay::Dialog(dialog)) = app.overlays.last_mut() else { return };
    match (code, by, dialog.question.is_some()) {
        (_, Some(by), _) => dialog.top = dialog.top.saturating_add_signed(by),
        (KeyCode::Char('y' | 'Y'), _, true) => {
            let question = dialog.question.take();
            app.overlays.pop();
            question.into_iter().for_each(|(_, action)| app.send(action, None));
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
            return match form.action() {
                Ok(action) => {
                    app.overlays.pop();
                    app.send(action, Some(form));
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

fn step(app: &mut App, by: isize, page_has_focus: bool) {
    if page_has_focus {
        return app.select_item(app.item().saturating_add_signed(by));
    }
    let mut rows = app.rows();
    let index = rows.iter().position(|row| *row == app.row).unwrap_or(0).saturating_add_signed(by);
    app.select(rows.swap_remove(index.min(rows.len() - 1)));
}

fn on_page(app: &mut App, code: KeyCode) {
    if let Some(by) = distance(app, code) {
        return step(app, by, app.page_has_focus);
    }
    let (clock, has_items) = (Clock::new(Timestamp::now(), TimeZone::system()), !app.item_ids().is_empty());
    match code {
        KeyCode::Char('q') => app.io_requests.push(IoRequest::Quit),
        KeyCode::Char('?') => app.overlays.push(Overlay::Dialog(available_keys::help(app, &clock))),
        KeyCode::Char('!') => app.select(Row::Needs),
        KeyCode::Left | KeyCode::Char('h') | KeyCode::Escape => app.page_has_focus = false,
        KeyCode::Right | KeyCode::Char('l') => app.page_has_focus = has_items,
        KeyCode::Tab | KeyCode::BackTab => app.page_has_focus = has_items && !app.page_has_focus,
        KeyCode::Enter if has_items && !app.page_has_focus => app.page_has_focus = true,
        KeyCode::Char('J') => app.move_tab(1),
        KeyCode::Char('K') => app.move_tab(-1),
        KeyCode::Char('z') => {
            app.sidebar.is_hidden ^= true;
            app.save_layout();
        }
        KeyCode::Char(' ') => fold(app),
        _ => match available_keys::all(app, &clock).into_iter().find(|shortcut| shortcut.key == code) {
            Some(shortcut) => act(app, shortcut.action),
            None if code == KeyCode::Enter && has_items => {
                app.overlays.push(Overlay::Dialog(item_in_full(app, &clock)))
            }
            None => app.message = format!("{} does nothing here.", key_name(code)),
        },
    }
}

fn item_in_full(app: &App, clock: &Clock) -> Dialog {
    let page = app.page();
    Dialog::new(page.title(), page.detail(app.item(), clock)).wide()
}

fn fold(app: &mut App) {
    let Some(team) = app.row.team().cloned() else { return };
    if !app.sidebar.folded.remove(&team) {
        app.sidebar.folded.insert(team.clone());
        app.select(Row::Team(team));
    }
    app.save_layout();
}

fn act(app: &mut App, action: Action) {
    match action {
        Action::Daemon(_) if app.selection_shifted_at.is_some_and(|at| at.elapsed() < TIME_TO_READ) => {
            app.message = "This is another item; press again.".into();
        }
        Action::Daemon(action) => app.send(action, None),
        Action::Dialog(dialog) => app.overlays.push(Overlay::Dialog(dialog)),
        Action::Form(form) => app.overlays.push(Overlay::Form(form)),
        Action::Select(row) => {
            row.team().into_iter().for_each(|team| _ = app.sidebar.folded.remove(team));
            app.select(row);
        }
        Action::Io(request) => app.io_requests.push(request),
    }
}

fn on_mouse(app: &mut App, mouse: MouseEvent) {
    let point = Position::new(mouse.column, mouse.row);
    let by = match mouse.kind {
        MouseEventKind::ScrollDown => 1,
        MouseEventKind::ScrollUp => -1,
        MouseEventKind::Down(MouseButton::Left) => {
            let found =
                app.last_frame.targets.iter().rfind(|(area, _)| area.contains(point)).map(|(_, target)| target.clone());
            return found.into_iter().for_each(|target| click(app, target));
        }
        _ => return,
    };
    match app.overlays.last_mut() {
        Some(Overlay::Dialog(dialog)) => dialog.top = dialog.top.saturating_add_signed(by * LINES_PER_WHEEL_STEP),
        Some(Overlay::Form(_)) => {}
        None if app.last_frame.sidebar.contains(point) => step(app, by, false),
        None => step(app, by, true),
    }
}

fn click(app: &mut App, target: ClickTarget) {
    app.message.clear();
    match (target, app.overlays.last_mut()) {
        (ClickTarget::Key(code), _) => press(app, code.into()),
        (ClickTarget::Field(index), Some(Overlay::Form(form))) => form.focus = index.min(form.fields.len() - 1),
        (ClickTarget::Row(row), None) => app.select(row),
        (ClickTarget::Item(name), None) => match app.item_ids().iter().position(|each| *each == name) {
            Some(index) if app.page_has_focus && index == app.item() => on_page(app, KeyCode::Enter),
            Some(index) => {
                app.page_has_focus = true;
                app.select_item(index);
            }
            None => {}
        },
        _ => {}
    }
}
