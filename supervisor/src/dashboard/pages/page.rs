//! What every page provides.

use ratatui::{layout::Constraint, text::Span};

use crate::{
    dashboard::{shortcut::Shortcut, text::Text},
    presentation::time::Clock,
};

/// A page gives content, not positions. `cells` and `detail` are called only for items that are on the screen.
pub trait Page {
    fn title(&self) -> String;
    /// The lines above the list.
    fn head(&self, clock: &Clock) -> Text;
    /// Lines to show below a tab's screen.
    fn status_lines(&self) -> Vec<Vec<Span<'static>>> {
        Vec::new()
    }

    /// An id for each item, which stays the same while the list changes around it.
    fn item_ids(&self) -> Vec<String>;
    fn columns(&self, _width: u16) -> Vec<Constraint> {
        Vec::new()
    }
    fn cells(&self, _index: usize, _clock: &Clock) -> Vec<Span<'static>> {
        Vec::new()
    }
    /// The item in full, for below the list.
    fn detail(&self, _index: usize, _clock: &Clock) -> Text {
        Text::default()
    }
    /// The keys that apply to the page and the item at `index`, which is out of range if there is no item.
    fn shortcuts(&self, index: usize) -> Vec<Shortcut>;
    /// The index to select when the page opens.
    fn first_item(&self) -> usize {
        0
    }
}
