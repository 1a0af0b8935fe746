//! The plan as a whole, and the waves that are on their way to the destination.

use std::collections::{BTreeMap, VecDeque};

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

use crate::ids::{TabId, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PlanState {
    Draft,
    Active,
    Paused,
    Complete,
    Failed,
}

impl PlanState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Complete | Self::Failed)
    }
}

/// Who holds the Orchestrator's authority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Seat {
    Agent,
    Owner,
    Rules,
    Lead,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub goal: String,
    pub spec: String,
    pub state: PlanState,
    /// As the owner chose it. An agent's seat falls to the owner when its tab is closed.
    pub seat: Seat,
    /// Exactly if the seat is a lead's.
    pub pair: Option<super::Pair>,
    pub paused_by_owner: bool,
    /// The Planner that adoption bound to this plan.
    pub planner: Option<TabId>,
    /// The Planner has made changes of which the Orchestrator has not been told.
    pub unannounced: bool,
    pub canonical_ready: bool,
    /// The broad gate's verdict on the final commit. A later landing clears it.
    pub release: Option<Release>,
    #[serde(rename = "lull")]
    pub standstill: Standstill,
    /// Set if the Team's newest work passed the owner's `check`.
    #[serde(default)]
    pub suite: Option<Suite>,
    #[serde(default)]
    pub baseline: Option<super::Baseline>,
    /// While a task is held up: when the destination's tip is next read.
    #[serde(default)]
    pub next_tip_reading: Option<Moment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    pub command: String,
    /// `None` for a pair, whose checkout is tested as it stands.
    pub commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// `None` if the destination could not be checked out.
    pub commit: Option<String>,
    pub ok: bool,
    pub note: String,
}

/// An unfinished plan in which nothing moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standstill {
    pub since: Option<Moment>,
    /// A manager has been reminded, and no task has changed since.
    pub reminded: bool,
}

/// Hands out every number of a Team. None is used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    pub last: u64,
    pub workers: u64,
    pub notices: u64,
    pub runs: u64,
    pub maps: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waves {
    /// The first is the one that `step` is about.
    pub queue: VecDeque<Vec<TaskId>>,
    pub step: WaveStep,
    /// Tasks whose landing has ended, of which the Orchestrator has not been told.
    pub ended: Vec<TaskId>,
    /// The stage may exist on disk.
    pub stage_used: bool,
    /// Set while the first wave waits for another Team's landing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_line: Option<super::PlaceInLine>,
}

impl Waves {
    pub fn obstacle(&self) -> Option<&Obstacle> {
        match &self.step {
            WaveStep::Waiting { obstacle, .. } => Some(obstacle),
            WaveStep::Advancing { obstacle, .. } => obstacle.as_ref(),
            WaveStep::Idle | WaveStep::Staging => None,
        }
    }
    pub fn holds(&self, task: &TaskId) -> bool {
        self.queue.iter().any(|wave| wave.contains(task))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaveStep {
    #[default]
    Idle,
    Staging,
    Advancing {
        staged: Staged,
        /// What stopped the last try, unless someone has asked for this one.
        obstacle: Option<Obstacle>,
    },
    /// Something of the owner's stands in the way.
    Waiting {
        staged: Staged,
        obstacle: Obstacle,
        retry_at: Moment,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    pub reason: String,
    pub tries: u32,
}

/// A merged and tested result that the destination can move to, from `base` only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Staged {
    pub base: String,
    pub head: String,
    pub merges: BTreeMap<TaskId, String>,
    /// The owner's `check`, if it has passed that.
    #[serde(default)]
    pub check: Option<String>,
}
