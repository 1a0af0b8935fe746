//! Closing one Team. Its state stays, as through a reboot; its attempts and processes end, and then its lanes are judged.
//!
//! Each function that decides about a whole Team names all of its fields, so that a new one does not compile until
//! it has a place here.

pub mod inventory;
pub mod registry;
mod restoring;

pub use self::restoring::{Bearings, LaneTraces};
use super::step::{Step, Transition};
use crate::{
    api::{Code, EventKind, Refusal},
    effect::{Effect, Outcome},
    ids::TaskId,
    state::{Canonical, CloseStep, Closure, Down, Life, Next, RoundOutcome, Status, Subject, Team, Wanted, WaveStep},
};

pub fn require_open(team: &Team) -> Result<(), Refusal> {
    team.closure().map_or(Ok(()), |closure| {
        let hint = format!("The owner brings it back with `nightcrew restore {}`.", closure.id);
        Err(Code::TeamClosed.because(format!("Team {} is closed.", team.charter.name), hint))
    })
}

impl Step {
    fn begin_close(&mut self, closure: Closure, by: &str) {
        let Team {
            charter: _,
            life: _,
            plan: _,
            counter: _,
            spending: _,
            surroundings: _,
            queue: _,
            crons: _,
            blueprints: _,
            gos: _,
            screens: _,
            armed: _,
            peers: _,
            waves,
            curator,
            tasks,
            tabs,
            notices,
            effects: _,
        } = self.team.clone();
        self.event(EventKind::TeamClosing, format!("is being closed by {by}, as {}", closure.id));
        self.team.life = Life::Closed(closure);

        self.end_round(RoundOutcome::Ended, curator.cadence, "its Team was closed");
        self.team.curator.is_on_duty = false;
        self.team.armed.clear();
        tabs.current()
            .keys_where(|tab| matches!(tab.steering.next, Next::Analyzing { .. }))
            .into_iter()
            .for_each(|id| self.drop_suggestion(id));
        tasks.current().keys_where(|task| task.attempt.is_some()).iter().for_each(|id| self.release(id));
        for tab in tabs.current().values() {
            if tab.wanted == Wanted::Retired || tab.is_runner() || tab.role.is_passing() {
                self.close(tab.id)
            } else {
                self.stop(tab.id)
            }
        }
        self.list_run_branches(|_| true);
        // A destination that is being moved is left to arrive. Any other wave stays queued, and is staged anew.
        self.abandon(|effect| {
            matches!(
                effect,
                Effect::Test { .. }
                    | Effect::Stage { .. }
                    | Effect::ReleaseGate { .. }
                    | Effect::Notify { .. }
                    | Effect::Lane { action: crate::effect::LaneAction::SetUp { .. }, .. }
            )
        });
        if waves.step == WaveStep::Staging {
            self.restage();
        }
        let is_about_the_moment = |subject: &Subject| match subject {
            Subject::Attention(_) | Subject::Parked(_) | Subject::Disk | Subject::Canonical | Subject::Landing => true,
            Subject::Permission(_) | Subject::Peer(_) | Subject::Stuck(_) => true,
            Subject::Holdup(_) | Subject::Config | Subject::Program => true,
            Subject::Setup => false,
            Subject::Blueprint(_) | Subject::Go(_) | Subject::Goal(_) | Subject::Access | Subject::Stage => false,
            Subject::Limit(_) | Subject::RunningLow(_) | Subject::Unmetered(_) | Subject::Budget => false,
            Subject::Task(_)
            | Subject::Warning(_)
            | Subject::Blocker(_)
            | Subject::Fallback
            | Subject::Lull
            | Subject::Plan => false,
        };
        notices
            .values()
            .filter(|notice| is_about_the_moment(&notice.subject))
            .for_each(|notice| self.close_notice(&notice.subject));
    }

    /// A result in review keeps its evidence, and can be judged after a restore.
    fn release(&mut self, id: &TaskId) {
        let task = &self.team.tasks[id];
        if task.status == Status::InProgress && task.spec.run.is_some() && task.spec.go.is_some() {
            self.block_by_host(id, super::command_tasks::CUT_SHORT.into());
        } else if task.status == Status::InProgress {
            let claim = task.open_claim().map(|claim| format!(", and its report was never checked: {}", claim.summary));
            let detail = format!("its Worker was killed by a forced close{}", claim.unwrap_or_default());
            self.transition(id, Transition::to(Status::Pending, EventKind::TaskReleased, detail));
        }
        self.end_attempt(id);
    }

    pub(super) fn settle_closing(&mut self) {
        self.keep_time();
        if matches!(self.team.waves.step, WaveStep::Waiting { .. }) {
            self.restage();
        }
        self.team
            .tabs
            .current()
            .keys_where(|tab| tab.wanted == Wanted::Retired)
            .into_iter()
            .for_each(|id| self.close(id));
        while self.team.effects.is_empty() && self.team.tabs.current().values().all(|tab| tab.launch.is_none()) {
            let Life::Closed(closure) = &mut self.team.life else { return };
            match closure.step {
                CloseStep::EndingProcesses => {
                    closure.step = CloseStep::RemovingLanes;
                    self.put_tabs_away();
                    self.remove_checkouts();
                }
                CloseStep::RemovingLanes => {
                    closure.step = CloseStep::Done;
                    self.event(EventKind::TeamClosed, "is closed");
                }
                CloseStep::Done => return,
            }
        }
    }

    /// A manager keeps its queue. What a Worker had yet to hear or do was about its attempt.
    fn put_tabs_away(&mut self) {
        for id in self.team.tabs.current().keys_where(|tab| tab.shell.is_some() && !tab.is_gone()) {
            self.lose_commands(id, "its Team was closed");
            self.team.tabs[&id].down = Some(Down::Stopped);
        }
        for id in self.team.tabs.current().keys_where(|tab| tab.role.takes_tasks() && !tab.is_gone()) {
            let tab = &mut self.team.tabs[&id];
            (tab.delivery, tab.unfinished, tab.cut_short, tab.asked_by) = (None, Vec::new(), false, None);
            self.return_messages(id);
            self.vacate(id);
        }
    }

    fn remove_checkouts(&mut self) {
        self.team.tasks.current().keys_where(|task| task.lane.is_some()).iter().for_each(|id| self.remove_lane(id));
        if self.team.waves.stage_used {
            self.start(Effect::RemoveStage);
        }
        let is_own = matches!(self.team.charter.place.canonical, Canonical::Own { .. });
        if is_own && self.team.closure().is_some_and(|closure| closure.kept_checkout.is_none()) {
            self.start(Effect::RemoveCanonical);
        }
    }

    pub(super) fn canonical_removed(&mut self, outcome: Outcome) {
        let kept = match outcome {
            Outcome::Retained { reason, .. } | Outcome::Failed(reason) => Some(reason),
            _ => None,
        };
        match &kept {
            Some(reason) => self.event(EventKind::LaneRetained, format!("its own checkout is kept: {reason}")),
            None => self.event(EventKind::LaneRemoved, "its own checkout is removed"),
        }
        self.team.plan.canonical_ready &= kept.is_some();
        if let Life::Closed(closure) = &mut self.team.life {
            closure.kept_checkout = kept;
        }
    }
}
