//! What is shown on top of the page: a dialog or a form.

use ratatui::text::Line;

use super::{daemon_action::DaemonAction, form::Form, text::Text};

pub enum Overlay {
    Dialog(Dialog),
    Form(Form),
}

/// Text on top of the page. It stays until it is dismissed, or its question is answered.
#[derive(Clone, Default)]
pub struct Dialog {
    pub title: String,
    pub text: Text,
    /// The footer's label for yes, and the action that yes starts.
    pub question: Option<(&'static str, DaemonAction)>,
    pub is_refusal: bool,
    pub is_wide: bool,
    pub ignores_all_but_escape: bool,
    /// The first visible row.
    pub top: usize,
    /// A cache: the last width, and the text wrapped to it.
    pub rows: (u16, Vec<Line<'static>>),
}

impl Dialog {
    pub fn new(title: impl Into<String>, text: Text) -> Self {
        Self { title: title.into(), text, ..Self::default() }
    }

    pub fn asking(self, verb: &'static str, action: DaemonAction) -> Self {
        Self { question: Some((verb, action)), ..self }
    }

    pub fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }
}
