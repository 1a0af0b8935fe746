//! What every page provides.

use ratatui::{layout::Constraint, text::Span};

use crate::{
    dashboard::{shortcut::Shortcut, text::Text},
    presentation::time::Clock,
};

/// A page says nothing of places. Only the items on the screen are ever put into words.
pub trait Page {
    fn title(&self) -> String;
    fn head(&self, clock: &Clock) -> Text;
    /// Lines of their own under a terminal.
    fn status_lines(&self) -> Vec<Vec<Span<'static>>> {
        Vec::new()
    }

    /// Of its items. They stay the same while the list changes around them.
    fn item_ids(&self) -> Vec<String>;
    fn columns(&self, _width: u16) -> Vec<Constraint> {
        Vec::new()
    }
    fn cells(&self, _place: usize, _clock: &Clock) -> Vec<Span<'static>> {
        Vec::new()
    }
    fn detail(&self, _place: usize, _clock: &Clock) -> Text {
        Text::default()
    }
    /// `place` is past the end where there is no item.
    fn shortcuts(&self, index: usize) -> Vec<Shortcut>;
    fn first_item(&self) -> usize {
        0
    }
}
