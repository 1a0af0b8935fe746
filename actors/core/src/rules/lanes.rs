//! Preparing, checking and removing lanes. A lane has at most one effect under way.

use super::{
    checks,
    step::{Step, Transition},
    validation::RUN_GATE,
};
use crate::{
    api::EventKind,
    effect::{Effect, LaneAction, Outcome, Prepared},
    ids::TaskId,
    prompts,
    state::{
        Acknowledgement, Author, Claim, Cleanup, InPlace, Landing, MessageKind, Origin, Phase, Status, Tab, Task,
        Wanted,
    },
};

impl Step {
    pub(super) fn settle_lanes(&mut self) {
        for id in self.team.tasks.current().keys_where(|task| task.lane.is_some() || task.attempt.is_some()) {
            if !self.team.has_effect(|effect| effect.is_for_lane(&id))
                && let Some(action) = self.next_lane_action(&id)
            {
                self.start_in_lane(&id, action);
            }
        }
    }

    fn next_lane_action(&mut self, id: &TaskId) -> Option<LaneAction> {
        let task = &self.team.tasks[id];
        let is_misplaced =
            task.lane.as_ref().is_some_and(|lane| lane.peer.is_some() && lane.peer != self.peer_of_attempt(id));
        match task.phase() {
            Some(Phase::Preparing) if is_misplaced => {
                (!self.has_an_agent(task)).then_some(LaneAction::Recall { then_remove: false })
            }
            Some(Phase::Preparing) => {
                (self.team.plan.canonical_ready && !self.has_an_agent(task)).then(|| self.preparation(id))
            }
            _ if task.attempt.as_ref().is_some_and(|attempt| attempt.watch.is_due) => Some(self.confinement(id)),
            _ if task.awaits_a_retry() => None,
            Some(Phase::Checking(claim)) => Some(self.examination(task, claim)),
            None if task.holdup.is_some() && matches!(task.status, Status::Blocked { .. }) => {
                Some(LaneAction::SetUp { is_unused: task.lane.as_ref()?.base.is_none() })
            }
            None if task.is_final() && task.lane.as_ref()?.cleanup.is_none() && self.is_vacant(task) => {
                Some(self.removal_of(id))
            }
            _ => None,
        }
    }

    fn has_an_agent(&self, task: &Task) -> bool {
        let is_there = |tab: &Tab| match (&task.lane, &tab.launch) {
            (Some(lane), Some(launch)) => launch.folder == lane.path,
            (None, Some(_)) => {
                tab.task.as_ref().and_then(|id| self.team.tasks.get(id)).is_some_and(|own| own.in_place.is_some())
            }
            (_, None) => false,
        };
        self.team.tabs.current().values().any(|tab| tab.shell.is_none() && is_there(tab))
    }

    fn is_vacant(&self, task: &Task) -> bool {
        let Some(lane) = &task.lane else { return false };
        let is_inside = |tab: &Tab| {
            tab.launch
                .as_ref()
                .is_some_and(|launch| launch.folder.starts_with(&lane.path) || tab.folder.starts_with(&lane.path))
        };
        !self.has_an_agent(task)
            && !self.team.tabs.current().values().any(|tab| is_inside(tab) && tab.wanted == Wanted::Closed)
    }

    fn preparation(&mut self, id: &TaskId) -> LaneAction {
        let peer = self.peer_of_attempt(id);
        self.team.tasks[id].lane.iter_mut().for_each(|lane| lane.peer.clone_from(&peer));
        let (number, task) = (self.number(), &self.team.tasks[id]);
        let has_tools =
            task.attempt.as_ref().is_none_or(|attempt| self.team.provider_of(&self.team.tabs[&attempt.worker]).tools);
        let is_unused = task.lane.as_ref().map_or(task.attempts == 1, |lane| lane.base.is_none());
        // A command cannot be asked to mend what it left, so it starts from the tip again.
        let starts_over = !is_unused && task.spec.run.is_some() && !task.is_acceptance();
        LaneAction::Prepare {
            set_up: is_unused || starts_over,
            skills: task.spec.skills.clone(),
            attach: (!has_tools).then(|| (task.spec.edit.clone(), task.spec.read.clone())),
            unless: task.spec.unless.clone().filter(|_| is_unused),
            afresh: starts_over.then(|| self.team.charter.recovery_ref(id, number)),
        }
    }

    fn examination(&self, task: &Task, claim: &Claim) -> LaneAction {
        let (spec, settings) = (&task.spec, &self.team.charter.settings);
        let message = |body: &str| {
            format!("{}\n\n{}", prompts::clipped(&spec.title, 200), prompts::clipped(body, 4000)).replace('\0', "")
        };
        let edits = task.attempt.as_ref().map(|attempt| attempt.edits.clone()).filter(|edits| !edits.is_empty());
        let has_failed = spec.run.is_some() && task.checks.iter().any(|check| check.gate == RUN_GATE && !check.ok);
        LaneAction::Check {
            edits: edits.map(|edits| (edits, message(&claim.summary))),
            commit_all: spec
                .run
                .as_ref()
                .filter(|_| spec.commits)
                .map(|command| message(&format!("Made by: {command}"))),
            contracts: (task.origin == Origin::Map).then(|| settings.contracts.clone()),
            base: task.lane.as_ref().and_then(|lane| lane.base.clone()),
            baseline: task.lane.as_ref().and_then(|lane| lane.baseline.clone().or(lane.base.clone())),
            catches_up: task.lane.is_some()
                && task.holdup.as_ref().is_some_and(|holdup| holdup.blame.cause == crate::state::Cause::Destination),
            files: spec.files.clone(),
            commands: match has_failed {
                true => Vec::new(),
                false => checks::commands(spec, settings)
                    .into_iter()
                    .chain(checks::suite(settings).filter(|_| task.in_place.is_some()))
                    .collect(),
            },
        }
    }

    /// Looks again at every lane that was kept.
    pub(super) fn clean_lanes(&mut self, checkout: bool) {
        if checkout && self.team.is_at_rest() {
            self.start(Effect::RemoveCanonical);
        }
        let is_kept = |task: &Task| task.lane.as_ref().is_some_and(|lane| lane.cleanup.is_some());
        self.team.tasks.current().keys_where(is_kept).iter().for_each(|id| self.remove_lane(id));
    }

    pub(super) fn remove_lane(&mut self, id: &TaskId) {
        if !self.team.has_effect(|effect| effect.is_for_lane(id)) {
            self.start_in_lane(id, self.removal_of(id));
        }
    }

    pub(super) fn start_in_lane(&mut self, id: &TaskId, action: LaneAction) {
        let (task, charter) = (&self.team.tasks[id], &self.team.charter);
        let (path, branch) = match (&task.lane, &task.in_place, &action) {
            (Some(lane), ..) => (lane.path.clone(), lane.branch.clone()),
            (None, None, _) | (None, _, LaneAction::Remove { .. }) => return,
            (None, Some(_), _) => (charter.canonical(), charter.place.destination.clone()),
        };
        let peer = task.lane.as_ref().and_then(|lane| lane.peer.clone());
        self.start(Effect::Lane { task: id.clone(), path, branch, target: task.target(), peer, action });
    }

    pub(super) fn lane_action_done(&mut self, id: &TaskId, action: LaneAction, outcome: Outcome) {
        match (action, outcome) {
            (LaneAction::Prepare { set_up, .. }, Outcome::LaneReady(prepared)) => self.brief(id, set_up, prepared),
            (LaneAction::Prepare { .. }, Outcome::HeldUp(blame)) => self.block_until_set_up(id, blame),
            (LaneAction::SetUp { .. } | LaneAction::Check { .. }, Outcome::HeldUp(blame)) => {
                self.hold_up(std::slice::from_ref(id), blame)
            }
            (LaneAction::SetUp { .. }, _) => self.dispatch_again(id),
            (LaneAction::Prepare { unless, .. }, Outcome::Needless) => {
                let note = format!("there was nothing to do, since this passed: {}", unless.unwrap_or_default());
                let status = Status::Done { landing: Landing::Nothing { note: note.clone() }, overridden: None };
                self.transition(id, Transition::to(status, EventKind::TaskCompleted, note));
                self.finalize_attempt(id, Wanted::Closed);
                self.landing_ended(id);
            }
            (LaneAction::Prepare { set_up, .. }, Outcome::Failed(error)) => {
                // A task that never began in canonical may still get a lane.
                let was_in_place =
                    self.team.tasks[id].in_place.take_if(|in_place| set_up && in_place.base.is_none()).is_some();
                self.block_by_host(
                    id,
                    format!(
                        "{}: {error}",
                        if was_in_place { "it cannot start in canonical" } else { "its lane could not be set up" }
                    ),
                );
            }
            (LaneAction::Recall { then_remove }, outcome) => self.recalled(id, then_remove, outcome),
            (LaneAction::Confine { recovery, .. }, outcome) => self.confined(id, &recovery, outcome),
            (LaneAction::Check { .. }, outcome) => self.examined(id, outcome),
            (LaneAction::Inspect { death }, outcome) => {
                let text = prompts::worker_lost(&self.team.tasks[id], &death, &outcome);
                self.tell_seat(Author::Host, MessageKind::WorkerLost, Some(id.clone()), text);
            }
            (LaneAction::Remove { .. }, Outcome::Removed) => {
                self.team.tasks[id].lane = None;
                self.task_event(id, EventKind::LaneRemoved, "lane removed");
                if let Status::Done { landing: Landing::Unreviewed { note }, overridden } =
                    self.team.tasks[id].status.clone()
                    && (!self.team.plan.state.has_ended() || !self.team.tasks[id].is_planned())
                {
                    let status = Status::Done { landing: Landing::Nothing { note }, overridden };
                    self.transition(
                        id,
                        Transition::to(status, EventKind::TaskCompleted, "its lane held nothing to land"),
                    );
                    self.landing_ended(id);
                }
            }
            (LaneAction::Remove { .. }, Outcome::BranchKept) => self.retain(id, Cleanup::BranchOnly),
            (LaneAction::Remove { .. }, Outcome::Retained { reason, bytes }) => {
                self.retain(id, Cleanup::Debt { reason, bytes })
            }
            (LaneAction::Remove { .. }, Outcome::Failed(reason)) => self.retain(id, Cleanup::Debt { reason, bytes: 0 }),
            _ => {}
        }
    }

    fn examined(&mut self, id: &TaskId, outcome: Outcome) {
        if let Outcome::Checked { commands, .. } = &outcome
            && let Some(blame) = self.known_red_destination(id, commands)
        {
            return self.hold_up(std::slice::from_ref(id), blame);
        }
        self.team.tasks[id].holdup = None;
        self.team.tasks[id].attempt.iter_mut().for_each(|attempt| attempt.edits.clear());
        let task = &self.team.tasks[id];
        let ran = task
            .checks
            .iter()
            .filter(|check| check.gate == RUN_GATE && task.spec.run.is_some() && !task.is_acceptance())
            .cloned()
            .collect();
        let (checks, commit) = match outcome {
            Outcome::Checked { lane, commands } => (
                [ran, commands, checks::of_lane(&self.team, task, &lane)].concat(),
                (lane.ahead > 0).then_some(lane.head),
            ),
            Outcome::Failed(error) => ([ran, vec![checks::unreadable(error)]].concat(), None),
            _ => return,
        };
        let boundary = self.boundary_check(id);
        self.weigh_checks(id, [checks, vec![boundary]].concat(), commit);
    }

    fn brief(&mut self, id: &TaskId, was_set_up: bool, Prepared { base, skills, files, canonical }: Prepared) {
        let baseline = self.baseline_for(id, &base);
        let task = &mut self.team.tasks[id];
        let Some(attempt) = &mut task.attempt else { return };
        let text = match (&mut task.lane, &mut task.in_place) {
            (Some(lane), _) => {
                lane.base = lane.base.take().filter(|_| !was_set_up).or(Some(base));
                lane.baseline = lane.baseline.take().filter(|_| !was_set_up).or(Some(baseline));
                format!("lane ready at {}", lane.path.display())
            }
            (None, Some(InPlace { base: own })) => format!("canonical is ready at {:.10}", own.get_or_insert(base)),
            (None, None) => return,
        };
        (attempt.phase, attempt.skills, attempt.files) = (Phase::Working(attempt.carried.take()), skills, files);
        if attempt.acknowledgement != Acknowledgement::Given {
            attempt.watch.canonical = canonical;
        }
        let worker = attempt.worker;
        let has_brief = attempt.acknowledgement == Acknowledgement::Given
            || self
                .team
                .queued_for(worker)
                .any(|message| message.kind == MessageKind::Brief && message.task.as_ref() == Some(id));
        self.task_event(id, EventKind::LaneReady, text);
        if has_brief {
            return;
        }
        let brief = prompts::brief(&self.team, &self.team.tasks[id]);
        self.queue(Author::Host, worker, MessageKind::Brief, Some(id.clone()), brief);
    }

    /// The task cannot go on for a reason that no Worker can mend.
    pub(super) fn block_by_host(&mut self, id: &TaskId, reason: String) {
        let text = format!("Task {id} is blocked: {reason}\n\nOnce that is mended: `nightcrew task dispatch {id}`");
        let detail = format!("blocked: {reason}");
        self.transition(id, Transition::to(Status::Blocked { reason }, EventKind::TaskBlocked, detail).with_notice());
        self.finalize_attempt(id, Wanted::Closed);
        self.tell_seat(Author::Host, MessageKind::TaskBlocked, Some(id.clone()), text);
    }

    fn retain(&mut self, id: &TaskId, cleanup: Cleanup) {
        let text = match &cleanup {
            Cleanup::BranchOnly => "worktree removed; its unmerged branch is kept".to_owned(),
            Cleanup::Debt { reason, .. } => format!("lane kept: {reason}"),
        };
        let is_news = self.team.tasks[id].lane.as_mut().is_some_and(|lane| lane.cleanup.replace(cleanup).is_none());
        self.task_event(id, EventKind::LaneRetained, &text);
        if is_news && matches!(self.team.tasks[id].status, Status::Done { landing: Landing::Unreviewed { .. }, .. }) {
            let text = format!(
                "Task {id} was completed without its Worker's work, which has not landed; {text}\n\n{}",
                prompts::board(&self.team)
            );
            self.tell_seat(Author::Host, MessageKind::Landing, Some(id.clone()), text);
        }
    }
}
