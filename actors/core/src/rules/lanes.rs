//! Preparing, checking and removing lanes. A lane has at most one effect under way.

use super::{
    checks,
    step::{Step, Transition},
};
use crate::{
    api::EventKind,
    effect::{Effect, LaneAction, Outcome},
    ids::TaskId,
    prompts,
    state::{
        Acknowledgement, Attachment, Author, Cleanup, Landing, MessageKind, Phase, Skill, Status, Tab, Task, Wanted,
    },
};

impl Step {
    pub(super) fn settle_lanes(&mut self) {
        for id in self.team.tasks.keys_where(|task| task.lane.is_some()) {
            let action = self.next_lane_action(&self.team.tasks[&id]);
            if let Some(action) = action.filter(|_| !self.team.has_effect(|effect| effect.is_for_lane(&id))) {
                self.start_in_lane(&id, action);
            }
        }
    }

    fn next_lane_action(&self, task: &Task) -> Option<LaneAction> {
        let lane = task.lane.as_ref()?;
        let is_inside = |tab: &&Tab| {
            tab.launch
                .as_ref()
                .is_some_and(|launch| launch.folder.starts_with(&lane.path) || tab.folder.starts_with(&lane.path))
        };
        let has_no_agent = || {
            self.team
                .tabs
                .values()
                .filter(|tab| tab.launch.as_ref().is_some_and(|launch| launch.folder == lane.path))
                .all(|tab| tab.shell.is_some())
        };
        let is_vacant =
            || has_no_agent() && !self.team.tabs.values().filter(is_inside).any(|tab| tab.wanted == Wanted::Closed);
        match task.phase() {
            Some(Phase::Preparing) if self.team.plan.canonical_ready && has_no_agent() => {
                let has_tools = self.team.provider_of(&self.team.tabs[&task.attempt.as_ref()?.worker]).tools;
                let attach = (!has_tools).then(|| (task.spec.edit.clone(), task.spec.read.clone()));
                Some(LaneAction::Prepare { set_up: lane.base.is_none(), skills: task.spec.skills.clone(), attach })
            }
            Some(Phase::Checking(claim)) => Some(LaneAction::Check {
                edits: Some(&task.attempt.as_ref()?.edits).filter(|edits| !edits.is_empty()).map(|edits| {
                    let message = format!(
                        "{}\n\n{}",
                        prompts::clipped(&task.spec.title, 200),
                        prompts::clipped(&claim.summary, 4000)
                    );
                    (edits.clone(), message.replace('\0', ""))
                }),
                base: lane.base.clone(),
                files: task.spec.files.clone(),
                commands: checks::commands(&task.spec, &self.team.charter.settings),
            }),
            None if task.is_final() && lane.cleanup.is_none() && is_vacant() => Some(task.lane_removal()),
            _ => None,
        }
    }

    /// Looks again at every lane that was kept.
    pub(super) fn clean_lanes(&mut self, checkout: bool) {
        if checkout && self.team.is_at_rest() {
            self.start(Effect::RemoveCanonical);
        }
        let is_kept = |task: &Task| task.lane.as_ref().is_some_and(|lane| lane.cleanup.is_some());
        self.team.tasks.keys_where(is_kept).iter().for_each(|id| self.remove_lane(id));
    }

    pub(super) fn remove_lane(&mut self, id: &TaskId) {
        if !self.team.has_effect(|effect| effect.is_for_lane(id)) {
            self.start_in_lane(id, self.team.tasks[id].lane_removal());
        }
    }

    pub(super) fn start_in_lane(&mut self, id: &TaskId, action: LaneAction) {
        if let Some(lane) = self.team.tasks[id].lane.clone() {
            self.start(Effect::Lane { task: id.clone(), path: lane.path, branch: lane.branch, action });
        }
    }

    pub(super) fn lane_action_done(&mut self, id: &TaskId, action: LaneAction, outcome: Outcome) {
        match (action, outcome) {
            (LaneAction::Prepare { .. }, Outcome::LaneReady { base, skills, files }) => {
                self.brief(id, base, skills, files)
            }
            (LaneAction::Prepare { .. }, Outcome::Failed(error)) => {
                self.block_by_host(id, format!("its lane could not be set up: {error}"));
            }
            (LaneAction::Check { .. }, Outcome::Checked { lane, commands }) => {
                self.team.tasks[id].attempt.iter_mut().for_each(|attempt| attempt.edits.clear());
                let all = [commands, checks::of_lane(&self.team.tasks[id].spec, &lane)].concat();
                self.weigh_checks(id, all, (lane.ahead > 0).then_some(lane.head));
            }
            (LaneAction::Check { .. }, Outcome::Failed(error)) => {
                self.team.tasks[id].attempt.iter_mut().for_each(|attempt| attempt.edits.clear());
                self.weigh_checks(id, vec![checks::unreadable(error)], None)
            }
            (LaneAction::Inspect { death }, outcome) => {
                let text = prompts::worker_lost(&self.team.tasks[id], &death, &outcome);
                self.tell_seat(Author::Host, MessageKind::WorkerLost, Some(id.clone()), text);
            }
            (LaneAction::Remove { .. }, Outcome::Removed) => {
                self.team.tasks[id].lane = None;
                self.task_event(id, EventKind::LaneRemoved, "lane removed");
                if let Status::Done { landing: Landing::Unreviewed { note }, overridden } =
                    self.team.tasks[id].status.clone()
                    && !self.team.plan.state.has_ended()
                {
                    let status = Status::Done { landing: Landing::Nothing { note }, overridden };
                    self.transition(
                        id,
                        Transition::to(status, EventKind::TaskCompleted, "its lane held nothing to land"),
                    );
                    self.team.waves.ended.push(id.clone());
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

    fn brief(&mut self, id: &TaskId, base: String, skills: Vec<Skill>, files: Vec<Attachment>) {
        let task = &mut self.team.tasks[id];
        let (Some(lane), Some(attempt)) = (&mut task.lane, &mut task.attempt) else { return };
        lane.base.get_or_insert(base);
        (attempt.phase, attempt.skills, attempt.files) = (Phase::Working(attempt.carried.take()), skills, files);
        let (worker, text) = (attempt.worker, format!("lane ready at {}", lane.path.display()));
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
