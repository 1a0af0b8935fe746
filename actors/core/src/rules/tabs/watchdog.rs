//! The watchdog: detects that a tab has been starting, silent or waiting for too long, and reports that once.
//!
//! A turn is probed several times within `timeouts.stall`. It has stalled when that many probes in a row found the same
//! pulse, so one long gap between two probes proves nothing.

use nightcrew_schedules::{Moment, Wait};

use super::{KEY, activity::call_owner, launch_and_resume::start_action};
use crate::{
    api::EventKind,
    ids::TabId,
    input::Output,
    prompts,
    rules::{
        messages, notices,
        step::{Signal, Step},
    },
    state::{
        Activity, Author, Effect, Launch, MessageKind, Occasion, Pulse, Role, Seat, Subject, Tab, TabAction, Team,
    },
};

const PROBES: u32 = 4;
/// How long after its deadline a command task may take to obey the interrupt.
const UNTIL_GIVEN_UP: Wait = Wait::minutes(1);

fn between_probes(team: &Team) -> Wait {
    Wait::millis(team.config.settings.timeouts.stall.as_millis().div_ceil(PROBES.into()))
}

/// When the tab's present activity will count as too long, if nothing changes.
pub fn activity_deadline(team: &Team, launch: &Launch, now: Moment) -> Moment {
    let timeouts = team.config.settings.timeouts;
    match launch.activity {
        Activity::Starting => timeouts.startup.after(launch.since),
        Activity::Background => timeouts.background.after(launch.since),
        _ => {
            let left = PROBES.saturating_sub(launch.pulse.quiet) + u32::from(launch.pulse.last.is_none());
            Wait::millis(between_probes(team).as_millis() * u64::from(left)).after(launch.pulse.since.unwrap_or(now))
        }
    }
}

pub(super) fn check_deadlines(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    let Some(launch) = tab.live().filter(|_| !step.team.is_cut_off(tab)) else { return };
    let activity = launch.activity;
    // The Curator's round and the advisor's suggestion have timeouts of their own.
    if tab.role.is_one_turn() && activity != Activity::Starting {
        return;
    }
    if tab.runs_a_command() && activity == Activity::Working {
        return check_command_deadline(step, id);
    }
    if !matches!(activity, Activity::Starting | Activity::Background) {
        return probe_when_due(step, id);
    }
    if launch.overdue || !step.due_or_schedule(activity_deadline(&step.team, launch, step.awake)) {
        return;
    }
    launch_of(step, id).overdue = true;
    if activity == Activity::Starting {
        start_action(step, id, TabAction::ReadOutput);
    } else {
        let limit = step.team.config.settings.timeouts.background;
        report_stall(
            step,
            id,
            &format!("has waited {limit} for a background job of its own, so its turn has not ended"),
        );
    }
}

/// A command task may be silent for as long as it likes. Only `timeouts.command` ends it.
fn check_command_deadline(step: &mut Step, id: TabId) {
    let Some(launch) = step.team.tabs[&id].live().filter(|launch| launch.activity == Activity::Working) else {
        return;
    };
    let (deadline, is_overdue) = (step.team.config.settings.timeouts.command.after(launch.since), launch.overdue);
    let task = step.team.task_held_by(&step.team.tabs[&id]).map(|task| task.spec.id.clone());
    if !is_overdue && step.due_or_schedule(deadline) {
        step.team.tabs_mut(KEY)[&id].launch.iter_mut().for_each(|launch| launch.overdue = true);
        start_action(step, id, TabAction::Interrupt);
    } else if let Some(task) = task.filter(|_| is_overdue && step.due_or_schedule(UNTIL_GIVEN_UP.after(deadline))) {
        step.signal(Signal::CommandTaskHung(task));
    }
}

/// Starts the tab's deadlines over. A command task keeps its own, since its command runs on without the daemon.
pub fn restart_deadlines(step: &mut Step, id: TabId) {
    let tab = &mut step.team.tabs_mut(KEY)[&id];
    if !tab.runs_a_command()
        && let Some(launch) = &mut tab.launch
    {
        (launch.since, launch.pulse) = (step.awake, Pulse::default());
    }
}

fn launch_of(step: &mut Step, id: TabId) -> &mut Launch {
    step.team.tabs_mut(KEY)[&id].launch.as_mut().expect("only a tab with a launch is watched")
}

/// Whether silence would be suspicious. An Orchestrator that waits for its wave is covered by the wave's timeouts.
fn owes_signs_of_life(step: &Step, tab: &Tab) -> bool {
    // A shell is watched only while an agent waits for a command that has no timeout.
    if let Some(shell) = &tab.shell {
        let is_open_ended = shell.bound.is_none() && !shell.is_serving() && tab.activity() == Some(Activity::Working);
        return is_open_ended && shell.owes(|caller| matches!(caller, Author::Tab(_)));
    }
    let is_in_turn = tab.activity() == Some(Activity::Working)
        || (tab.has_sent_delivery() && tab.activity() == Some(Activity::Idle));
    let waits_for_a_wave =
        step.team.waves.in_line.is_some() || step.team.has_effect(|effect| matches!(effect, Effect::Stage { .. }));
    is_in_turn && !(tab.role == Role::Orchestrator && waits_for_a_wave)
}

fn probe_when_due(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    if !owes_signs_of_life(step, tab) {
        if tab.live().is_some_and(|launch| launch.pulse != Pulse::default()) {
            launch_of(step, id).pulse = Pulse::default();
        }
        return;
    }
    let is_asked = step
        .team
        .has_effect(|effect| matches!(effect, Effect::Tab { tab, action: TabAction::Probe, .. } if *tab == id));
    let now = step.awake;
    let since = *launch_of(step, id).pulse.since.get_or_insert(now);
    if !is_asked && step.due_or_schedule(between_probes(&step.team).after(since)) {
        start_action(step, id, TabAction::Probe);
    }
}

/// A probe that the holder did not answer counts as no sign of life.
pub fn probe_ended(step: &mut Step, id: TabId, pulse: Option<u64>) {
    if !owes_signs_of_life(step, &step.team.tabs[&id]) {
        return;
    }
    let now = step.awake;
    let launch = launch_of(step, id);
    launch.pulse.since = Some(now);
    match pulse {
        Some(pulse) if launch.pulse.last != Some(pulse) => {
            (launch.pulse.last, launch.pulse.quiet) = (Some(pulse), 0);
            if std::mem::take(&mut launch.overdue) {
                notices::close(step, &Subject::Attention(id));
            }
        }
        _ => {
            launch.pulse.quiet = launch.pulse.quiet.saturating_add(1);
            if launch.pulse.quiet >= PROBES && !std::mem::replace(&mut launch.overdue, true) {
                let limit = step.team.config.settings.timeouts.stall;
                report_stall(step, id, &format!("has shown no sign of life for {limit} (timeouts.stall)"));
            }
        }
    }
}

fn report_stall(step: &mut Step, id: TabId, what: &str) {
    step.tab_event(id, EventKind::TabStalled, what);
    let tab = &step.team.tabs[&id];
    match tab.role {
        Role::Shell => {
            let text = format!(
                "The command in {name} {what}, and has no bound. To end it: `nightcrew shell timeout {name} 1s`",
                name = tab.name
            );
            let opener = tab.shell.as_ref().expect("the tab is a shell").opener.clone();
            let told = messages::tell_author(step, &opener, Author::Host, MessageKind::Stalled, None, text);
            messages::note_occasion(step, told, Occasion::Stall(id));
        }
        Role::Orchestrator | Role::Lead | Role::Challenger => {
            notices::raise(step, Subject::Attention(id), prompts::attention(&step.team, tab, what))
        }
        _ => match (
            tab.taskless.as_ref().map(|taskless| taskless.parent.clone()),
            tab.task.clone(),
            prompts::stalled(tab, what),
        ) {
            (Some(parent), _, text) => {
                let told = messages::tell_author(step, &parent, Author::Host, MessageKind::Stalled, None, text);
                messages::note_occasion(step, told, Occasion::Stall(id));
            }
            (None, _, _) if tab.is_manager() && step.team.seat() == Seat::Rules => {
                notices::raise(step, Subject::Attention(id), prompts::attention(&step.team, tab, what));
            }
            (None, task, text) => {
                messages::tell_seat_while(step, Occasion::Stall(id), MessageKind::Stalled, task, text)
            }
        },
    }
}

/// Shows the owner what a program that is stuck in its start-up has printed.
pub fn still_not_ready(step: &mut Step, id: TabId, output: &Output) {
    let tab = &step.team.tabs[&id];
    if let Some(launch) = tab.live().filter(|launch| launch.activity == Activity::Starting) {
        let what = prompts::never_ready(Wait::between(launch.started_at, step.awake).rounded(), output);
        call_owner(step, id, &what);
    }
}
