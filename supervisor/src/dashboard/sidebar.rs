//! Which rows the sidebar has, and how the owner has arranged them.
//!
//! The daemon stores the arrangement with each workspace, so it is the same the next time the dashboard opens.

use std::collections::BTreeSet;

use jiff::Timestamp;
use nightcrew_core::{
    api::{
        DaemonRequest, Request,
        view::{TabView, TeamView, WorkspaceView},
    },
    ids::TeamId,
    state::{Layout, Role},
};

use super::{row::Row, snapshot::DaemonSnapshot};

// The keys under which a workspace's `panels` store the arrangement.
const HIDDEN: &str = "sidebar_hidden";
const READ: &str = "inbox_read";
const FOLDED: &str = "folded";

pub struct Sidebar {
    pub is_hidden: bool,
    /// The Teams whose tabs are not listed.
    pub folded: BTreeSet<TeamId>,
    tab_order: Vec<String>,
    /// The time of the newest message that the owner has seen in the inbox.
    pub inbox_read: Timestamp,
}

impl Sidebar {
    pub fn load(workspaces: &[WorkspaceView]) -> Self {
        let stored = |key: &'static str| workspaces.iter().filter_map(move |workspace| workspace.panels.get(key));
        Self {
            is_hidden: stored(HIDDEN).any(|value| value == "true"),
            folded: stored(FOLDED).flat_map(|ids| ids.split_whitespace()).map(|id| TeamId(id.into())).collect(),
            tab_order: workspaces.iter().flat_map(|workspace| workspace.tab_order.clone()).collect(),
            inbox_read: stored(READ).filter_map(|at| at.parse().ok()).max().unwrap_or_default(),
        }
    }

    /// The request that stores the arrangement with one workspace. What belongs to no workspace, such as whether the
    /// sidebar is hidden, is stored with every one, so that closing one does not lose it.
    pub fn save_request(&self, workspace: &WorkspaceView) -> Option<Request> {
        let folder = workspace.folders.first().cloned()?;
        let folded: Vec<&str> =
            workspace.teams.iter().filter(|id| self.folded.contains(id)).map(|id| id.0.as_str()).collect();
        let mut panels = workspace.panels.clone();
        let own =
            [(HIDDEN, self.is_hidden.to_string()), (READ, self.inbox_read.to_string()), (FOLDED, folded.join(" "))];
        panels.extend(own.map(|(key, value)| (key.to_owned(), value)));
        let tab_order = self.tab_order.iter().filter(|id| workspace.tab_order.contains(id)).cloned().collect();
        Some(DaemonRequest::WorkspaceArrange { folder, layout: Layout { tab_order, panels } }.into())
    }

    /// Puts tabs that are new at the end of the order.
    pub fn add_new_tabs(&mut self, workspaces: &[WorkspaceView]) {
        for id in workspaces.iter().flat_map(|workspace| &workspace.tab_order) {
            if !self.tab_order.contains(id) {
                self.tab_order.push(id.clone());
            }
        }
    }

    pub fn rows(&self, snapshot: &DaemonSnapshot) -> Vec<Row> {
        let (mut rows, status) = (vec![Row::Needs, Row::Inbox], &snapshot.status);
        for workspace in status.workspaces.iter().filter(|workspace| !workspace.teams.is_empty()) {
            rows.extend(workspace.folders.first().cloned().map(Row::Workspace));
            for team in workspace.teams.iter().filter_map(|id| snapshot.team(id)) {
                rows.push(Row::Team(team.id.clone()));
                if !self.folded.contains(&team.id) {
                    rows.extend(self.tabs_of(team).into_iter().map(|tab| Row::Tab(team.id.clone(), tab.id.clone())));
                    rows.extend((!team.crons.is_empty()).then(|| Row::Crons(team.id.clone())));
                    rows.extend((!team.blueprints.is_empty()).then(|| Row::Blueprints(team.id.clone())));
                }
            }
            rows.extend(workspace.folders.first().cloned().map(Row::Map));
        }
        rows.extend((!snapshot.debt.is_empty()).then_some(Row::Debt));
        rows.push(Row::Closed);
        rows
    }

    fn tabs_of<'a>(&self, team: &'a TeamView) -> Vec<&'a TabView> {
        let mut tabs: Vec<&TabView> = team.tabs.iter().collect();
        tabs.sort_by_cached_key(|tab| (group(tab), self.tab_order.iter().position(|id| *id == tab.id)));
        tabs
    }

    /// Swaps the tab with its neighbour. `None` if it has no neighbour of the same group on that side.
    pub fn move_tab(&mut self, team: &TeamView, tab: &TabView, by: isize) -> Option<()> {
        let tabs = self.tabs_of(team);
        let neighbour = tabs.get(tabs.iter().position(|each| each.id == tab.id)?.checked_add_signed(by)?);
        let position = |tab: &TabView| self.tab_order.iter().position(|id| *id == tab.id);
        let (own, other) = (position(tab)?, position(neighbour.filter(|other| group(other) == group(tab))?)?);
        self.tab_order.swap(own, other);
        Some(())
    }

    pub fn unread(&self, snapshot: &DaemonSnapshot) -> usize {
        snapshot.inbox.iter().rev().take_while(|entry| entry.at > self.inbox_read).count()
    }
}

/// The order of a Team's tabs: managers, then Workers, then shells.
fn group(tab: &TabView) -> u8 {
    match tab.role {
        Role::Worker => 1,
        Role::Shell => 2,
        _ => 0,
    }
}
