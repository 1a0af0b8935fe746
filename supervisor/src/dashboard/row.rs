//! A row of the sidebar. Each row opens one page.

use std::path::PathBuf;

use nightcrew_core::ids::TeamId;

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
