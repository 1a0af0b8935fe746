//! Cleanup debt: the lanes that were kept because they may hold work.

use indicatif::HumanBytes;
use nightcrew_core::api::view::LaneView;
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

pub struct DebtPage<'a>(pub &'a [LaneView]);

impl Page for DebtPage<'_> {
    fn title(&self) -> String {
        "Cleanup debt".into()
    }

    fn head(&self, _: &Clock) -> Text {
        Text::plain("These lanes were kept, since they may hold work.")
    }

    fn item_ids(&self) -> Vec<String> {
        self.0.iter().map(|lane| lane.branch.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Fill(1), Fill(1), Fill(3), Length(10)]
    }

    fn cells(&self, index: usize, _: &Clock) -> Vec<Span<'static>> {
        let lane = &self.0[index];
        let size = lane.bytes.map(|bytes| HumanBytes(bytes).to_string()).unwrap_or_default();
        vec![
            span(&lane.team, PLAIN),
            span(&lane.task.0, STRONG),
            span(lane.reason.as_deref().unwrap_or_default(), PLAIN),
            span(size, FAINT),
        ]
    }

    fn detail(&self, index: usize, _: &Clock) -> Text {
        Text::plain(presentation::lane::describe(&self.0[index]))
    }

    fn shortcuts(&self, _: usize) -> Vec<Shortcut> {
        vec![shortcut('C', "clean up", Action::Daemon(DaemonAction::Clean { confirmed: false }))]
    }
}
