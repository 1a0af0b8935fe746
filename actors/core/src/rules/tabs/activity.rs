//! What a provider's facts say about its tab. A tab's activity changes here and nowhere else.

use super::{
    KEY, deaths_and_backoff::launch_ended, lost_conversation::session_changed, message_delivery::confirm_delivery,
    permission_prompts::ask_permission,
};
use crate::{
    api::EventKind,
    ids::{Nonce, TabId},
    input::Fact,
    prompts,
    rules::{
        notices,
        step::{Signal, Step},
    },
    state::{Activity, Memory, Pulse, Role, Subject},
};

/// Applies a fact to the tab's own row. Returns false for a fact that was applied before, or is from an earlier launch.
pub fn observe(step: &mut Step, id: TabId, nonce: &Nonce, cursor: u64, fact: &Fact) -> bool {
    let current = step.team.tabs.current().get(&id).and_then(|tab| tab.launch.as_ref());
    if !current.is_some_and(|launch| launch.nonce == *nonce && cursor > launch.cursor) {
        return false;
    }
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    let Some(launch) = &mut tab.launch else { return false };
    launch.cursor = cursor;
    let (is_stopping, was_ready) = (launch.stopping, launch.was_ready);
    match fact {
        Fact::Ended { end, output } => launch_ended(step, id, end, output),
        Fact::Taken { delivery } => confirm_delivery(step, id, delivery),
        Fact::Process { pid } => launch.pid = Some(*pid),
        Fact::SessionChanged { session } => session_changed(step, id, session.clone(), !was_ready),
        Fact::Torn { kept } => journal_torn(step, id, kept, is_stopping),
        Fact::ModelChanged { model } => {
            tab.model = Some(model.clone());
            step.tab_event(id, EventKind::ModelChanged, format!("now uses the model {model}"));
        }
        Fact::Typed => launch.has_input = true,
        Fact::Compacted => tab.memory = Memory::Compacted,
        Fact::Dropped if tab.memory == Memory::New => {}
        Fact::Dropped => tab.memory = Memory::Cleared,
        Fact::Folder { path } => tab.folder.clone_from(path),
        Fact::CommandEnded { .. } => tab.failures = 0,
        // `turns/provider_facts.rs` hands these to the rooms that they concern.
        Fact::Spooled { .. }
        | Fact::ResetsAt(_)
        | Fact::Used(_)
        | Fact::CommandStarted { .. }
        | Fact::TurnStarted
        | Fact::TurnEnded { .. } => {}
        // The activity of a process that is being stopped no longer matters.
        _ if is_stopping => {}
        Fact::Ready => {
            (launch.was_ready, launch.has_input) = (true, false);
            set_activity(step, id, Activity::Idle, EventKind::TabReady, "ready");
        }
        Fact::Working => {
            launch.has_input = false;
            set_activity(step, id, Activity::Working, EventKind::TurnResumed, "works again");
        }
        Fact::Background => {
            set_activity(step, id, Activity::Background, EventKind::TurnWaiting, "waits for a background job")
        }
        Fact::Waiting { what } => {
            needs_a_person(step, id, Activity::Waiting, EventKind::TabWaiting, &format!("waits for you at {what}"))
        }
        Fact::Asks { question, what } => {
            launch.question = Some(question.clone());
            ask_permission(step, id, what);
        }
        Fact::Unknown { why } => {
            let what = format!("is in an unknown state: {why}");
            needs_a_person(step, id, Activity::Unknown, EventKind::TabUnknown, &what);
        }
    }
    true
}

fn journal_torn(step: &mut Step, id: TabId, kept: &str, is_stopping: bool) {
    let name = &step.team.tabs[&id].name;
    let text = format!(
        "A line in the journal of {name} could not be read, so one fact or report is missing. The line is in {kept}."
    );
    notices::raise(step, Subject::Warning(id), text);
    if !is_stopping {
        set_activity(step, id, Activity::Unknown, EventKind::TabUnknown, "a fact about it is missing");
    }
}

pub fn set_activity(step: &mut Step, id: TabId, activity: Activity, kind: EventKind, text: &str) {
    if let Some(launch) = &mut step.team.tabs_mut(KEY)[&id].launch {
        (launch.activity, launch.since, launch.overdue) = (activity, step.awake, false);
        launch.pulse = Pulse::default();
    }
    if activity != Activity::Waiting {
        notices::close(step, &Subject::Permission(id));
    }
    if !matches!(activity, Activity::Waiting | Activity::Unknown) {
        notices::close(step, &Subject::Attention(id));
    }
    step.tab_event(id, kind, text);
}

fn needs_a_person(step: &mut Step, id: TabId, activity: Activity, kind: EventKind, what: &str) {
    set_activity(step, id, activity, kind, what);
    call_owner(step, id, what);
}

/// Asks the owner to look at the tab. An agent for one turn takes no keyboard input, so its job fails instead.
pub(super) fn call_owner(step: &mut Step, id: TabId, what: &str) {
    let tab = &step.team.tabs[&id];
    let why = match tab.role {
        Role::Curator => format!("the Curator {what}"),
        Role::Advisor | Role::Reviewer => format!("the {} {what}", tab.role),
        _ => return notices::raise(step, Subject::Attention(id), prompts::attention(&step.team, tab, what)),
    };
    step.signal(Signal::OneTurnAgentStuck { tab: id, why });
}
