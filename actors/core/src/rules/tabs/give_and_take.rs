//! Moving a running remote Worker's tab to another parent, in its own Team or in another.

use super::{KEY, activity::call_owner, closing::close, opening::open};
use crate::{
    api::EventKind,
    ids::TabId,
    rules::{messages, notices, step::Step},
    state::{Activity, Author, Effect, Memory, MessageKind, Role, Subject, Tab, TasklessWork, Wanted},
};

/// Closes the tab here without stopping its process. Returns the row for the Team that takes it.
pub fn give_away(step: &mut Step, id: TabId, to: &str) -> Tab {
    let moved = step.team.tabs[&id].clone();
    step.tab_event(id, EventKind::TransferSettled, format!("has gone to Team {to}"));
    step.abandon_effects(|effect| matches!(effect, Effect::Tab { tab, .. } if *tab == id));
    notices::close(step, &Subject::Permission(id));
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    (tab.launch, tab.last_launch, tab.remote) = (None, None, None);
    close(step, id);
    moved
}

pub fn take_in(step: &mut Step, moved: Tab) {
    let id = add_running(step, moved);
    hand_to_orchestrator(step, id);
    if step.team.tabs[&id].activity() == Some(Activity::Waiting) {
        call_owner(step, id, "waits for you at a dialog");
    }
}

/// Gives a Worker that runs already a new tab in this Team.
pub fn add_running(step: &mut Step, moved: Tab) -> TabId {
    let id = open(step, Role::Worker, String::new(), None, step.team.config.canonical());
    let (now, tab) = (step.awake, &mut step.team.tabs_mut(KEY)[&id]);
    *tab = Tab {
        id,
        name: tab.name.clone(),
        folder: tab.folder.clone(),
        wanted: Wanted::Running,
        resting_until: None,
        steering: Default::default(),
        last_sent: None,
        ..moved
    };
    // Each Team has its own clock, so moments from the old Team mean nothing here.
    if let Some(launch) = &mut tab.launch {
        (launch.started_at, launch.since, launch.pulse, launch.halted_at) = (now, now, Default::default(), None);
        launch.folder.clone_from(&tab.folder);
    }
    tab.remote.iter_mut().for_each(|remote| remote.cut_off_since = None);
    id
}

/// Makes the Orchestrator the Worker's parent, or the owner if the Orchestrator has closed meanwhile.
pub fn hand_to_orchestrator(step: &mut Step, id: TabId) {
    let parent =
        step.team.open_tab_with_role(Role::Orchestrator).map_or(Author::Owner, |tab| Author::Tab(tab.name.clone()));
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    tab.taskless = tab.taskless.take().map(|taskless| TasklessWork { parent: parent.clone(), ..taskless });
    tab.asked_by = tab.asked_by.take().map(|_| parent.clone());
    // Marking the memory as compacted makes the next turn restate the Worker's standing, which names the new parent.
    if tab.memory == Memory::Whole {
        tab.memory = Memory::Compacted;
    }
    let (name, peer) = (tab.name.clone(), tab.remote.as_ref().map(|remote| remote.peer.clone()).unwrap_or_default());
    step.tab_event(id, EventKind::TransferSettled, format!("works for {parent} now"));
    let text = format!(
        "{name}, a Worker without a task on the peer {peer}, works for you now. Ask it with `nightcrew send {name} TEXT`, or end it with `nightcrew tab close {name}`."
    );
    messages::tell_author(step, &parent, Author::Host, MessageKind::Plan, None, text);
}
