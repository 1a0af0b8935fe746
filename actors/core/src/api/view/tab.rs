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
    /// Of the goal that it was made for.
    pub revision: Option<u64>,
    /// Why it has failed.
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
    /// Commands that run before it.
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
