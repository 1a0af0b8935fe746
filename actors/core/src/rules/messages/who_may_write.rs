//! `send`: who may write to whom.

use super::routing::{queue, tell_owner};
use crate::{
    api::{Caller, view::SentView},
    limits,
    refusal::{Code, Refusal},
    rules::{
        preconditions::transfer_unsettled,
        step::{Answer, Signal, Step, json},
    },
    state::{Author, Down, MessageKind, Role},
};

pub fn send(step: &mut Step, caller: &Caller, to: &str, text: String) -> Result<Answer, Refusal> {
    limits::require_text("message", &text, "`nightcrew send TAB TEXT`")?;
    let from = caller.author(&step.team)?;
    let sender = caller.tab(&step.team)?;
    let task = sender.and_then(|tab| tab.task.clone());
    let leader = step.team.workflow().leader.to_string();
    let to_seat = to.eq_ignore_ascii_case("orchestrator") || to.eq_ignore_ascii_case(&leader);
    let to = if to_seat { &leader } else { to };
    let has_no_agent_parent = step.team.leader().is_none()
        || sender.and_then(|tab| step.team.task_held_by(tab)).is_some_and(|task| step.team.is_run_by_rules(task))
        || sender.and_then(|tab| tab.taskless.as_ref()).is_some_and(|taskless| taskless.parent == Author::Owner);
    let to_owner = to.eq_ignore_ascii_case("owner") || (to_seat && has_no_agent_parent);
    let tab = if to_owner { None } else { Some(step.team.open_agent_named(to)?) };
    let reaches_seat = to_seat || (to_owner && has_no_agent_parent);
    if sender.is_some_and(|tab| tab.role.takes_tasks()) && !reaches_seat {
        let reason = "A Worker writes only to its Orchestrator.";
        return Err(Code::NotManager.because(reason, "Use `nightcrew send orchestrator TEXT`."));
    }
    if sender.is_some_and(|tab| tab.role == Role::Shell) && !reaches_seat && !to_owner {
        let reason = "A shell writes only to the Orchestrator or the owner.";
        return Err(Code::NotManager.because(reason, "Use `nightcrew send orchestrator TEXT`."));
    }
    if tab.is_some_and(|tab| tab.role == Role::Curator) && sender.is_none_or(|tab| tab.role != Role::Orchestrator) {
        return Err(read_only_curator());
    }
    if tab.zip(sender).is_some_and(|(tab, sender)| tab.id == sender.id) {
        return Err(Code::BadRequest.because("That is your own tab.", "See the others with `nightcrew status`."));
    }
    if tab.is_some_and(|tab| tab.role == Role::Reviewer) {
        return Err(Code::ReadOnlyTab.because(
            "The reviewer takes messages only from the host.",
            "See what it has found with `nightcrew task show ID`.",
        ));
    }
    if tab.is_some_and(|tab| tab.role == Role::Advisor) {
        return Err(Code::ReadOnlyTab.because(
            "The advisor takes messages only from the host.",
            "See what it suggests with `nightcrew next show TAB`.",
        ));
    }
    let written_to = tab.map(|tab| tab.name.clone()).or(to_seat.then(|| to.to_lowercase()));
    let written_to = written_to.filter(|_| from == Author::Owner);
    let sent = match tab {
        None => {
            let sender = sender.map(|tab| tab.id);
            let id = tell_owner(step, from, MessageKind::Message, task, text.clone());
            sender.into_iter().for_each(|sender| super::unprompted::call_attention(step, sender, id, &text));
            SentView { id, to: "owner".into(), state: "delivered".into(), is_lost: false }
        }
        Some(tab) if tab.transfer().is_some() => return Err(transfer_unsettled(tab)),
        Some(tab) if step.team.queued_for(tab.id).count() >= limits::QUEUE => {
            let reason = format!("{} messages are waiting for {} already.", limits::QUEUE, tab.name);
            return Err(Code::QueueFull.because(reason, format!("See why with `nightcrew tab read {}`.", tab.name)));
        }
        Some(tab) => {
            let (id, to, is_lost) = (tab.id, tab.name.clone(), tab.down == Some(Down::Parked));
            step.signal(Signal::MessageSent(id));
            if from == Author::Owner {
                super::unprompted::close_notices_of(step, id);
                step.tab_event(id, crate::api::EventKind::OwnerWrote, format!("was told by the owner: {text}"));
            }
            SentView {
                id: queue(step, from, id, MessageKind::Message, task, text).0,
                to,
                is_lost,
                state: "queued".into(),
            }
        }
    };
    written_to.into_iter().for_each(|name| step.signal(Signal::OwnerWroteTo(name)));
    Ok(Answer::Value(json(sent)))
}

pub fn read_only_curator() -> Refusal {
    Code::ReadOnlyTab.because(
        "The Curator takes messages only from the host and from an agent Orchestrator.",
        "Watch it with `nightcrew tab watch curator`, or use `nightcrew send orchestrator TEXT`.",
    )
}
