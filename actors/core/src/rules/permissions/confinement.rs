//! Which tabs the sandbox confines, and which checkout each may write to.

use jiff::Timestamp;

use super::write_access::{WriteAccess, rights_in};
use crate::state::{Author, Confinement, Tab, Team};

/// What a launch of this tab would be confined by now. A shell has the rights of whoever has opened it, wherever it runs.
pub fn confinement_of(team: &Team, tab: &Tab, now: Timestamp) -> Option<Box<Confinement>> {
    let settings = Some(&team.config.settings.sandbox).filter(|settings| settings.enabled)?;
    let agent = match tab.shell.as_ref().map(|shell| &shell.opener) {
        None => Some(tab),
        Some(Author::Owner) => return None,
        Some(Author::Tab(name)) => team.find_open_tab(name),
        Some(_) => None,
    };
    let writes = |agent: &&Tab| {
        let is_in_place = team.task_held_by(agent).is_some_and(|task| task.in_place.is_some());
        rights_in(&team.config, agent.role, &agent.folder, is_in_place).writes != WriteAccess::Nowhere
    };
    let works_in = agent.filter(writes).map(|agent| agent.folder.clone());
    Some(Box::new(Confinement { settings: settings.clone(), has_go: team.has_go(tab, now), works_in }))
}

/// Whether the tab's process was started under another confinement than it would get now.
pub fn has_outdated_confinement(team: &Team, tab: &Tab, now: Timestamp) -> bool {
    tab.live().is_some_and(|launch| launch.sandbox != confinement_of(team, tab, now))
}
