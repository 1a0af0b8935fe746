//! Recently Closed: the closes that can be restored.

use nightcrew_core::{
    api::DaemonRequest,
    state::{CloseState, Inventory},
};
use ratatui::{
    layout::Constraint::{self, Fill, Length},
    text::Span,
};

use super::Page;
use crate::{
    dashboard::{
        daemon_action::DaemonAction,
        shortcut::{Action, Shortcut, shortcut},
        text::{FAINT, PLAIN, STRONG, Text, span},
    },
    presentation::{self, time::Clock},
};

pub struct ClosedPage<'a>(pub &'a [Inventory]);

impl Page for ClosedPage<'_> {
    fn title(&self) -> String {
        "Recently Closed".into()
    }

    fn head(&self, _: &Clock) -> Text {
        Text::plain(if self.0.is_empty() { "A Team that you close can be restored from here." } else { "" })
    }

    fn item_ids(&self) -> Vec<String> {
        self.0.iter().map(|inventory| inventory.id.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Length(4), Fill(1), Length(10)]
    }

    fn cells(&self, index: usize, clock: &Clock) -> Vec<Span<'static>> {
        let inventory = &self.0[index];
        let when = if inventory.state == CloseState::Closed {
            clock.ago(inventory.closed_at)
        } else {
            inventory.state.to_string()
        };
        vec![span(&inventory.id, STRONG), span(presentation::close::subject(inventory), PLAIN), span(when, FAINT)]
    }

    fn detail(&self, index: usize, _: &Clock) -> Text {
        Text::plain(presentation::close::describe(&self.0[index]))
    }

    fn shortcuts(&self, index: usize) -> Vec<Shortcut> {
        let restore =
            |inventory: &Inventory| DaemonAction::Restore(DaemonRequest::Restore { id: inventory.id.clone() }.into());
        Vec::from_iter(self.0.get(index).map(|inventory| shortcut('r', "restore", Action::Daemon(restore(inventory)))))
    }
}
