//! A task and its status. Each status carries the data that belongs to it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Attempt, Check, Claim, Lane, Phase, Report, Target, TaskSpec};
use crate::ids::TaskId;

/// What a task is a part of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskOrigin {
    Plan,
    /// A job of the Cartographer's.
    Map,
    /// The last task of a run has the run's `branch` as its lane, and so takes all of its work to the destination.
    Run {
        blueprint: String,
        number: u64,
        branch: String,
        is_acceptance: bool,
    },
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
    /// Sorts tasks as their author wrote them.
    pub order: u64,
    pub origin: TaskOrigin,
    pub status: Status,
    pub attempts: u32,
    /// Workers that died or gave no result since the last report. It outlives attempts, so no retry resets it.
    pub failures: u32,
    /// The one attempt that is not finalized.
    pub attempt: Option<Attempt>,
    pub lane: Option<Lane>,
    pub in_place: Option<InPlace>,
    pub checklist: super::Checklist,
    pub corrections: u32,
    pub bounces: u32,
    pub checks: Vec<Check>,
    pub report: Option<Report>,
    /// The newest notes. The event log has all of them.
    pub history: Vec<Note>,
    /// By the number of the attempt.
    pub usage: BTreeMap<u32, super::Usage>,
    /// Its first dispatch, and when it last stopped being under way.
    pub started_at: Option<Timestamp>,
    pub stopped_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holdup: Option<super::Holdup>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redispatch: Option<super::Redispatch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conflict: Option<super::Conflict>,
    /// Those of its bounces that only came from other work landing first. They count against no budget.
    #[serde(default)]
    pub free_bounces: u32,
    /// It is accepted, and lands after this task, which is resolving a conflict in the same files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yields_to: Option<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pending,
    InProgress,
    InReview { hold: Option<String> },
    Done { landing: Landing, overridden: Option<String> },
    Blocked { reason: String },
    Failed { reason: String },
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    /// The task ended with no commit to merge.
    Nothing { note: String },
    /// The Orchestrator completed a task that had a lane. It becomes `Nothing` if the lane proves empty.
    Unreviewed { note: String },
    /// This commit was reviewed, and only it may land.
    Accepted { commit: String },
    /// `number` comes from the Team's counter, and orders the landing against the start of lanes.
    Landed { merge: String, number: u64 },
}

/// A [`Status`] without its data, as JSON and people see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    InProgress,
    InReview,
    Done,
    Blocked,
    Failed,
    Cancelled,
}

impl Status {
    pub fn word(&self) -> TaskStatus {
        match self {
            Self::Pending => TaskStatus::Pending,
            Self::InProgress => TaskStatus::InProgress,
            Self::InReview { .. } => TaskStatus::InReview,
            Self::Done { .. } => TaskStatus::Done,
            Self::Blocked { .. } => TaskStatus::Blocked,
            Self::Failed { .. } => TaskStatus::Failed,
            Self::Cancelled => TaskStatus::Cancelled,
        }
    }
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
            history: Vec::new(),
            usage: BTreeMap::new(),
            started_at: None,
            stopped_at: None,
            holdup: None,
            redispatch: None,
            conflict: None,
            free_bounces: 0,
            yields_to: None,
        }
    }

    pub fn is_planned(&self) -> bool {
        self.origin == TaskOrigin::Plan
    }

    /// The number of the Blueprint's run that it belongs to.
    pub fn run_number(&self) -> Option<u64> {
        if let TaskOrigin::Run { number, .. } = self.origin { Some(number) } else { None }
    }

    pub fn is_acceptance(&self) -> bool {
        matches!(self.origin, TaskOrigin::Run { is_acceptance: true, .. })
    }

    /// The branch that it lands on, if that is not the destination.
    pub fn onto(&self) -> Option<&String> {
        if let TaskOrigin::Run { branch, is_acceptance: false, .. } = &self.origin { Some(branch) } else { None }
    }

    pub fn target(&self) -> Target {
        match &self.in_place {
            Some(InPlace { base }) => Target::InPlace { base: base.clone() },
            None => self.onto().cloned().map_or(Target::Destination, Target::Branch),
        }
    }

    /// A command may find nothing to change, and earlier work in canonical is on the destination already.
    pub fn must_commit(&self) -> bool {
        self.spec.commits && self.spec.run.is_none() && (self.in_place.is_none() || self.attempts == 1)
    }

    pub fn checklist_items(&self) -> Vec<super::Item> {
        self.checklist.items(&self.spec.criteria)
    }
    /// From its dispatch until it has landed, or is put aside.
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

    /// Done, and no merge is to come.
    pub fn is_done_for_good(&self) -> bool {
        self.has_delivered() || matches!(self.status, Status::Done { landing: Landing::Unreviewed { .. }, .. })
    }

    /// No command can bring the task back to work.
    pub fn is_final(&self) -> bool {
        self.is_done_for_good() || matches!(self.status, Status::Cancelled)
    }

    /// Only the lane of a cancelled task, or a run's own, may lose its worktree while its branch is unmerged.
    pub fn may_keep_unmerged_branch(&self) -> bool {
        self.status == Status::Cancelled || self.is_acceptance()
    }

    pub fn lane_removal(&self) -> super::LaneAction {
        super::LaneAction::Remove { keep_unmerged_branch: self.may_keep_unmerged_branch() }
    }

    pub fn accepted_commit(&self) -> Option<&str> {
        match &self.status {
            Status::Done { landing: Landing::Accepted { commit }, .. } => Some(commit),
            _ => None,
        }
    }

    /// It waits for something that the host watches, so no one has to move it on.
    pub fn is_held_up(&self) -> bool {
        self.holdup.is_some() || self.yields_to.is_some()
    }

    /// Its holdup is waited out, and is not being tried at the moment.
    pub fn awaits_a_retry(&self) -> bool {
        self.holdup.as_ref().is_some_and(|holdup| holdup.retry_at.is_some())
    }

    pub fn is_held_up_by(&self, cause: super::Cause) -> bool {
        self.holdup.as_ref().is_some_and(|holdup| holdup.blame.cause == cause)
    }

    /// The step that was held up is due, or is being tried again now.
    pub fn is_being_retried(&self) -> bool {
        self.holdup.is_some() && !self.awaits_a_retry()
    }

    /// Without evidence nothing is green.
    pub fn is_green(&self) -> bool {
        !self.checks.is_empty() && self.checks.iter().all(|check| check.ok)
    }

    /// Its Worker has the brief or is about to get it, and has not handed in.
    pub fn is_being_worked(&self) -> bool {
        matches!(self.phase(), Some(Phase::Working(_)))
    }

    /// A report that is stored and has not been weighed.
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
