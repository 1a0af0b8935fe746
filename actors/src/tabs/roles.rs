//! The access, tools and variables that each role's program is started with. Which requests a role may make, and
//! whether it is restarted after it dies, is decided in the core.

use nightcrew_core::state::{Charter, LaunchOrder, Tab};
use nightcrew_workers::providers::Access;

use crate::role_profile::RoleProfile;

pub fn profile<R: TabRole>(charter: &Charter, tab: &Tab, order: &LaunchOrder) -> RoleProfile {
    let identity = [
        ("NIGHTCREW_TEAM", charter.name.clone()),
        ("NIGHTCREW_TAB", tab.name.clone()),
        ("NIGHTCREW_ROLE", tab.role.to_string()),
        ("NIGHTCREW_SESSION", order.session.0.clone()),
    ];
    let model = order.model.clone().map(|model| ("NIGHTCREW_MODEL", model));
    let variables = identity.into_iter().chain(model).chain(R::variables(order));
    RoleProfile {
        access: match R::ACCESS {
            // A Worker without a task, or a restored one whose lane is gone, runs in canonical and must not write
            // there.
            Access::OwnFolder if order.folder == charter.canonical() && !order.is_in_place => Access::Read,
            access => access,
        },
        is_sealed: R::IS_SEALED,
        has_tools: R::HAS_TOOLS,
        variables: variables.map(|(name, value)| (name.to_owned(), value)).collect(),
    }
}

pub trait TabRole: Unpin + 'static {
    /// What the role may write to, unless the owner has given every agent full access.
    const ACCESS: Access;
    /// Whether only the daemon may give the tab input.
    const IS_SEALED: bool = false;
    /// If false, the agent gets no tools even if its provider has some.
    const HAS_TOOLS: bool = true;

    fn variables(_: &LaunchOrder) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

/// Also a pair's lead. Both run in canonical, among the owner's own work, and so may edit nothing.
pub struct Orchestrator;

impl TabRole for Orchestrator {
    const ACCESS: Access = Access::Read;
}

pub struct Challenger;

impl TabRole for Challenger {
    const ACCESS: Access = Access::Full;
}

pub struct Advisor;

impl TabRole for Advisor {
    const ACCESS: Access = Access::Read;
    const IS_SEALED: bool = true;
    const HAS_TOOLS: bool = false;
}

pub struct Planner;

impl TabRole for Planner {
    const ACCESS: Access = Access::Read;
}

pub struct Curator;

impl TabRole for Curator {
    const ACCESS: Access = Access::Read;
    const IS_SEALED: bool = true;
}

/// Also the Cartographer.
pub struct Worker;

impl TabRole for Worker {
    const ACCESS: Access = Access::OwnFolder;

    fn variables(order: &LaunchOrder) -> Vec<(&'static str, String)> {
        order.task.iter().map(|task| ("NIGHTCREW_TASK", task.0.clone())).collect()
    }
}

pub struct Shell;

impl TabRole for Shell {
    const ACCESS: Access = Access::Full;

    /// A pager would wait for a key that no one presses.
    fn variables(_: &LaunchOrder) -> Vec<(&'static str, String)> {
        vec![("PAGER", "cat".into()), ("GIT_PAGER", "cat".into())]
    }
}
