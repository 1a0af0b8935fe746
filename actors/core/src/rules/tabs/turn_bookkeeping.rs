//! The tab's own record of its turns: who began one, whether one is owed, and interrupting one.

use nightcrew_schedules::Wait;

use super::{
    KEY,
    deaths_and_backoff::RESTART,
    launch_and_resume::{relaunch, start_action},
};
use crate::{
    ids::TabId,
    refusal::{Code, Refusal},
    rules::step::{Answer, Step},
    state::{Activity, Author, Memory, Message, TabAction, TurnEnd},
};

/// Who began a turn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TurnOrigin {
    /// The agent was idle and no delivery was in flight, so the host did not begin it.
    pub is_unprompted: bool,
    /// The owner pressed Enter at the terminal. A program can also wake itself, so only this proves that a person
    /// typed.
    pub is_typed: bool,
}

pub fn begin_turn(step: &mut Step, id: TabId) -> TurnOrigin {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    let launch = tab.launch.as_mut().expect("only a launch begins a turn");
    (launch.halted_at, launch.has_reported, tab.cut_short) = (None, false, false);
    TurnOrigin {
        is_unprompted: launch.activity == Activity::Idle && tab.delivery.is_none(),
        is_typed: tab.delivery.is_none() && std::mem::take(&mut launch.has_input),
    }
}

pub fn note_report(step: &mut Step, id: TabId) {
    step.team.tabs_mut(KEY)[&id].launch.iter_mut().for_each(|launch| launch.has_reported = true);
}

pub struct EndedTurn {
    /// The provider or the host stopped the turn. It is no failure, and goes on later.
    pub is_postponed: bool,
    /// Who asked for the turn, and so may get its reply.
    pub asked_by: Option<Author>,
}

pub fn end_turn(step: &mut Step, id: TabId, end: TurnEnd) -> EndedTurn {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    let was_halted = tab.launch.as_mut().and_then(|launch| launch.halted_at.take()).is_some();
    let is_postponed = end.is_provider_trouble() || (was_halted && end == TurnEnd::Interrupted);
    tab.cut_short |= is_postponed;
    match end {
        TurnEnd::Completed => (tab.failures, tab.unfinished) = (0, Vec::new()),
        TurnEnd::Failed => {
            tab.failures += 1;
            tab.resting_until = Some(RESTART.after(tab.failures).after(step.awake));
        }
        TurnEnd::Limited | TurnEnd::Unavailable | TurnEnd::Denied | TurnEnd::Interrupted => {}
    }
    EndedTurn { is_postponed, asked_by: tab.asked_by.take_if(|_| !is_postponed) }
}

/// The agent gets another turn even if no message waits for it.
pub fn owe_turn(step: &mut Step, id: TabId) {
    step.team.tabs_mut(KEY)[&id].cut_short = true;
}

/// Forgets these messages of turns that did not complete. The agent is owed a turn only if others remain.
pub fn forget_unfinished(step: &mut Step, id: TabId, unwanted: impl Fn(&Message) -> bool) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    tab.unfinished.retain(|message| !unwanted(message));
    tab.cut_short = !tab.unfinished.is_empty();
}

/// Forgets the messages of a failed turn that is not going to be repeated.
pub fn forget_failed_turn(step: &mut Step, id: TabId) {
    step.team.tabs_mut(KEY)[&id].unfinished.clear();
}

/// For a provider that keeps no conversation: the next delivery has to say everything again.
pub fn forget_conversation(step: &mut Step, id: TabId) {
    step.team.tabs_mut(KEY)[&id].memory = Memory::Cleared;
}

/// The command `tab interrupt`: ends the turn in progress, and keeps the conversation.
pub fn interrupt(step: &mut Step, name: &str) -> Result<Answer, Refusal> {
    let runner = step.team.find_open_tab(name).filter(|tab| tab.runs_a_command());
    let tab = runner.map_or_else(|| step.team.open_agent_named(name), Ok)?;
    let id = tab.id;
    if tab.role.is_one_turn() {
        let role = tab.role;
        return Err(Code::ReadOnlyTab
            .because(format!("The {role} takes no input."), format!("End it with `nightcrew tab close {role}`.")));
    }
    if !tab.can_be_interrupted() {
        return Err(Code::WrongStatus
            .because(format!("{} has no turn that can be interrupted.", tab.name), "See `nightcrew why`."));
    }
    start_action(step, id, TabAction::Interrupt);
    Ok(Answer::Tab(id))
}

/// How long an agent has to end a turn that the host has halted, before its process is restarted.
const HALT: Wait = Wait::seconds(10);

/// Interrupts the agent's turn, if it has one. That is no failure, and the agent is owed another turn.
pub fn halt(step: &mut Step, id: TabId) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    if tab.can_be_interrupted()
        && let Some(launch) = tab.launch.as_mut().filter(|launch| launch.halted_at.is_none())
    {
        launch.halted_at = Some(step.awake);
        start_action(step, id, TabAction::Interrupt);
    }
}

/// Restarts the agents that go on with a turn that was halted.
pub fn restart_unhalted(step: &mut Step) {
    for id in step.team.tabs.current().keys_where(|tab| tab.can_be_interrupted()) {
        let halted_at = step.team.tabs[&id].live().and_then(|launch| launch.halted_at);
        if halted_at.is_some_and(|since| step.due_or_schedule(HALT.after(since))) {
            relaunch(step, id);
        }
    }
}
