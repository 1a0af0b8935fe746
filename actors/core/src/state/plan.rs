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
    /// The seat as the owner chose it. Use `Team::seat` for the present one: the owner takes over from a closed agent.
    pub seat: Seat,
    /// Set if and only if `seat` is `Seat::Lead`.
    pub pair: Option<super::Pair>,
    pub paused_by_owner: bool,
    /// The Planner that may still edit the plan after approval. `plan adopt` and approval set it.
    pub planner: Option<TabId>,
    /// The plan was changed or resumed by someone else, and the Orchestrator has not been told yet.
    pub unannounced: bool,
    /// The canonical checkout exists, so agents can start.
    pub canonical_ready: bool,
    /// The release gate's result on the final commit. A later landing clears it.
    pub release: Option<Release>,
    #[serde(rename = "lull")]
    pub standstill: Standstill,
    /// Set if the Team's newest work passed the owner's `check`.
    #[serde(default)]
    pub suite: Option<Suite>,
    #[serde(default)]
    pub baseline: Option<super::Baseline>,
    /// While a task is held up: when the destination's tip is next polled.
    #[serde(default)]
    pub next_tip_reading: Option<Moment>,
    #[serde(default)]
    pub end: super::PlanEnd,
    #[serde(default)]
    pub approval: Approval,
    /// The tasks whose work was handed in before a change to the specification, each with the time of that change.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub overtaken: BTreeMap<TaskId, jiff::Timestamp>,
}

/// Where a draft stands with the owner, under `confirm_plan`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    #[default]
    NotAsked,
    Asked,
    /// The owner has cancelled the draft. The plan has failed, and new tasks make a new draft.
    Refused,
}

impl Plan {
    /// The goal and the specification, in the form in which changes to them are shown.
    pub fn goal_and_spec(&self) -> String {
        format!("Goal: {}\n{}", self.goal.trim(), self.spec.trim()).replace("\r\n", "\n")
    }

    pub fn awaits_the_owner(&self) -> bool {
        self.approval == Approval::Asked
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    pub command: String,
    /// The commit that passed. `None` for a pair, whose checkout is tested as it stands.
    pub commit: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    /// The commit that was tested. `None` if the destination could not be checked out.
    pub commit: Option<String>,
    pub ok: bool,
    pub note: String,
}

/// Tracks an unfinished plan in which nothing is happening.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Standstill {
    pub since: Option<Moment>,
    /// A manager has been reminded, and no task has changed since.
    pub reminded: bool,
}

/// The counters from which a Team's ids and sequence numbers come. They only grow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    /// The last general-purpose number, used for ids of tabs, messages and effects, and for ordering.
    pub last: u64,
    pub workers: u64,
    pub notices: u64,
    pub runs: u64,
    pub maps: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waves {
    /// The waves waiting to land. `step` is the state of the first.
    pub queue: VecDeque<Vec<TaskId>>,
    pub step: WaveStep,
    /// Tasks whose landing has ended, of which the Orchestrator has not been told.
    pub ended: Vec<TaskId>,
    /// The stage may exist on disk.
    pub stage_used: bool,
    /// Set while the first wave waits for another Team's landing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_line: Option<super::PlaceInLine>,
    /// Tasks that were cancelled while their wave moved the destination, and by whom. Each is cancelled if that fails.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cancels: Vec<(TaskId, super::Author)>,
    /// The queued tasks of a red wave that is being halved. One of them is probably guilty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<TaskId>,
}

impl Waves {
    /// What stopped the first wave, unless someone has asked for a new try and waits for its result.
    pub fn obstacle(&self) -> Option<&Obstacle> {
        let obstacle = match &self.step {
            WaveStep::Waiting { obstacle, .. } => Some(obstacle),
            WaveStep::Advancing { obstacle, .. } => obstacle.as_ref(),
            WaveStep::Idle | WaveStep::Staging => None,
        };
        obstacle.filter(|obstacle| obstacle.tries > 0)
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
        /// What stopped the previous try. `None` on a first try, and on one that `task land` asked for.
        obstacle: Option<Obstacle>,
    },
    /// The destination cannot be moved yet, for instance because the owner has uncommitted changes to the same files.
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

/// A merged and tested wave. The destination may move to `head` only while its tip is still `base`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Staged {
    pub base: String,
    pub head: String,
    /// Each task's merge commit.
    pub merges: BTreeMap<TaskId, String>,
    /// The owner's `check` command, if the wave has passed it.
    #[serde(default)]
    pub check: Option<String>,
}
