//! The JSON that readers get. Fields are added here, never renamed or dropped.

use std::path::PathBuf;

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use super::spending::{AttemptUsage, SpendingView, UsageView};
pub use crate::state::TaskStatus;
use crate::{
    ids::{Nonce, RunId, SessionId, TaskId, TeamId},
    state::{
        Check, Claim, CronAction, Firing, GoState, Item, Missed, Note, PlanState, Release, Report, Role, RunEnd,
        RunResult, Seat, TaskSpec,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TabState {
    Starting,
    Idle,
    Working,
    Waiting,
    Limited,
    Unknown,
    Stopped,
    Lost,
}

/// How far a task of a pair has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PairStage {
    Waiting,
    Working,
    Finished,
    Confirmed,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum NextState {
    Off,
    Idle,
    Analyzing,
    Ready,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LaneState {
    Active,
    Debt,
    BranchOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LandingState {
    Landing,
    Waiting,
    Landed,
    Bounced,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StatusView {
    pub daemon: DaemonView,
    pub teams: Vec<TeamView>,
    pub parked: Vec<ParkedView>,
    pub workspaces: Vec<WorkspaceView>,
    /// How many entries Recently Closed has.
    pub closed: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceView {
    pub folders: Vec<PathBuf>,
    pub teams: Vec<TeamId>,
    /// The id of every tab of those Teams, in the owner's order.
    pub tab_order: Vec<String>,
    pub panels: std::collections::BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RestoredView {
    pub id: String,
    /// Their names now. There are none if the close was restored before.
    pub teams: Vec<String>,
    pub stopped_shells: Vec<String>,
    /// All that did not come back as it was.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CleanView {
    /// False for a preview.
    pub applied: bool,
    pub lanes: Vec<crate::state::ClosedLane>,
    /// Those that closed Teams had made for their destinations.
    pub checkouts: Vec<crate::state::Remains>,
    /// What lies under the lane root and belongs to no worktree.
    pub strays: Vec<crate::state::Remains>,
}

/// A Team that cannot go on because of a fault in the daemon or its store. Its agents are left running.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParkedView {
    pub id: TeamId,
    pub name: String,
    pub since: Timestamp,
    pub reason: String,
}

impl ParkedView {
    fn text(&self) -> String {
        format!("Team {} is parked, and its agents and lanes are left as they are: {}", self.name, self.reason)
    }

    /// It has no choices: it goes when its cause does.
    pub fn as_notice(&self) -> NoticeView {
        NoticeView {
            id: format!("{}.parked", self.name),
            team: self.name.clone(),
            at: self.since,
            text: self.text(),
            choices: Vec::new(),
            proposed: None,
        }
    }

    pub fn as_wait(&self) -> WaitView {
        WaitView {
            team: self.name.clone(),
            task: None,
            tab: None,
            text: self.text(),
            waits_for: Some("owner".into()),
            until: None,
        }
    }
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
pub struct DaemonView {
    pub pid: u32,
    pub version: String,
    /// The newest event. Following the log from here misses nothing that this answer does not show.
    pub seq: u64,
}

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
    pub suite: Option<crate::state::Suite>,
    /// Why a pair's plan has not been delivered.
    pub error: Option<String>,
    pub tasks: Vec<TaskView>,
    /// How many there are, where a glance has left them out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unlisted: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskView {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
    pub stage: Option<PairStage>,
    /// What the status rests on or waits for.
    pub detail: String,
    pub landed: bool,
    pub ready: bool,
    pub unconfirmed: bool,
    /// What it waits for, if a failure that is not its Worker's fault holds it up.
    #[serde(default)]
    pub held_up_by: Option<crate::state::Cause>,
    /// The commands that were red for it, and then passed alone.
    #[serde(default)]
    pub flaky: Vec<String>,
    pub needs: Vec<TaskId>,
    pub attempts: u32,
    pub worker: Option<String>,
    pub lane: Option<LanePlace>,
    /// It is worked on in canonical, and has no lane.
    pub canonical: bool,
    /// The rules are its Orchestrator.
    pub ruled: bool,
    /// The ids of the criteria that are not marked done.
    pub open_criteria: Vec<String>,
    /// Its Worker has added items that no one has approved or amended.
    pub unreviewed_proposal: bool,
    /// The merge commit that landed it.
    pub merge: Option<String>,
    #[serde(rename = "override")]
    pub overridden: Option<String>,
    pub usage: UsageView,
    pub usage_by_attempt: Vec<AttemptUsage>,
    /// Its first dispatch, and when it landed or was put aside.
    pub started_at: Option<Timestamp>,
    pub stopped_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LanePlace {
    pub path: PathBuf,
    pub branch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskDetail {
    #[serde(flatten)]
    pub task: TaskView,
    pub spec: TaskSpec,
    pub checklist: Vec<Item>,
    pub checks: Vec<Check>,
    pub report: Option<Report>,
    /// A newer report, which is stored and has not been checked.
    pub claim: Option<Claim>,
    pub history: Vec<Note>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiffView {
    pub from: String,
    pub to: String,
    pub diff: String,
    pub cut: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TabView {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub state: TabState,
    /// A shell has none.
    pub session: Option<SessionId>,
    pub pid: Option<u32>,
    pub provider: String,
    pub model: Option<String>,
    pub task: Option<TaskId>,
    /// The machine that it runs on, if that is not this one, and whether the link to it is up.
    pub peer: Option<String>,
    pub reachable: Option<bool>,
    /// Its transfer to another parent is not settled.
    #[serde(default)]
    pub transferring: bool,
    /// The same on both tabs of a pair.
    pub code: Option<String>,
    pub goal: Option<GoalView>,
    /// There is none without a model for suggestions.
    pub next: Option<NextView>,
    pub kind: Option<String>,
    pub checklist: Vec<Item>,
    /// Messages that the provider has not yet confirmed, or commands that wait in a shell.
    pub queued: usize,
    /// The newest launch.
    pub launch: Option<Nonce>,
    /// The rest is about a shell: who opened it, the bound of its commands, and what it runs now.
    pub owner: Option<String>,
    pub timeout: Option<Wait>,
    pub command: Option<String>,
    /// Whether its dev server has passed the health check, if it runs one.
    pub ready: Option<bool>,
    /// How its last command ended, unless it succeeded.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PeerView {
    pub name: String,
    pub command: String,
    pub reachable: bool,
    /// Why it is not.
    pub error: Option<String>,
    /// The rest is known only while it is.
    pub access: Option<crate::state::PeerAccess>,
    pub knows_us_as: Option<String>,
    pub version: Option<String>,
    pub program: Option<PathBuf>,
    pub free: Option<usize>,
    pub providers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoalView {
    pub tab: String,
    #[serde(flatten)]
    pub goal: crate::state::Goal,
    pub revision: u64,
    pub armed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NextView {
    pub tab: String,
    pub state: NextState,
    pub text: Option<String>,
    pub changes_goal: bool,
    /// Of the goal that it was made for.
    pub revision: Option<u64>,
    /// Why it has failed.
    pub reason: Option<String>,
    pub autorun: bool,
    /// Why a suggestion that is ready would not autorun.
    pub held: Option<super::Refusal>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunView {
    pub run: RunId,
    pub shell: String,
    /// Commands that run before it.
    pub ahead: usize,
    pub behind_server: bool,
    pub result: Option<RunResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CronView {
    pub team: String,
    pub name: String,
    pub line: String,
    pub zone: String,
    pub action: CronAction,
    pub missed: Missed,
    pub enabled: bool,
    pub next_at: Option<Timestamp>,
    pub last: Option<Firing>,
    /// Firings that were left out since the last one that ran.
    pub skipped: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlueprintView {
    pub team: String,
    pub name: String,
    pub goal: String,
    pub acceptance: String,
    pub tasks: Vec<TaskId>,
    pub enabled: bool,
    /// The number of the run in progress.
    pub running: Option<u64>,
    pub last: Option<RunEnd>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChecklistView {
    /// A task, or a Worker that has none.
    pub of: String,
    pub items: Vec<Item>,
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
    pub fn new(team: &str, notice: &crate::state::Notice) -> Self {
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
pub struct LaneView {
    pub team: String,
    pub task: TaskId,
    pub path: PathBuf,
    pub branch: String,
    pub state: LaneState,
    pub reason: Option<String>,
    pub bytes: Option<u64>,
    /// Removes what is left, with any work in it.
    pub command: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WaveView {
    pub tasks: Vec<LandingView>,
    /// Tasks that can be dispatched now.
    pub ready: Vec<TaskId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LandingView {
    pub id: TaskId,
    pub state: LandingState,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentView {
    pub id: u64,
    pub to: String,
    pub state: String,
    /// The tab is lost, so the message waits until someone starts it again.
    pub is_lost: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EditedPlan {
    #[serde(flatten)]
    pub plan: PlanView,
    /// What approval would refuse.
    pub faults: Vec<String>,
}
