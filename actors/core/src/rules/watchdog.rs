//! Noticing, without a model, that a tab has been at one thing for too long. Someone is told, once.
//!
//! A turn is probed a few times per bound. It has stalled when that many probes in a row found the same pulse, so
//! one long gap between two probes proves nothing.

use nightcrew_schedules::{Moment, Wait};

use super::step::Step;
use crate::{
    api::EventKind,
    effect::{Effect, Outcome, TabAction},
    ids::TabId,
    input::Output,
    prompts,
    state::{Activity, Author, Launch, MessageKind, Pulse, Role, Subject, Tab, Team},
};

const PROBES: u32 = 4;

fn between_probes(team: &Team) -> Wait {
    Wait::millis(team.charter.settings.timeouts.stall.as_millis().div_ceil(PROBES.into()))
}

/// When the tab's present activity will count as too long, if nothing changes.
pub(crate) fn deadline(team: &Team, launch: &Launch, now: Moment) -> Moment {
    let timeouts = team.charter.settings.timeouts;
    match launch.activity {
        Activity::Starting => timeouts.startup.after(launch.since),
        Activity::Background => timeouts.background.after(launch.since),
        _ => {
            let left = PROBES.saturating_sub(launch.pulse.quiet) + u32::from(launch.pulse.last.is_none());
            Wait::millis(between_probes(team).as_millis() * u64::from(left)).after(launch.pulse.since.unwrap_or(now))
        }
    }
}

impl Step {
    pub(super) fn watch_the_time(&mut self, id: TabId) {
        let tab = &self.team.tabs[&id];
        let Some(launch) = tab.live().filter(|_| !self.team.is_cut_off(tab)) else { return };
        let activity = launch.activity;
        // Its one turn has a deadline.
        if tab.role.is_passing() && activity != Activity::Starting {
            return;
        }
        if tab.is_runner() && activity == Activity::Working {
            return self.watch_command(id);
        }
        if !matches!(activity, Activity::Starting | Activity::Background) {
            return self.take_pulse(id);
        }
        if launch.overdue || !self.is_due(deadline(&self.team, launch, self.awake)) {
            return;
        }
        self.launch_of(id).overdue = true;
        if activity == Activity::Starting {
            self.order(id, TabAction::ReadOutput);
        } else {
            let limit = self.team.charter.settings.timeouts.background;
            self.tell_parent(
                id,
                &format!("has waited {limit} for a background job of its own, so its turn has not ended"),
            );
        }
    }

    fn launch_of(&mut self, id: TabId) -> &mut Launch {
        self.team.tabs[&id].launch.as_mut().expect("only a tab with a launch is watched")
    }

    /// An Orchestrator that waits for its wave has the wave's deadlines.
    fn owes_signs_of_life(&self, tab: &Tab) -> bool {
        // In a shell that is so only of a command that an agent waits for, and that no bound will end.
        if let Some(shell) = &tab.shell {
            let is_open_ended =
                shell.bound.is_none() && !shell.is_serving() && tab.activity() == Some(Activity::Working);
            return is_open_ended && shell.owes(|caller| matches!(caller, Author::Tab(_)));
        }
        let is_in_turn = tab.activity() == Some(Activity::Working)
            || (tab.delivery.is_some() && tab.activity() == Some(Activity::Idle));
        is_in_turn
            && (tab.role != Role::Orchestrator
                || !self.team.has_effect(|effect| matches!(effect, Effect::Stage { .. })))
    }

    fn take_pulse(&mut self, id: TabId) {
        let tab = &self.team.tabs[&id];
        if !self.owes_signs_of_life(tab) {
            if tab.live().is_some_and(|launch| launch.pulse != Pulse::default()) {
                self.launch_of(id).pulse = Pulse::default();
            }
            return;
        }
        let is_asked = self
            .team
            .has_effect(|effect| matches!(effect, Effect::Tab { tab, action: TabAction::Probe, .. } if *tab == id));
        let now = self.awake;
        let since = *self.launch_of(id).pulse.since.get_or_insert(now);
        if !is_asked && self.is_due(between_probes(&self.team).after(since)) {
            self.order(id, TabAction::Probe);
        }
    }

    /// A holder that does not answer shows no life either.
    pub(super) fn probed(&mut self, id: TabId, outcome: &Outcome) {
        if !self.owes_signs_of_life(&self.team.tabs[&id]) {
            return;
        }
        let now = self.awake;
        let launch = self.launch_of(id);
        launch.pulse.since = Some(now);
        match outcome {
            Outcome::Pulse(pulse) if launch.pulse.last != Some(*pulse) => {
                (launch.pulse.last, launch.pulse.quiet) = (Some(*pulse), 0);
                if std::mem::take(&mut launch.overdue) {
                    self.close_notice(&Subject::Attention(id));
                }
            }
            _ => {
                launch.pulse.quiet = launch.pulse.quiet.saturating_add(1);
                if launch.pulse.quiet >= PROBES && !std::mem::replace(&mut launch.overdue, true) {
                    let limit = self.team.charter.settings.timeouts.stall;
                    self.tell_parent(id, &format!("has shown no sign of life for {limit} (timeouts.stall)"));
                }
            }
        }
    }

    fn tell_parent(&mut self, id: TabId, what: &str) {
        self.tab_event(id, EventKind::TabStalled, what);
        let tab = &self.team.tabs[&id];
        match tab.role {
            Role::Shell => {
                let text = format!(
                    "The command in {name} {what}, and has no bound. To end it: `nightcrew shell timeout {name} 1s`",
                    name = tab.name
                );
                let opener = self.shell_mut(id).opener.clone();
                self.tell_author(&opener, Author::Host, MessageKind::Stalled, None, text);
            }
            Role::Orchestrator | Role::Lead | Role::Challenger => {
                self.raise_notice(Subject::Attention(id), prompts::attention(&self.team, tab, what))
            }
            _ => {
                match (tab.duty.as_ref().map(|duty| duty.parent.clone()), tab.task.clone(), prompts::stalled(tab, what))
                {
                    (Some(parent), _, text) => {
                        _ = self.tell_author(&parent, Author::Host, MessageKind::Stalled, None, text)
                    }
                    (None, _, _) if tab.is_manager() && self.team.seat() == crate::state::Seat::Rules => {
                        self.raise_notice(Subject::Attention(id), prompts::attention(&self.team, tab, what));
                    }
                    (None, task, text) => self.tell_seat(Author::Host, MessageKind::Stalled, task, text),
                }
            }
        }
    }

    pub(super) fn still_not_ready(&mut self, id: TabId, output: &Output) {
        let tab = &self.team.tabs[&id];
        if let Some(launch) = tab.live().filter(|launch| launch.activity == Activity::Starting) {
            let what = prompts::never_ready(Wait::between(launch.started_at, self.awake).rounded(), output);
            self.call_owner(id, &what);
        }
    }
}
