//! Updating a Worker's tab as its task's attempts begin and end.

use std::path::PathBuf;

use super::{
    KEY,
    closing::{close, close_belongings},
    launch_and_resume::stop,
    opening::open,
};
use crate::{
    ids::{TabId, TaskId},
    rules::{messages, step::Step},
    state::{Down, Role, Tab, Wanted},
};

pub fn move_to_folder(step: &mut Step, id: TabId, folder: PathBuf) {
    step.team.tabs_mut(KEY)[&id].folder = folder;
}

/// Gives the Worker an attempt at a task, and counts what it uses from now on toward that attempt.
pub fn assign(step: &mut Step, id: TabId, task: &TaskId, attempt: u32) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    (tab.task, tab.meter.attempt) = (Some(task.clone()), Some((task.clone(), attempt)));
}

/// The Worker's attempt has ended. `wanted` says what becomes of the Worker.
pub fn dismiss(step: &mut Step, id: TabId, wanted: Wanted) {
    if step.team.tabs[&id].role == Role::Cartographer {
        rest_cartographer(step, id);
    } else if wanted == Wanted::Closed {
        close(step, id);
    } else {
        step.team.tabs_mut(KEY)[&id].wanted = wanted;
        close_belongings(step, id);
    }
}

/// Frees a Worker from its last task or request, so that it can be given a task.
pub fn unassign(step: &mut Step, id: TabId) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    (tab.task, tab.taskless) = (None, None);
}

/// Removes the references to a task that is being deleted.
pub fn forget_task(step: &mut Step, task: &TaskId) {
    let worked_on_it = |tab: &Tab| tab.meter.attempt.as_ref().is_some_and(|(own, _)| own == task);
    for id in step.team.tabs.current().keys_where(worked_on_it) {
        let tab = &mut step.team.tabs_mut(KEY)[&id];
        (tab.task, tab.meter.attempt) = (None, None);
    }
}

/// Reuses the Team's Cartographer, unless the job names another provider.
pub fn cartographer_for(step: &mut Step, id: &TaskId) -> TabId {
    let spec = &step.team.tasks[id].spec;
    let (provider, model) = step.team.config.settings.provider_for(Role::Cartographer, Some(spec));
    let (names_provider, names_model) = (spec.provider.is_some(), spec.model.is_some());
    match step
        .team
        .open_tab_with_role(Role::Cartographer)
        .map(|tab| (tab.id, tab.provider == provider || !names_provider))
    {
        Some((tab, true)) => {
            if names_model {
                step.team.tabs_mut(KEY)[&tab].model = model;
            }
            tab
        }
        other => {
            other.into_iter().for_each(|(tab, _)| close(step, tab));
            open(step, Role::Cartographer, provider, model, step.team.config.canonical())
        }
    }
}

/// Between jobs the Cartographer keeps its conversation, but has no process.
fn rest_cartographer(step: &mut Step, id: TabId) {
    stop(step, id);
    messages::return_undelivered(step, id);
    let (canonical, tab) = (step.team.config.canonical(), &mut step.team.tabs_mut(KEY)[&id]);
    (tab.task, tab.folder, tab.delivery, tab.down) = (None, canonical, None, Some(Down::Stopped));
}
