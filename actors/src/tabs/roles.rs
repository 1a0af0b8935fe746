//! Turns a role's rights, from the core's table, into the access, tools and variables of its program.

use nightcrew_core::{
    WriteAccess, rights_of_launch,
    state::{Author, LaunchOrder, Tab, TeamConfig},
};
use nightcrew_workers::{git::command_log_of, providers::Access};

use crate::role_profile::RoleProfile;

pub fn profile(config: &TeamConfig, tab: &Tab, order: &LaunchOrder) -> RoleProfile {
    // No one is at an agent's terminal, or at its shells, to close an editor or a pager.
    let is_the_owners = tab.shell.as_ref().is_some_and(|shell| shell.opener == Author::Owner);
    let pager = Some("cat".to_owned());
    let editor = (!is_the_owners).then(|| "true".to_owned());
    let lane = order.folder.ancestors().find(|folder| folder.parent() == Some(&config.lanes()));
    let command_log =
        lane.filter(|_| !is_the_owners && tab.remote.is_none()).map(|lane| command_log_of(lane).display().to_string());
    // As a setting, and not as GIT_SEQUENCE_EDITOR, so that an agent can still script a rebase with `git -c`.
    let inherited = config.environment.get("GIT_CONFIG_PARAMETERS").map(|own| format!("{own} ")).unwrap_or_default();
    let sequence_editor = (!is_the_owners).then(|| format!("{inherited}'sequence.editor=true'"));
    let owners_sequence_editor = editor.clone().filter(|_| config.environment.contains_key("GIT_SEQUENCE_EDITOR"));
    let variables = [
        ("NIGHTCREW_TEAM", Some(config.name.clone())),
        ("NIGHTCREW_TAB", Some(tab.name.clone())),
        ("NIGHTCREW_ROLE", Some(tab.role.to_string())),
        ("NIGHTCREW_SESSION", Some(order.session.0.clone())),
        ("NIGHTCREW_MODEL", order.model.clone()),
        ("NIGHTCREW_TASK", order.task.as_ref().map(|task| task.0.clone())),
        ("PAGER", pager.clone()),
        ("GIT_PAGER", pager),
        ("EDITOR", editor.clone()),
        ("VISUAL", editor.clone()),
        ("GIT_EDITOR", editor),
        ("GIT_SEQUENCE_EDITOR", owners_sequence_editor),
        ("GIT_CONFIG_PARAMETERS", sequence_editor),
        ("GIT_TRACE2", command_log),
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
