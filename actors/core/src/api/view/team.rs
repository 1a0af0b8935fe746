//! Views of a Team, its plan, its oversight and what it waits for.

use std::path::PathBuf;

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use super::{BlueprintView, CronView, SpendingView, TabView, TaskView};
use crate::{
    ids::{TaskId, TeamId},
    state::{Go, GoState, Notice, PlanState, Release, Seat, Suite},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TeamView {
    pub id: TeamId,
    pub name: String,
    pub repository: PathBuf,
    pub destination: String,
    pub git_folder: PathBuf,
    pub canonical: PathBuf,
    /// The folder inside the repository from which it was made, unless that was its top.
    #[serde(default)]
    pub subfolder: Option<String>,
    /// The folder of the map's contracts, in the repository.
    pub contracts: String,
    pub orchestrator: Seat,
    pub plan: PlanView,
    /// The tasks of each Blueprint's run in progress, and the Cartographer's open jobs.
    pub side_tasks: Vec<TaskView>,
    pub blueprints: Vec<BlueprintView>,
    pub tabs: Vec<TabView>,
    pub crons: Vec<CronView>,
    pub curator: CuratorView,
    pub notices: Vec<NoticeView>,
    /// What waits for the owner without a notice, such as a verdict from the Orchestrator's seat.
    pub moves: Vec<String>,
    #[serde(flatten)]
    pub spending: SpendingView,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanView {
    pub state: PlanState,
    pub goal: String,
    pub spec: String,
    pub planner: Option<String>,
    pub release: Option<Release>,
    /// The setting of that name, and the suite that the newest work has passed, if any.
    #[serde(default)]
    pub check: Option<String>,
    #[serde(default)]
    pub suite: Option<Suite>,
    /// Why a pair's plan has not been delivered.
    pub error: Option<String>,
    pub tasks: Vec<TaskView>,
    /// How many there are, where a glance has left them out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlisted: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EditedPlan {
    #[serde(flatten)]
    pub plan: PlanView,
    /// What approval would refuse.
    pub faults: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CuratorMode {
    Curator,
    Heartbeat,
    Fallback,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CuratorView {
    pub mode: CuratorMode,
    /// Of the next round, or in heartbeat mode of the next heartbeat. There is none while they are suspended.
    pub next_at: Option<Timestamp>,
    pub heartbeat_at: Option<Timestamp>,
    pub cadence: Wait,
    pub every: Wait,
    /// The number of the round in progress.
    pub running: Option<u64>,
}

/// One thing that is waited for. It has a deadline, or names whose move it is, or both.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WaitView {
    pub team: String,
    pub task: Option<TaskId>,
    pub tab: Option<String>,
    pub text: String,
    /// `owner`, or a tab's name.
    pub waits_for: Option<String>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NoticeView {
    pub id: String,
    pub team: String,
    pub at: Timestamp,
    pub text: String,
    pub choices: Vec<String>,
    pub proposed: Option<String>,
}

impl NoticeView {
    /// `team` is the Team's name.
    pub fn new(team: &str, notice: &Notice) -> Self {
        Self {
            id: format!("{team}.{}", notice.id),
            team: team.to_owned(),
            at: notice.at,
            text: notice.text.clone(),
            choices: notice.subject.choices().iter().map(ToString::to_string).collect(),
            proposed: notice.proposed.map(|choice| choice.to_string()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoView {
    pub number: u64,
    pub what: String,
    pub asker: String,
    pub task: Option<TaskId>,
    pub state: GoState,
    pub at: Timestamp,
}

impl From<&Go> for GoView {
    fn from(go: &Go) -> Self {
        let Go { number, what, asker, task, state, at } = go.clone();
        Self { number, what, asker: asker.to_string(), task, state, at }
    }
}
