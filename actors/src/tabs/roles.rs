//! Turns a role's rights, from the core's table, into the access, tools and variables of its program.

use nightcrew_core::{
    WriteAccess, rights_of_launch,
    state::{LaunchOrder, Role, Tab, TeamConfig},
};
use nightcrew_workers::providers::Access;

use crate::role_profile::RoleProfile;

pub fn profile(config: &TeamConfig, tab: &Tab, order: &LaunchOrder) -> RoleProfile {
    // In a shell, a pager would wait for a key that no one presses.
    let pager = (tab.role == Role::Shell).then(|| "cat".to_owned());
    let variables = [
        ("NIGHTCREW_TEAM", Some(config.name.clone())),
        ("NIGHTCREW_TAB", Some(tab.name.clone())),
        ("NIGHTCREW_ROLE", Some(tab.role.to_string())),
        ("NIGHTCREW_SESSION", Some(order.session.0.clone())),
        ("NIGHTCREW_MODEL", order.model.clone()),
        ("NIGHTCREW_TASK", order.task.as_ref().map(|task| task.0.clone())),
        ("PAGER", pager.clone()),
        ("GIT_PAGER", pager),
    ];
    let rights = rights_of_launch(config, tab.role, order);
    RoleProfile {
        access: match rights.writes {
            WriteAccess::Nowhere => Access::Read,
            WriteAccess::OwnFolder => Access::OwnFolder,
            WriteAccess::Anywhere => Access::Full,
        },
        is_sealed: !rights.takes_keys,
        has_tools: rights.has_tools,
        variables: variables.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(),
    }
}
