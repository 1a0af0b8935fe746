//! The registry: daemon state that belongs to no single Team. It has the workspaces, Recently Closed, the peers,
//! the pools and the intakes.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Inventory, Place, Table};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registry {
    /// By the path of the git folder.
    pub workspaces: Table<String, Workspace>,
    /// Closes by number, so oldest first. A restored close is kept, so that restoring it again does nothing.
    pub closes: Table<u64, Inventory>,
    /// By name, in lower case.
    pub peers: Table<String, super::Peer>,
    /// By name, in lower case. No pool has the name of a peer.
    pub pools: Table<String, super::Pool>,
    /// By `Intake::key`.
    pub intakes: Table<String, super::Intake>,
}

/// One git repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub git_folder: PathBuf,
    /// The checkouts in which the workspace's Teams were made. The first gives the workspace its name.
    pub folders: Vec<PathBuf>,
    #[serde(flatten)]
    pub layout: Layout,
}

/// How the owner has arranged a workspace. The daemon stores this for clients.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Tab ids in display order. Tabs that are not listed come last, oldest first.
    pub tab_order: Vec<String>,
    pub panels: BTreeMap<String, String>,
}

impl Workspace {
    pub(crate) fn key(git_folder: &Path) -> String {
        git_folder.display().to_string()
    }
}

impl Registry {
    /// Adds the workspace of a new Team, or adds the Team's checkout to the existing workspace.
    pub fn enter(&mut self, place: &Place) {
        let (git_folder, folders) = (place.git_folder.clone(), vec![place.repository.clone()]);
        self.merge(&Workspace { git_folder, folders, layout: Layout::default() });
    }

    /// Adds what `other` has and the stored workspace lacks.
    pub(crate) fn merge(&mut self, other: &Workspace) {
        let key = Workspace::key(&other.git_folder);
        if self.workspaces.get(&key).is_none() {
            return self.workspaces.insert(key, other.clone());
        }
        let Workspace { git_folder: _, folders, layout: Layout { tab_order, panels } } = &mut self.workspaces[&key];
        folders.extend(other.folders.iter().filter(|folder| !folders.contains(folder)).cloned().collect::<Vec<_>>());
        for (place, tab) in other.layout.tab_order.iter().enumerate() {
            if !tab_order.contains(tab) {
                tab_order.insert(place.min(tab_order.len()), tab.clone());
            }
        }
        *panels = other.layout.panels.clone().into_iter().chain(std::mem::take(panels)).collect();
    }

    pub fn workspace_of(&self, place: &Place) -> Option<&Workspace> {
        self.workspaces.get(&Workspace::key(&place.git_folder))
    }

    /// The workspace with the innermost checkout that contains `folder`.
    pub fn workspace_at(&self, folder: &Path) -> Option<&Workspace> {
        let depth = |workspace: &Workspace| {
            workspace.folders.iter().filter(|own| folder.starts_with(own)).map(|own| own.components().count()).max()
        };
        self.workspaces.values().filter(|workspace| depth(workspace).is_some()).max_by_key(|workspace| depth(workspace))
    }

    /// The closes that have not been restored, newest first.
    pub fn recently_closed(&self) -> impl Iterator<Item = &Inventory> {
        self.closes.values().rev().filter(|inventory| inventory.state != super::CloseState::Restored)
    }
}
