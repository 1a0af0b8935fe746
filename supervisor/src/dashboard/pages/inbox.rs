//! The messages to the owner, newest first.

use nightcrew_core::{api::view::TeamView, state::InboxEntry};
use ratatui::{
    layout::Constraint::{self, Fill, Length},
    text::Span,
};

use super::Page;
use crate::{
    dashboard::{
        form::{Form, FormKind},
        shortcut::{Action, Shortcut, shortcut},
        snapshot::DaemonSnapshot,
        text::{FAINT, PLAIN, STRONG, Text, span},
    },
    presentation::time::Clock,
};

pub struct InboxPage<'a>(pub &'a DaemonSnapshot);

impl InboxPage<'_> {
    fn entry(&self, index: usize) -> &InboxEntry {
        &self.0.inbox[self.0.inbox.len() - 1 - index]
    }
}

impl Page for InboxPage<'_> {
    fn title(&self) -> String {
        "Inbox".into()
    }

    fn head(&self, _: &Clock) -> Text {
        Text::plain(if self.0.inbox.is_empty() { "Answers and messages to you come here." } else { "" })
    }

    fn item_ids(&self) -> Vec<String> {
        self.0.inbox.iter().rev().map(|entry| format!("{} {}", entry.team, entry.id)).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Length(12), Fill(1), Length(10)]
    }

    fn cells(&self, index: usize, clock: &Clock) -> Vec<Span<'static>> {
        let entry = self.entry(index);
        vec![span(&entry.from, STRONG), span(&entry.text, PLAIN), span(clock.ago(entry.at), FAINT)]
    }

    fn detail(&self, index: usize, clock: &Clock) -> Text {
        let entry = self.entry(index);
        let head = format!("{} from {} in {}, {}", entry.kind, entry.from, entry.team, clock.date(entry.at));
        Text::default().with(head, FAINT).with(&entry.text, PLAIN)
    }

    fn shortcuts(&self, index: usize) -> Vec<Shortcut> {
        let entry = (index < self.0.inbox.len()).then(|| self.entry(index));
        Vec::from_iter(entry.and_then(|entry| {
            let is_there =
                |team: &&TeamView| team.name == entry.team && team.tabs.iter().any(|tab| tab.name == entry.from);
            let team = self.0.status.teams.iter().find(is_there)?.id.clone();
            Some(shortcut('m', "reply", Action::Form(Form::new(FormKind::Send { team, to: entry.from.clone() }))))
        }))
    }
}
