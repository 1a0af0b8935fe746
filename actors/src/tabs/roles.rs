//! What differs between the tab actors. What each role may ask for, and whether it is started again after it
//! dies, is the core's to decide.

use nightcrew_core::effect::LaunchOrder;
use nightcrew_workers::providers::Access;

pub trait Part: Unpin + 'static {
    /// Unless the owner has given every agent full access.
    const ACCESS: Access;
    /// No one but the daemon may give it input.
    const IS_SEALED: bool = false;

    /// It gets none, whatever its provider has.
    const HAS_TOOLS: bool = true;

    fn variables(_: &LaunchOrder) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}

/// Sits in canonical, among the owner's own work, and so edits nothing. So does a pair's lead.
pub struct Orchestrator;

impl Part for Orchestrator {
    const ACCESS: Access = Access::Read;
}

pub struct Challenger;

impl Part for Challenger {
    const ACCESS: Access = Access::Full;
}

pub struct Advisor;

impl Part for Advisor {
    const ACCESS: Access = Access::Read;
    const IS_SEALED: bool = true;
    const HAS_TOOLS: bool = false;
}

pub struct Planner;

impl Part for Planner {
    const ACCESS: Access = Access::Read;
}

pub struct Curator;

impl Part for Curator {
    const ACCESS: Access = Access::Read;
    const IS_SEALED: bool = true;
}

/// Also the Cartographer.
pub struct Worker;

impl Part for Worker {
    const ACCESS: Access = Access::OwnFolder;

    fn variables(order: &LaunchOrder) -> Vec<(&'static str, String)> {
        order.task.iter().map(|task| ("NIGHTCREW_TASK", task.0.clone())).collect()
    }
}

pub struct Shell;

impl Part for Shell {
    const ACCESS: Access = Access::Full;

    /// A pager would wait for a key that no one presses.
    fn variables(_: &LaunchOrder) -> Vec<(&'static str, String)> {
        vec![("PAGER", "cat".into()), ("GIT_PAGER", "cat".into())]
    }
}
