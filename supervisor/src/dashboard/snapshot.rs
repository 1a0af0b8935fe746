//! What the dashboard last read from the daemon.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use nightcrew_core::{
    api::view::{LaneView, StatusView, TabView, TaskDetail, TeamView},
    ids::{TaskId, TeamId},
    state::{InboxEntry, Inventory},
};
use nightcrew_workers::map::Map;

use super::row::Row;

#[derive(Clone)]
pub struct DaemonSnapshot {
    pub status: StatusView,
    /// The lanes that were kept after their tasks ended.
    pub debt: Arc<Vec<LaneView>>,
    pub closed: Arc<Vec<Inventory>>,
    pub inbox: Arc<Vec<InboxEntry>>,
    /// The selected task in full.
    pub detail: Option<(TeamId, TaskDetail)>,
    /// The map of the workspace at this folder, while its page is open.
    pub map: Option<Arc<(PathBuf, Map)>>,
}

impl DaemonSnapshot {
    pub fn new(status: StatusView) -> Self {
        Self { status, debt: Arc::default(), closed: Arc::default(), inbox: Arc::default(), detail: None, map: None }
    }

    pub fn team(&self, id: &TeamId) -> Option<&TeamView> {
        self.status.teams.iter().find(|team| team.id == *id)
    }

    /// The tab that `row` stands for, if it is a tab's row.
    pub fn tab(&self, row: &Row) -> Option<&TabView> {
        let Row::Tab(team, id) = row else { return None };
        self.team(team)?.tabs.iter().find(|tab| tab.id == *id)
    }

    /// The Teams of the workspace at `folder`.
    pub fn teams_at<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a TeamView> {
        let own =
            self.status.workspaces.iter().filter(move |workspace| workspace.folders.iter().any(|each| each == folder));
        own.flat_map(|workspace| &workspace.teams).filter_map(|id| self.team(id))
    }
}

/// The details that are on the screen. They are read from the daemon only while they are.
#[derive(Clone, Default, PartialEq)]
pub struct OpenDetails {
    pub task: Option<(TeamId, TaskId)>,
    pub map: Option<PathBuf>,
}
