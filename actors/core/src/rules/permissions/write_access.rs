//! What the program in each role's tab may touch.

use std::path::Path;

use crate::state::{LaunchOrder, Role, TeamConfig};

/// Where a program may write, unless the owner has given every agent full access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteAccess {
    Nowhere,
    OwnFolder,
    Anywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoleRights {
    pub writes: WriteAccess,
    /// Whether anyone but the daemon may type at its terminal.
    pub takes_keys: bool,
    /// If false, the agent gets no tools even if its provider has some.
    pub has_tools: bool,
}

fn rights_of(role: Role) -> RoleRights {
    use WriteAccess::*;
    let (writes, takes_keys, has_tools) = match role {
        // These run in canonical, among the owner's own work.
        Role::Orchestrator | Role::Planner | Role::Lead => (Nowhere, true, true),
        Role::Curator => (Nowhere, false, true),
        Role::Advisor | Role::Reviewer => (Nowhere, false, false),
        Role::Worker | Role::Cartographer => (OwnFolder, true, true),
        Role::Challenger | Role::Shell => (Anywhere, true, true),
    };
    RoleRights { writes, takes_keys, has_tools }
}

/// The rights of one launch. A Worker without a task, or a restored one whose lane is gone, runs in canonical and
/// must not write there.
pub fn rights_of_launch(config: &TeamConfig, role: Role, order: &LaunchOrder) -> RoleRights {
    rights_in(config, role, &order.folder, order.is_in_place)
}

pub(super) fn rights_in(config: &TeamConfig, role: Role, folder: &Path, is_in_place: bool) -> RoleRights {
    let rights = rights_of(role);
    let is_visiting = rights.writes == WriteAccess::OwnFolder && folder == config.canonical() && !is_in_place;
    RoleRights { writes: if is_visiting { WriteAccess::Nowhere } else { rights.writes }, ..rights }
}
