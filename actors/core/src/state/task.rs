//! A task, and the questions that rules ask about its progress.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Attempt, Check, Claim, Lane, Phase, Report, Target, TaskSpec,
    task_status::{Landing, Status},
};
use crate::ids::TaskId;

/// Where a task comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskOrigin {
    Plan,
    /// A job of the Cartographer's.
    Map,
    /// A task of a Blueprint's run. The last (`is_acceptance`) has the run's `branch` as its lane, so landing it lands
    /// the whole run.
    Run {
        blueprint: String,
        number: u64,
        branch: String,
        is_acceptance: bool,
    },
    /// Takes back the changes of a task that has landed.
    Revert(super::Revert),
    /// Merges this commit into the Team's branch: the tip of the pull request's base, or what a person has pushed.
    Merge(String),
    /// No task to its users. It only holds the lane of a Worker that builds without a task, and is never started.
    Builder,
}

/// A task that is worked on in canonical has this in place of a lane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InPlace {
    /// The destination's tip when the newest attempt began.
    pub base: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub spec: TaskSpec,
    /// The sort key: the Team's counter when the task was created.
    pub order: u64,
    pub origin: TaskOrigin,
    pub status: Status,
    pub attempts: u32,
    /// How often a Worker died or gave no result since the last report. A new attempt does not reset it.
    pub failures: u32,
    /// The open attempt. Ended attempts are stored as records.
    pub attempt: Option<Attempt>,
    pub lane: Option<Lane>,
    pub in_place: Option<InPlace>,
    pub checklist: super::Checklist,
    pub corrections: u32,
    pub bounces: u32,
    pub checks: Vec<Check>,
    pub report: Option<Report>,
    /// The summaries of its reports of `done`, oldest first, over all attempts. Later ones often describe only a fix.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub summaries: Vec<String>,
    /// The newest notes. The event log has all of them.
    pub history: Vec<Note>,
    /// Usage by attempt number.
    pub usage: BTreeMap<u32, super::Usage>,
    /// When the task was first dispatched.
    pub started_at: Option<Timestamp>,
    /// When the task last stopped being under way.
    pub stopped_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holdup: Option<super::Holdup>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redispatch: Option<super::Redispatch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflict: Option<super::Conflict>,
    /// How many of `bounces` were caused only by other work landing first. They do not count against `retries.bounce`.
    #[serde(default)]
    pub free_bounces: u32,
    /// The task that has to land before this one goes on, because it is resolving a conflict in the same files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yields_to: Option<TaskId>,
    /// Other work has landed since the task's result was checked, so the two may conflict.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_conflict: bool,
    /// Set if the task's last wave squashed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub squash: Option<super::Squash>,
    /// The newest task that was added to revert this one. `Team::revert_of` says whether it counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverted_by: Option<TaskId>,
    /// Some check of its work has been red, in its lane or in a wave.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_been_red: bool,
    /// Its Worker was told of weak evidence, and has reported again with the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stands_by_its_work: bool,
    /// The note of a red `go` check that the owner has seen, and has answered by having the task tried again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pardoned_push: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub weakenings: Vec<super::Weakening>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_review: Option<super::SecondReview>,
    /// For a pair's task: a commit of the checkout's files when it was started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files_at_start: Option<String>,
}

impl Task {
    pub(crate) fn new(spec: TaskSpec, order: u64, origin: TaskOrigin) -> Self {
        Self {
            spec,
            order,
            origin,
            status: Status::Pending,
            attempts: 0,
            failures: 0,
            attempt: None,
            lane: None,
            in_place: None,
            checklist: Default::default(),
            corrections: 0,
            bounces: 0,
            checks: Vec::new(),
            report: None,
            summaries: Vec::new(),
            history: Vec::new(),
            usage: BTreeMap::new(),
            started_at: None,
            stopped_at: None,
            holdup: None,
            redispatch: None,
            conflict: None,
            free_bounces: 0,
            yields_to: None,
            may_conflict: false,
            squash: None,
            reverted_by: None,
            has_been_red: false,
            stands_by_its_work: false,
            pardoned_push: None,
            weakenings: Vec::new(),
            second_review: None,
            files_at_start: None,
        }
    }

    /// The tokens of all of its attempts.
    pub fn tokens(&self) -> u64 {
        self.usage.values().map(|usage| usage.tokens.total()).sum()
    }

    pub fn is_planned(&self) -> bool {
        self.origin == TaskOrigin::Plan
    }

    pub fn is_a_builders_lane(&self) -> bool {
        self.origin == TaskOrigin::Builder
    }

    /// The number of the Blueprint's run that the task belongs to.
    pub fn run_number(&self) -> Option<u64> {
        if let TaskOrigin::Run { number, .. } = self.origin { Some(number) } else { None }
    }

    pub fn is_acceptance(&self) -> bool {
        matches!(self.origin, TaskOrigin::Run { is_acceptance: true, .. })
    }

    /// The branch that the task lands on, if that is not the destination.
    pub fn onto(&self) -> Option<&String> {
        if let TaskOrigin::Run { branch, is_acceptance: false, .. } = &self.origin { Some(branch) } else { None }
    }

    pub fn target(&self) -> Target {
        match &self.in_place {
            Some(InPlace { base }) => Target::InPlace { base: base.clone() },
            None => self.onto().cloned().map_or(Target::Destination, Target::Branch),
        }
    }

    /// Whether the attempt has to produce a commit. A command may have nothing to change, and an earlier attempt in
    /// canonical has its commits on the destination already.
    pub fn must_commit(&self) -> bool {
        self.spec.commits
            && self.spec.run.is_none()
            && self.merges().is_none()
            && (self.in_place.is_none() || self.attempts == 1)
    }

    pub fn checklist_items(&self) -> Vec<super::Item> {
        self.checklist.items(&self.spec.criteria)
    }
    /// Whether the task is in progress, in review, or accepted and waiting to land.
    pub fn is_under_way(&self) -> bool {
        matches!(
            self.status,
            Status::InProgress | Status::InReview { .. } | Status::Done { landing: Landing::Accepted { .. }, .. }
        )
    }
    /// Done, with nothing left to land: what dependent tasks wait for.
    pub fn has_delivered(&self) -> bool {
        matches!(self.status, Status::Done { landing: Landing::Landed { .. } | Landing::Nothing { .. }, .. })
    }

    pub fn is_merged(&self) -> bool {
        matches!(self.status, Status::Done { landing: Landing::Landed { .. }, .. })
    }

    /// Whether the task is done and no merge is to come.
    pub fn is_done_for_good(&self) -> bool {
        self.has_delivered() || matches!(self.status, Status::Done { landing: Landing::Unreviewed { .. }, .. })
    }

    /// Whether the task has ended for good: no command can reopen it.
    pub fn is_final(&self) -> bool {
        self.is_done_for_good() || matches!(self.status, Status::Cancelled)
    }

    /// Only the lane of a cancelled task, or of a run's acceptance task, may lose its worktree while its branch is
    /// unmerged.
    pub fn may_keep_unmerged_branch(&self) -> bool {
        self.status == Status::Cancelled || self.is_acceptance()
    }

    pub fn lane_removal(&self, team: &super::Team) -> super::LaneAction {
        let squashes = team.squashes_of(self);
        let is_warm = self.lane.as_ref().is_some_and(|lane| team.config.is_warm_path(&lane.path));
        let keeps_output = is_warm && self.is_merged() && team.is_open();
        super::LaneAction::Remove { keep_unmerged_branch: self.may_keep_unmerged_branch(), squashes, keeps_output }
    }

    pub fn accepted_commit(&self) -> Option<&str> {
        match &self.status {
            Status::Done { landing: Landing::Accepted { commit }, .. } => Some(commit),
            _ => None,
        }
    }

    /// Whether the task waits for something that the host watches, so that no one else has to act.
    pub fn is_held_up(&self) -> bool {
        self.holdup.is_some() || self.yields_to.is_some()
    }

    /// Whether the task is held up, and its next retry is not due yet.
    pub fn awaits_a_retry(&self) -> bool {
        self.holdup.as_ref().is_some_and(|holdup| holdup.retry_at.is_some())
    }

    pub fn is_held_up_by(&self, cause: super::Cause) -> bool {
        self.holdup.as_ref().is_some_and(|holdup| holdup.blame.cause == cause)
    }

    /// Whether the task is held up, and its retry is due or under way.
    pub fn is_being_retried(&self) -> bool {
        self.holdup.is_some() && !self.awaits_a_retry()
    }

    /// Whether all checks passed. A task without checks is not green.
    pub fn is_green(&self) -> bool {
        !self.checks.is_empty() && self.checks.iter().all(|check| check.ok)
    }

    /// Whether the Worker has its brief, or is about to, and has not yet handed in a result.
    pub fn is_being_worked(&self) -> bool {
        matches!(self.phase(), Some(Phase::Working(_)))
    }

    /// A report that is stored but has not been checked yet.
    pub fn open_claim(&self) -> Option<&Claim> {
        match self.attempt.as_ref()? {
            Attempt { phase: Phase::Working(Some(claim)) | Phase::Checking(claim), .. } => Some(claim),
            attempt => attempt.carried.as_ref(),
        }
    }

    pub fn phase(&self) -> Option<&Phase> {
        self.attempt.as_ref().map(|attempt| &attempt.phase)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub at: Timestamp,
    pub text: String,
}
