//! Hands each of a provider's facts to the rooms that it concerns.

use super::{ending::turn_ended, incoming_reports::report_from_spool};
use crate::{
    api::{Caller, EventKind},
    ids::{Nonce, TabId},
    input::Fact,
    rules::{
        shells, spending, steering,
        step::{Signal, Step},
        tabs,
    },
    state::{Activity, PlanState},
};

pub fn apply_fact(step: &mut Step, id: TabId, launch: &Nonce, cursor: u64, fact: Fact) {
    if !tabs::observe(step, id, launch, cursor, &fact) {
        return;
    }
    let is_stopping = step.team.tabs[&id].launch.as_ref().is_some_and(|launch| launch.stopping);
    match fact {
        Fact::Spooled { mut claim } => {
            claim.summary = step.redacted(&claim.summary);
            report_from_spool(step, &Caller::Launch(launch.clone()), claim);
        }
        Fact::ResetsAt(at) => spending::note_reset_time(step, id, at),
        Fact::Used(used) => {
            spending::count_use(step, id, used);
            if used.tokens.is_some_and(|tokens| tokens.output > 0) {
                spending::provider_answered(step, id);
            }
        }
        Fact::CommandEnded { run, result } => shells::command_ended(step, id, run, result),
        // The activity of a process that is being stopped no longer matters.
        _ if is_stopping => {}
        Fact::CommandStarted { run, command, at } => shells::command_started(step, id, run, command, at),
        Fact::TurnStarted => turn_started(step, id),
        Fact::TurnEnded { end, reply } => turn_ended(step, id, end, reply),
        // These concern only the tab.
        Fact::Process { .. }
        | Fact::Ready
        | Fact::SessionChanged { .. }
        | Fact::ModelChanged { .. }
        | Fact::Compacted
        | Fact::Typed
        | Fact::Taken { .. }
        | Fact::Waiting { .. }
        | Fact::Asks { .. }
        | Fact::Dropped
        | Fact::Working
        | Fact::Background
        | Fact::Unknown { .. }
        | Fact::Folder { .. }
        | Fact::Torn { .. }
        | Fact::Ended { .. } => {}
    }
}

fn turn_started(step: &mut Step, id: TabId) {
    let origin = tabs::begin_turn(step, id);
    steering::turn_began(step, id, origin);
    spending::count_turn(step, id);
    if origin.is_unprompted {
        step.signal(Signal::OwnerWroteTo(step.team.tabs[&id].name.clone()));
    }
    match step.team.tabs[&id].runs_a_command() {
        true => tabs::set_activity(step, id, Activity::Working, EventKind::CommandStarted, "began its command"),
        false => tabs::set_activity(step, id, Activity::Working, EventKind::TurnStarted, "began a turn"),
    }
    let is_forbidden = step.team.plan.state == PlanState::Paused
        || step.team.spending.limited_until(&step.team.tabs[&id].provider).is_some();
    if origin.is_unprompted && !origin.is_typed && is_forbidden {
        step.tab_event(id, EventKind::TurnHalted, "began a turn by itself while none may start, and is interrupted");
        tabs::halt(step, id);
    }
}
