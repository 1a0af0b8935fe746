//! Builds the views of a tab and of its suggested next step.

use crate::{
    api::view::{NextState, NextView, TabView},
    prompts,
    rules::steering,
    state::{Health, Role, Suggestion, Tab, Task, Team, TurnDriver},
};

pub fn tab(team: &Team, tab: &Tab) -> TabView {
    let shell = tab.shell.as_ref();
    let current = shell.and_then(|shell| shell.current.as_ref());
    let running = shell.and_then(|shell| shell.typed.as_ref()).or(current.and_then(|current| current.started.as_ref()));
    let (held, taskless) = (team.task_held_by(tab), tab.taskless.as_ref());
    TabView {
        id: tab_id(team, tab),
        peer: tab.remote.as_ref().map(|remote| remote.peer.split('/').next().unwrap_or_default().to_owned()),
        pod: super::pool::pod(team, tab),
        reachable: tab
            .remote
            .as_ref()
            .filter(|_| !tab.lacks_its_pod())
            .map(|remote| team.offer_of(&remote.peer).is_some()),
        transferring: tab.transfer().is_some(),
        code: matches!(tab.role, Role::Lead | Role::Challenger).then(|| team.config.code()),
        goal: steering::goal_view(team, tab).ok(),
        next: (team.config.settings.suggestions.is_some() && tab.can_be_steered()).then(|| suggestion(team, tab)),
        kind: held.map_or_else(|| taskless?.kind.clone(), |task| task.spec.kind.clone()),
        checklist: held
            .map(Task::checklist_items)
            .or_else(|| Some(taskless?.checklist.own.clone()))
            .unwrap_or_default(),
        name: tab.name.clone(),
        role: tab.role,
        state: prompts::tab_state(team, tab),
        session: (shell.is_none() && !tab.runs_a_command()).then(|| tab.session.clone()),
        // A pid from a peer would name an unrelated process on this machine.
        pid: tab.launch.as_ref().filter(|_| tab.remote.is_none()).and_then(|launch| launch.pid),
        provider: tab.provider.clone(),
        model: tab.model.clone(),
        stands_in_for: tab.stands_in_for.as_ref().map(|first| first.provider.clone()),
        task: tab.task.clone(),
        queued: shell.map_or_else(|| team.queued_for(tab.id).count(), |shell| shell.queue.len()),
        launch: team.screen_of(tab).cloned(),
        owner: shell.map(|shell| shell.opener.to_string()),
        timeout: shell.and_then(|shell| shell.bound),
        failure: shell.and_then(|shell| shell.failure.clone()),
        command: running.map(|started| started.command.clone()),
        ready: current.filter(|current| current.run.health.is_some()).map(|current| current.health == Health::Passed),
    }
}

pub(super) fn tab_id(team: &Team, tab: &Tab) -> String {
    format!("{}-{}", team.config.id, tab.id)
}

pub fn suggestion(team: &Team, tab: &Tab) -> NextView {
    let mut view = NextView {
        tab: tab.name.clone(),
        state: NextState::Off,
        text: None,
        changes_goal: false,
        revision: None,
        reason: None,
        autorun: matches!(team.armed.get(&tab.id), Some(TurnDriver::Autorun { .. })),
        held: None,
    };
    match tab.steering.next.clone() {
        _ if !team.suggests_for(tab) => {}
        Suggestion::Idle => view.state = NextState::Idle,
        Suggestion::Analyzing { .. } => view.state = NextState::Analyzing,
        Suggestion::Failed { reason } => (view.state, view.reason) = (NextState::Failed, Some(reason)),
        Suggestion::Ready { text, changes_goal, revision } => {
            (view.state, view.text, view.changes_goal, view.revision) =
                (NextState::Ready, Some(text), changes_goal, Some(revision));
            view.held = steering::sendable(tab, true).err();
        }
    }
    view
}
