//! What a Team's close and restore do to its tabs.

use std::path::Path;

use super::{KEY, closing::remove_remote_checkout};
use crate::{
    ids::TabId,
    rules::{
        messages, notices,
        step::{Signal, Step},
    },
    state::{Down, Memory, Subject},
};

/// Runs once a closing Team's processes have ended. A manager keeps its queue. A Worker's is emptied, since it was
/// about an attempt that is over.
pub fn put_away(step: &mut Step) {
    for id in step.team.tabs.current().keys_where(|tab| tab.shell.is_some() && !tab.is_gone()) {
        step.signal(Signal::ShellEnded { tab: id, why: "its Team was closed" });
        step.team.tabs_mut(KEY)[&id].down = Some(Down::Stopped);
    }
    for id in step.team.tabs.current().keys_where(|tab| tab.role.takes_tasks() && !tab.is_gone()) {
        let tab = &mut step.team.tabs_mut(KEY)[&id];
        (tab.delivery, tab.unfinished, tab.cut_short, tab.asked_by) = (None, Vec::new(), false, None);
        messages::return_undelivered(step, id);
        remove_remote_checkout(step, id);
    }
}

/// Lets the agent start again if it can. `free` is the number of agents that `max_agents` still allows. Returns a
/// warning for the owner, if any.
pub fn restore_agent(
    step: &mut Step,
    id: TabId,
    has_lane: bool,
    missing_folder: Option<&Path>,
    free: &mut usize,
) -> Option<String> {
    let tab = &step.team.tabs[&id];
    let (name, resumes) = (tab.name.clone(), step.team.provider_of(tab).resumes);

    let (canonical, tab) = (step.team.config.canonical(), &mut step.team.tabs_mut(KEY)[&id]);
    let is_worker = tab.role.takes_tasks();
    if is_worker && !has_lane {
        tab.folder = canonical;
    }
    if is_worker && matches!(tab.down, Some(Down::Parked | Down::Stopped)) {
        return None;
    }
    (tab.down, tab.resting_until, tab.failures) = (None, None, 0);
    // The peer's copy of its lane was removed, so it can start only with its task.
    if tab.remote.as_ref().is_some_and(|remote| remote.reading.is_none()) {
        tab.down = Some(Down::Parked);
        return Some(format!("{} is on a peer, and starts when its task is dispatched or bounced.", tab.name));
    }
    *free += usize::from(tab.remote.is_some());
    let obstacle = match missing_folder {
        Some(folder) => Some(format!("{} is gone", folder.display())),
        None => (*free == 0).then(|| "max_agents leaves no room for it".to_owned()),
    };
    let forgets = !resumes && tab.memory != Memory::New;
    if forgets {
        tab.memory = Memory::Cleared;
    }
    let Some(obstacle) = obstacle else {
        *free -= 1;
        return forgets.then(|| {
            format!("The provider of {name} keeps no conversation, so {name} is told where its work stands.")
        });
    };
    tab.down = Some(Down::Parked);
    let text = format!("{name} is not started: {obstacle}.");
    if !is_worker {
        notices::raise(step, Subject::Parked(id), text.clone());
    }
    Some(text)
}
