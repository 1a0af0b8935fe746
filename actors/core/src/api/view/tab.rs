//! Views of a tab, its goal and suggestion, and what was sent to it.

use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

use crate::{
    ids::{Nonce, RunId, SessionId, TaskId},
    state::{Goal, Item, Role, RunResult},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TabView {
    pub id: String,
    pub name: String,
    pub role: Role,
    pub state: TabState,
    /// `None` for a shell or a command task.
    pub session: Option<SessionId>,
    pub pid: Option<u32>,
    pub provider: String,
    pub model: Option<String>,
    /// Set while `provider` is a fallback: the provider that it stands in for.
    #[serde(default)]
    pub stands_in_for: Option<String>,
    pub task: Option<TaskId>,
    /// The peer on which the tab runs, if any. `reachable` says whether the link to it is up.
    pub peer: Option<String>,
    pub reachable: Option<bool>,
    /// Set for a Worker in a pool, whose `peer` is that pool.
    #[serde(default)]
    pub pod: Option<super::PodView>,
    /// A transfer of the Worker to another parent is under way.
    #[serde(default)]
    pub transferring: bool,
    /// A short code that both tabs of a pair share.
    pub code: Option<String>,
    pub goal: Option<GoalView>,
    /// The suggested next step. `None` if no model for suggestions is configured, or the tab cannot have one.
    pub next: Option<NextView>,
    pub kind: Option<String>,
    pub checklist: Vec<Item>,
    /// How many messages the provider has not yet confirmed or, for a shell, how many commands are queued.
    pub queued: usize,
    /// The newest launch.
    pub launch: Option<Nonce>,
    /// Who opened the shell. This field and those below are set only for shells.
    pub owner: Option<String>,
    pub timeout: Option<Wait>,
    pub command: Option<String>,
    /// Whether the shell's dev server has passed its health check, if it runs one.
    pub ready: Option<bool>,
    /// How the shell's last command ended, unless it succeeded.
    pub failure: Option<String>,
}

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoalView {
    pub tab: String,
    #[serde(flatten)]
    pub goal: Goal,
    pub revision: u64,
    pub armed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NextView {
    pub tab: String,
    pub state: NextState,
    pub text: Option<String>,
    pub changes_goal: bool,
    /// The revision of the goal for which the suggestion was made.
    pub revision: Option<u64>,
    /// Why no suggestion could be made.
    pub reason: Option<String>,
    pub autorun: bool,
    /// Why a suggestion that is ready would not autorun.
    pub held: Option<crate::refusal::Refusal>,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunView {
    pub run: RunId,
    pub shell: String,
    /// How many commands run before this one.
    pub ahead: usize,
    pub behind_server: bool,
    pub result: Option<RunResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SentView {
    pub id: u64,
    pub to: String,
    pub state: String,
    /// The tab is lost, so the message waits until someone starts it again.
    pub is_lost: bool,
}
