//! The sidebar's rows. Each stands for a page.

use std::path::PathBuf;

use nightcrew_core::{
    api::view::{TabView, TeamView},
    ids::TeamId,
    state::{ItemState, Role},
};
use ratatui::{style::Style, text::Span};

use super::{
    app::App,
    pages,
    text::{BAD, BUSY, FAINT, PLAIN, STRONG, WAITS, span, style_of, toned},
};
use crate::presentation;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Row {
    Needs,
    Inbox,
    Workspace(PathBuf),
    Team(TeamId),
    Tab(TeamId, String),
    Crons(TeamId),
    Blueprints(TeamId),
    Map(PathBuf),
    Debt,
    Closed,
}

impl Row {
    pub fn team(&self) -> Option<&TeamId> {
        match self {
            Self::Team(team) | Self::Tab(team, _) | Self::Crons(team) | Self::Blueprints(team) => Some(team),
            _ => None,
        }
    }
}

/// The left side gives way to the right.
pub struct Label {
    pub left: Vec<Span<'static>>,
    pub right: Span<'static>,
    /// A second line.
    pub under: Option<Span<'static>>,
}

/// Managers, then Workers, then shells.
fn group(tab: &TabView) -> u8 {
    match tab.role {
        Role::Worker => 1,
        Role::Shell => 2,
        _ => 0,
    }
}

impl App {
    pub fn rows(&self) -> Vec<Row> {
        let (mut rows, status) = (vec![Row::Needs, Row::Inbox], &self.world.status);
        for workspace in status.workspaces.iter().filter(|workspace| !workspace.teams.is_empty()) {
            rows.extend(workspace.folders.first().cloned().map(Row::Workspace));
            for team in workspace.teams.iter().filter_map(|id| self.world.team(id)) {
                rows.push(Row::Team(team.id.clone()));
                if !self.folded.contains(&team.id) {
                    rows.extend(self.tabs_of(team).into_iter().map(|tab| Row::Tab(team.id.clone(), tab.id.clone())));
                    rows.extend((!team.crons.is_empty()).then(|| Row::Crons(team.id.clone())));
                    rows.extend((!team.blueprints.is_empty()).then(|| Row::Blueprints(team.id.clone())));
                }
            }
            rows.extend(workspace.folders.first().cloned().map(Row::Map));
        }
        rows.extend((!self.world.debt.is_empty()).then_some(Row::Debt));
        rows.push(Row::Closed);
        rows
    }

    fn tabs_of<'a>(&self, team: &'a TeamView) -> Vec<&'a TabView> {
        let mut tabs: Vec<&TabView> = team.tabs.iter().collect();
        tabs.sort_by_cached_key(|tab| (group(tab), self.tab_order.iter().position(|id| *id == tab.id)));
        tabs
    }

    /// Swaps the selected tab with its neighbour of the same group.
    pub fn move_tab(&mut self, by: isize) -> Option<()> {
        let (tab, tabs) = (self.tab()?, self.tabs_of(self.team()?));
        let neighbour = tabs.get(tabs.iter().position(|each| each.id == tab.id)?.checked_add_signed(by)?);
        let place = |tab: &TabView| self.tab_order.iter().position(|id| *id == tab.id);
        let (own, other) = (place(tab)?, place(neighbour.filter(|other| group(other) == group(tab))?)?);
        self.tab_order.swap(own, other);
        self.store_layout();
        Some(())
    }

    pub fn unread(&self) -> usize {
        self.world.inbox.iter().rev().take_while(|entry| entry.at > self.inbox_read).count()
    }

    pub fn label(&self, row: &Row) -> Label {
        let count = |count: usize, style: Style| span(if count > 0 { count.to_string() } else { String::new() }, style);
        let team = row.team().and_then(|id| self.world.team(id));
        let (left, right) = match (row, team) {
            (Row::Needs, _) => match pages::needs::count(&self.world) {
                0 => (span("Needs you", PLAIN), span("nothing", FAINT)),
                waiting => (span("Needs you", BAD.bold()), count(waiting, BAD.bold())),
            },
            (Row::Inbox, _) if self.unread() > 0 => {
                (span("Inbox", STRONG), span(format!("{} new", self.unread()), WAITS))
            }
            (Row::Inbox, _) => (span("Inbox", PLAIN), count(self.world.inbox.len(), FAINT)),
            (Row::Workspace(folder), _) => {
                (span(format!("{}/", folder.file_name().unwrap_or_default().display()), STRONG), Span::default())
            }
            (Row::Team(id), Some(team)) => (
                span(format!("{} {}", if self.folded.contains(id) { "▸" } else { "▾" }, team.name), STRONG),
                toned(presentation::plan::progress(team)),
            ),
            (Row::Tab(_, id), Some(team)) => {
                return team.tabs.iter().find(|tab| tab.id == *id).map_or_else(|| self.label(&Row::Needs), tab_label);
            }
            (Row::Crons(_), Some(team)) => (span("  ↻ crons", PLAIN), count(team.crons.len(), FAINT)),
            (Row::Blueprints(_), Some(team)) => {
                match team.blueprints.iter().any(|blueprint| blueprint.running.is_some()) {
                    true => (span("  ≡ Blueprints", PLAIN), span("running", BUSY)),
                    false => (span("  ≡ Blueprints", PLAIN), count(team.blueprints.len(), FAINT)),
                }
            }
            (Row::Map(_), _) => (span("◈ Map", PLAIN), Span::default()),
            (Row::Debt, _) => (span("Cleanup debt", PLAIN), count(self.world.debt.len(), WAITS)),
            _ => (span("Recently Closed", PLAIN), count(self.world.closed.len(), FAINT)),
        };
        Label { left: vec![left], right, under: None }
    }
}

fn tab_label(tab: &TabView) -> Label {
    let (sign, tone) = presentation::tab::sign(tab);
    let style = style_of(tone);
    let about = tab
        .task
        .as_ref()
        .map(ToString::to_string)
        .or(tab.kind.clone())
        .or(tab.command.as_ref().map(|command| format!("$ {command}")));
    let about = about.or(tab.code.clone());
    let peer = tab.peer.as_ref().map(|peer| format!("@{peer}"));
    let items = &tab.checklist;
    let progress = (!items.is_empty())
        .then(|| format!("{}/{}", items.iter().filter(|item| item.state == ItemState::Done).count(), items.len()));
    let is_proposed = items.iter().any(|item| item.unreviewed);
    let parts: Vec<String> = [progress.map(|count| count + if is_proposed { "+?" } else { "" }), peer, about]
        .into_iter()
        .flatten()
        .collect();
    Label {
        left: vec![span(format!("  {sign} "), style), span(&tab.name, PLAIN)],
        right: span(presentation::tab::state(tab), style),
        under: (!parts.is_empty())
            .then(|| (parts.join(" "), if is_proposed { WAITS } else { FAINT }))
            .or(tab.failure.clone().map(|failure| (failure, BAD)))
            .map(|(text, style)| span(format!("      {text}"), style)),
    }
}
