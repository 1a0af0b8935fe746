//! Waves. The destination only ever moves to a merged result whose tests have passed.
//!
//! A wave that fails as a whole is split into waves of one lane, which finds the guilty ones and lands the rest.

use std::collections::BTreeMap;

use nightcrew_schedules::{Backoff, Moment, Wait};

use super::{
    Answer,
    dispatch::wrong_status,
    json,
    step::{Step, Transition},
    validation::TEST_GATE,
};
use crate::{
    api::{
        Code, EventKind, Refusal,
        view::{LandingState, LandingView, WaveView},
    },
    effect::{Candidate, Effect, Merge, Outcome},
    ids::TaskId,
    prompts::{self, listed},
    state::{
        Author, Baseline, Check, Landing, MessageKind, Obstacle, PlanState, Seat, Staged, Status, Subject, Suite, Task,
        Wanted, WaveStep,
    },
};

const RETRY: Backoff = Backoff { first: Wait::seconds(2), longest: Wait::seconds(15) };

impl Step {
    pub(super) fn land(&mut self, names: &[String]) -> Result<Answer, Refusal> {
        let mut ids = self.task_ids(names)?;
        if names.is_empty() {
            let accepted = self
                .team
                .current_tasks_in_order()
                .into_iter()
                .filter(|task| task.accepted_commit().is_some() && task.run_number().is_none());
            // Those that are held up go on by themselves, and would only turn a new wave red.
            let (held_up, fresh): (Vec<&Task>, _) = accepted.partition(|task| task.is_held_up());
            ids = if fresh.is_empty() { held_up } else { fresh }.iter().map(|task| task.spec.id.clone()).collect();
        }
        let mut wave = Vec::new();
        for id in &ids {
            let task = &self.team.tasks[id];
            if !matches!(task.status, Status::Done { .. }) {
                return Err(wrong_status(
                    task,
                    "landed",
                    &format!("Only accepted work lands: `nightcrew task accept {id}`."),
                ));
            }
            if task.accepted_commit().is_some() && !self.team.waves.holds(id) && !wave.contains(id) {
                self.require_free_to_move(task)?;
                self.require_canonical_free(id)?;
                wave.push(id.clone());
            }
        }
        self.queue_waves(wave);
        // Someone waits for this try, so it counts as the first: its failure is an event again.
        if let WaveStep::Waiting { staged, .. } = self.team.waves.step.clone() {
            self.advance(staged, None);
        } else if let WaveStep::Advancing { obstacle, .. } = &mut self.team.waves.step {
            *obstacle = None;
        }
        Ok(Answer::Value(json(self.wave_view(&ids))))
    }

    /// One wave for each branch that they land on.
    pub(super) fn queue_waves(&mut self, ids: Vec<TaskId>) {
        let mut waves: BTreeMap<Option<String>, Vec<TaskId>> = BTreeMap::new();
        for id in ids {
            let task = &mut self.team.tasks[&id];
            task.yields_to = None;
            task.holdup.iter_mut().for_each(|holdup| holdup.retry_at = None);
            waves.entry(task.onto().cloned()).or_default().push(id);
        }
        self.team.waves.queue.extend(waves.into_values());
    }

    /// The branch of the first wave, if that is not the destination.
    fn onto(&self) -> Option<String> {
        self.team.tasks[self.team.waves.queue.front()?.first()?].onto().cloned()
    }

    /// The suite that the first wave has to pass. A run's own branch gets it only on its way to the destination.
    fn suite_of_wave(&self) -> Option<String> {
        self.team.charter.settings.check.clone().filter(|_| self.onto().is_none())
    }

    /// The Orchestrator is to hear how its landing ended. The rules go by the state.
    pub(super) fn landing_ended(&mut self, id: &TaskId) {
        if !self.team.is_ruled(&self.team.tasks[id]) {
            self.team.waves.ended.push(id.clone());
        }
    }

    pub(super) fn read_landing(&mut self, names: &[String]) -> Result<Answer, Refusal> {
        let ids = self.task_ids(names)?;
        if !ids.iter().any(|id| self.team.waves.holds(id)) {
            self.team.waves.ended.retain(|id| !ids.contains(id));
        }
        Ok(Answer::Value(json(self.wave_view(&ids))))
    }

    fn task_ids(&self, names: &[String]) -> Result<Vec<TaskId>, Refusal> {
        names.iter().map(|name| self.task_id(name)).collect()
    }

    fn wave_view(&self, ids: &[TaskId]) -> WaveView {
        let view = |id: &TaskId| {
            let task = &self.team.tasks[id];
            let (state, detail) = match self.team.waves.obstacle() {
                Some(obstacle) if self.team.waves.holds(id) => (LandingState::Waiting, obstacle.reason.clone()),
                _ if self.team.waves.holds(id) => (LandingState::Landing, String::new()),
                _ if let Some(holdup) = &task.holdup => {
                    (LandingState::Waiting, format!("the {} is at fault: {}", holdup.blame.cause, holdup.blame.reason))
                }
                _ if task.is_held_up() => (LandingState::Waiting, prompts::status_detail(&self.team, task)),
                _ if task.is_final() => (LandingState::Landed, prompts::status_detail(&self.team, task)),
                _ => (LandingState::Bounced, prompts::not_landed(&self.team, task)),
            };
            LandingView { id: id.clone(), state, detail }
        };
        let ready = if self.require_approved().is_ok() { self.team.ready_tasks() } else { Vec::new() };
        WaveView { tasks: ids.iter().map(view).collect(), ready }
    }

    /// Takes a task out of the queue. Once the destination is being moved it is too late for that.
    pub(super) fn leave_waves(&mut self, id: &TaskId) -> Result<(), Refusal> {
        if self.team.waves.queue.front().is_some_and(|wave| wave.contains(id)) {
            if matches!(self.team.waves.step, WaveStep::Advancing { .. }) {
                let reason = format!("Task {id} is landing at this moment.");
                return Err(
                    Code::WrongStatus.because(reason, format!("See the result with `nightcrew task land {id}`."))
                );
            }
            self.start_wave_over();
        }
        self.team.waves.queue.iter_mut().for_each(|wave| wave.retain(|other| other != id));
        self.team.waves.queue.retain(|wave| !wave.is_empty());
        Ok(())
    }

    /// What the first wave was tested with has changed. It is too late for one that is moving the destination.
    pub(super) fn start_wave_over(&mut self) {
        if !matches!(self.team.waves.step, WaveStep::Advancing { .. }) {
            self.abandon(|effect| matches!(effect, Effect::Stage { .. }));
            self.restage();
        }
    }

    pub(super) fn restage(&mut self) {
        self.team.waves.step = WaveStep::Idle;
        self.close_notice(&Subject::Landing);
    }

    pub(super) fn retry_wave(&mut self) {
        if let WaveStep::Waiting { staged, obstacle, .. } = self.team.waves.step.clone() {
            self.advance(staged, Some(obstacle));
        }
    }

    fn retry_wave_at(&mut self, moment: Moment) {
        if self.is_due(moment) {
            self.retry_wave();
        }
    }

    fn advance(&mut self, staged: Staged, obstacle: Option<Obstacle>) {
        if staged.check != self.suite_of_wave() {
            return self.restage();
        }
        self.start(Effect::Advance { base: staged.base.clone(), head: staged.head.clone(), onto: self.onto() });
        self.team.waves.step = WaveStep::Advancing { staged, obstacle };
    }

    pub(super) fn settle_waves(&mut self) {
        let stage_is_busy = self.team.has_effect(|effect| {
            matches!(effect, Effect::Stage { .. } | Effect::ReleaseGate { .. } | Effect::RemoveStage)
        });
        match (&self.team.waves.step, self.team.waves.queue.front().cloned()) {
            (WaveStep::Idle, Some(wave)) if !stage_is_busy => {
                let lanes = wave.iter().filter_map(|id| self.candidate(&self.team.tasks[id])).collect();
                self.start(Effect::Stage { lanes, onto: self.onto(), check: self.suite_of_wave() });
                self.team.waves.step = WaveStep::Staging;
                self.team.waves.stage_used = true;
                self.event(EventKind::WaveStarted, format!("merging and testing {}", listed(&wave)));
            }
            (&WaveStep::Waiting { retry_at, .. }, _) => self.retry_wave_at(retry_at),
            (WaveStep::Idle, None) => {
                self.announce_landings();
                self.close_notice_of_stage();
                // A plan that is under way keeps the stage for its builds, and removes it at its end.
                let is_needed = matches!(self.team.plan.state, PlanState::Active | PlanState::Paused)
                    || self.team.blueprints.values().any(|blueprint| blueprint.running.is_some());
                if self.team.waves.stage_used && !stage_is_busy && !is_needed {
                    self.start(Effect::RemoveStage);
                }
            }
            _ => {}
        }
    }

    fn close_notice_of_stage(&mut self) {
        if self.has_notice(&Subject::Stage)
            && self.team.tasks.current().values().all(|task| task.accepted_commit().is_none())
        {
            self.close_notice(&Subject::Stage);
        }
    }

    /// An Orchestrator that waited for its wave has read the result already. Any other is told, if work is left.
    fn announce_landings(&mut self) {
        let in_turn = self.team.manager(crate::state::Role::Orchestrator).is_some_and(|tab| tab.is_in_a_turn());
        if self.team.waves.ended.is_empty() || in_turn {
            return;
        }
        let ended = std::mem::take(&mut self.team.waves.ended);
        let view = self.wave_view(&ended);
        let has_bounce = view.tasks.iter().any(|task| task.state == LandingState::Bounced);
        if has_bounce || (self.team.seat() == Seat::Agent && !view.ready.is_empty()) {
            self.tell_seat(Author::Host, MessageKind::Landing, None, prompts::landing(&view));
        }
    }

    /// Besides its own tests, a lane must pass those of the tasks that landed after it began: it has never seen them.
    fn candidate(&self, task: &Task) -> Option<Candidate> {
        let began = task.lane.as_ref().map_or(0, |lane| lane.number);
        let is_beside = |other: &&Task| other.onto() == task.onto() && !other.is_acceptance();
        let unseen = self.team.tasks.values().filter(is_beside).filter(|other| {
            matches!(other.status, Status::Done { landing: Landing::Landed { number, .. }, .. } if number > began)
        });
        let was_overridden = |task: &&Task| task.checks.iter().any(|check| check.gate == TEST_GATE && !check.ok);
        let counts = |task: &&Task| !was_overridden(task) && !task.spec.test.trim().is_empty();
        let tests = [task].into_iter().chain(unseen).filter(counts);
        Some(Candidate {
            task: task.spec.id.clone(),
            commit: task.accepted_commit()?.to_owned(),
            message: prompts::merge_message(&self.team, task),
            tests: tests.map(|task| task.spec.test.clone()).collect(),
            own_tests: counts(&task).into(),
            baseline: task.lane.as_ref().and_then(|lane| lane.baseline.clone().or(lane.base.clone())),
            reserved: self.reserved_against(task).into_iter().flat_map(|(_, files)| files.to_vec()).collect(),
        })
    }

    pub(super) fn wave_staged(&mut self, check: Option<String>, outcome: Outcome) {
        self.team.waves.step = WaveStep::Idle;
        let Some(wave) = self.team.waves.queue.pop_front() else { return };
        match outcome {
            Outcome::Staged { base, head, merges, checks } => {
                self.weigh_wave(wave, Staged { base, head, merges: BTreeMap::new(), check }, &merges, &checks)
            }
            Outcome::HeldUp(blame) => self.hold_up(&wave, blame),
            Outcome::Failed(error) => {
                let text = format!(
                    "{} could not be merged: {error}\nThe destination is as it was. If a hook refused the message, the setting merge_subject words it, after `nightcrew config reload`.",
                    listed(&wave)
                );
                for id in &wave {
                    self.team.tasks[id].holdup = None;
                    self.note(id, EventKind::WaveWaiting, &format!("not landed: {error}"));
                    self.landing_ended(id);
                }
                self.raise_notice(Subject::Stage, text);
            }
            _ => {}
        }
    }

    /// `staged` has no merges yet. It gets those of the lanes that passed.
    fn weigh_wave(
        &mut self,
        mut wave: Vec<TaskId>,
        mut staged: Staged,
        results: &BTreeMap<TaskId, Merge>,
        checks: &[Check],
    ) {
        self.close_notice(&Subject::Stage);
        let was_alone = wave.len() == 1;
        for (id, result) in results {
            match result {
                Merge::Made(commit) => drop(staged.merges.insert(id.clone(), commit.clone())),
                Merge::Reserved(file) => {
                    wave.retain(|other| other != id);
                    self.yield_file(id, file);
                }
                Merge::Conflicts(_) => {}
            }
        }
        let passed = !staged.merges.is_empty() && checks.iter().all(|check| check.ok);
        if let ([id], true, false) = (wave.as_slice(), was_alone, passed) {
            self.bounce_from_stage(id, &staged.base, results.get(id), checks);
            return self.landing_ended(id);
        }
        // A lane that conflicts gets a wave of its own too: what it collided with may not land after all.
        let (good, suspect): (Vec<TaskId>, Vec<TaskId>) =
            wave.into_iter().partition(|id| passed && staged.merges.contains_key(id));
        if !suspect.is_empty() {
            self.event(
                EventKind::WaveSplit,
                format!("the wave conflicts or is red; trying one at a time: {}", listed(&suspect)),
            );
        }
        suspect.into_iter().rev().for_each(|id| self.team.waves.queue.push_front(vec![id]));
        if passed {
            good.iter().for_each(|id| self.team.tasks[id].holdup = None);
            self.keep_flaky(&good, checks);
            self.team.waves.queue.push_front(good);
            self.advance(staged, None);
        }
    }

    /// Each flaky check of a wave goes to the task whose test it is, or else to the first.
    fn keep_flaky(&mut self, wave: &[TaskId], checks: &[Check]) {
        for check in checks.iter().filter(|check| check.flaky) {
            let id = wave.iter().find(|id| self.team.tasks[id].spec.test == check.item).unwrap_or(&wave[0]);
            self.note_flaky(id, std::slice::from_ref(check));
            let own = &mut self.team.tasks[id].checks;
            own.retain(|other| other.gate != check.gate || other.item != check.item);
            own.push(check.clone());
        }
    }

    pub(super) fn wave_advanced(&mut self, outcome: Outcome) {
        let WaveStep::Advancing { staged, obstacle } = self.team.waves.step.clone() else { return };
        match outcome {
            Outcome::Done => {
                if self.onto().is_none() {
                    self.destination_moved(&staged.head, staged.check.clone());
                }
                self.restage();

                for id in self.team.waves.queue.pop_front().unwrap_or_default() {
                    self.mark_landed(&id, staged.merges[&id].clone());
                }
            }
            Outcome::Failed(reason) => {
                let tries = obstacle.map_or(0, |obstacle| obstacle.tries);
                if tries == 0 {
                    self.event(EventKind::WaveWaiting, format!("landing waits: {reason}"));
                }
                self.raise_notice(Subject::Landing, prompts::landing_waits(&self.team, &reason));
                let retry_at = RETRY.after(tries + 1).after(self.awake);
                self.team.waves.step =
                    WaveStep::Waiting { staged, obstacle: Obstacle { reason, tries: tries + 1 }, retry_at };
            }
            _ => self.restage(),
        }
    }

    /// The Team has moved the destination to `commit`, which has passed the suite `check`, if there is one.
    pub(super) fn destination_moved(&mut self, commit: &str, check: Option<String>) {
        self.team.plan.suite = check.map(|command| Suite { command, commit: Some(commit.to_owned()) });
        // Without a suite, a landing does not show that the commits before it are sound.
        if self.team.plan.suite.is_some() || self.team.plan.baseline.is_none() {
            self.team.plan.baseline = Some(Baseline { commit: commit.to_owned(), number: self.number() });
        }
        self.retry_holdups(|_| true);
    }

    pub(super) fn mark_landed(&mut self, id: &TaskId, merge: String) {
        let Status::Done { overridden, .. } = self.team.tasks[id].status.clone() else { return };
        let task = &self.team.tasks[id];
        let detail =
            format!("landed on {} as {merge:.10}", task.onto().unwrap_or(&self.team.charter.place.destination));
        if task.is_planned() {
            self.team.plan.release = None;
        }
        let landing = Landing::Landed { merge, number: self.number() };
        self.transition(id, Transition::to(Status::Done { landing, overridden }, EventKind::TaskLanded, detail));
        self.finalize_attempt(id, Wanted::Retired);
        self.landing_ended(id);
    }
}
