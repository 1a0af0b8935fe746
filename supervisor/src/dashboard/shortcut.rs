//! A key that does something on the current page, and what it can do.

use nightcrew_core::{api::Request, ids::Nonce};
use termina::event::KeyCode;

use super::{daemon_action::DaemonAction, form::Form, overlay::Dialog, row::Row, text::Text};

pub struct Shortcut {
    pub key: KeyCode,
    pub label: String,
    pub action: Action,
}

pub enum Action {
    Daemon(DaemonAction),
    Dialog(Dialog),
    Form(Form),
    Select(Row),
    Io(IoRequest),
}

/// Work that the app leaves to the event loop, because it needs the terminal or a thread.
pub enum IoRequest {
    Quit,
    Redraw,
    /// With the form that it came from, which is opened again if the action is refused.
    Perform(Box<DaemonAction>, Option<Form>),
    SaveLayout(Request),
    Attach {
        launch: Nonce,
        name: String,
    },
}

/// The key `'\n'` stands for Enter.
pub fn shortcut(key: char, label: impl Into<String>, action: Action) -> Shortcut {
    Shortcut { key: if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) }, label: label.into(), action }
}

/// Asks `question` first. `verb` is the footer's label for yes.
pub fn confirm(verb: &'static str, question: impl AsRef<str>, action: DaemonAction) -> Action {
    Action::Dialog(Dialog::new("Go on?", Text::plain(question)).asking(verb, action))
}

pub fn key_name(key: KeyCode) -> String {
    match key {
        KeyCode::Char(letter) => letter.to_string(),
        KeyCode::Escape => "Esc".into(),
        KeyCode::Down => "↑↓".into(),
        key => format!("{key:?}"),
    }
}
