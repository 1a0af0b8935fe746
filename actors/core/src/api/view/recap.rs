//! The recap: what has happened to each Team since a date.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LaneView, NoticeView, ParkedView, SpendingView};
use crate::{
    api::EventKind,
    ids::{TaskId, TeamId},
    state::{Dollars, PlanState, Release, Suite, TaskStatus, UsageView},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecapView {
    pub since: Timestamp,
    pub until: Timestamp,
    pub teams: Vec<TeamRecap>,
    pub parked: Vec<ParkedView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TeamRecap {
    pub id: TeamId,
    pub name: String,
    pub repository: PathBuf,
    pub destination: String,
    pub goal: String,
    pub state: PlanState,
    pub closed: bool,
    /// The rest of this group is as of now, whatever the period.
    pub tasks: usize,
    /// Those that are done with no merge to come, and the ones among them that brought a merge.
    pub tasks_landed: usize,
    pub tasks_merged: usize,
    /// Then its tasks are confirmed in the checkout, and none lands.
    pub pair: bool,
    pub notices: Vec<NoticeView>,
    pub moves: Vec<String>,
    pub failed: Vec<TaskStanding>,
    pub under_way: Vec<TaskStanding>,
    pub release: Option<Release>,
    /// The setting of that name, and the suite that the newest work has passed, if any.
    #[serde(default)]
    pub check: Option<String>,
    #[serde(default)]
    pub suite: Option<Suite>,
    /// Lanes that were kept because they may hold work.
    pub debt: Vec<LaneView>,
    pub total: SpendingView,

    /// The rest is of the period.
    pub landed: Vec<Landed>,
    /// Bounces, corrections, and tasks that were blocked, failed or cancelled.
    pub setbacks: Vec<Happening>,
    /// Restarts, stalls, timeouts, limits, holdups, changed settings and closes.
    pub incidents: Vec<Happening>,
    /// Commands that were red, and then passed alone.
    #[serde(default)]
    pub flaky: Vec<Happening>,
    pub rounds: Vec<Happening>,
    /// Runs of Blueprints that have ended.
    pub runs: Vec<Happening>,
    /// What came to the owner's inbox.
    pub messages: usize,
    pub usage: UsageView,
    pub spend: Vec<Spent>,
    pub timeline: Vec<Track>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskStanding {
    pub task: TaskId,
    pub title: String,
    pub status: TaskStatus,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landed {
    pub task: TaskId,
    pub title: String,
    pub at: Timestamp,
    /// The merge, and the reviewed commit that it brought. A task that was completed without one has neither.
    pub merge: Option<String>,
    pub commit: Option<String>,
    pub summary: String,
    #[serde(rename = "override")]
    pub overridden: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Happening {
    pub at: Timestamp,
    pub kind: EventKind,
    /// A task, a tab or the Team.
    pub about: Option<String>,
    pub text: String,
}

/// The sums of the period up to `at`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spent {
    pub at: Timestamp,
    pub tokens: u64,
    pub cost: Dollars,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Work,
    Review,
    Landing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Track {
    pub task: TaskId,
    pub title: String,
    pub stretches: Vec<Stretch>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub attempt: u32,
    pub stage: Stage,
    pub from: Timestamp,
    pub to: Timestamp,
    /// `None` while it goes on.
    pub ended_by: Option<EventKind>,
}
