//! A tab: what is wanted of it, kept apart from what was observed.

use std::path::PathBuf;

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

use crate::ids::{DeliveryId, MessageId, Nonce, SessionId, TabId, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Orchestrator,
    Planner,
    Curator,
    Cartographer,
    Lead,
    Challenger,
    Advisor,
    Worker,
    Shell,
}

impl Role {
    /// It is there for one turn, which the host gives it. No one else writes to it, and it takes no keys.
    pub fn is_one_turn(self) -> bool {
        matches!(self, Self::Curator | Self::Advisor)
    }

    /// It works in a lane, and reports.
    pub fn takes_tasks(self) -> bool {
        matches!(self, Self::Worker | Self::Cartographer)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tab {
    pub id: TabId,
    pub name: String,
    pub role: Role,
    pub provider: String,
    pub model: Option<String>,
    pub folder: PathBuf,
    pub task: Option<TaskId>,
    pub session: SessionId,
    pub memory: Memory,
    pub wanted: Wanted,
    pub launch: Option<Launch>,
    /// Outlives the launch, so that its last screen can be read.
    pub last_launch: Option<Nonce>,
    pub down: Option<Down>,
    /// Launches and turns that failed in a row. A completed turn clears it.
    pub failures: u32,
    /// After a failure, no turn starts before this.
    pub resting_until: Option<Moment>,
    /// Its last turn was cut short, so it is owed a turn even if no message waits.
    pub cut_short: bool,
    /// What a provider that may forget it has taken in turns that were not completed. Its next turn has to see it.
    pub unfinished: Vec<super::Message>,
    pub delivery: Option<Delivery>,
    pub meter: super::TabMeter,
    /// Who asked for the turn in progress, if a person or a manager did.
    pub asked_by: Option<super::Author>,
    /// Exactly if the role is `Shell`. Such a tab has no provider, turns or messages.
    pub shell: Option<super::Shell>,
    #[serde(rename = "duty")]
    pub taskless: Option<TasklessWork>,
    pub remote: Option<super::Remote>,
    pub steering: super::Steering,
}

/// What a Worker that was started without a task is there for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TasklessWork {
    pub parent: super::Author,
    pub kind: Option<String>,
    pub checklist: super::Checklist,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    Running,
    /// Closed as soon as its turn has ended.
    Retired,
    Closed,
}

/// What the tab's conversation holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Memory {
    /// The tab has never had a turn.
    New,
    Whole,
    Compacted,
    /// The tab has had turns, but none in this conversation.
    Cleared,
}

/// Why a tab that should run has no launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Down {
    Until(Moment),
    /// Its peer had no room for it. It is tried again from this moment on, once the peer has.
    AwaitsRoom(Moment),
    /// Until a respawn, or the answer to a notice.
    Parked,
    /// A shell that a restore brought back, or a Cartographer between jobs. It starts when it is given something to do.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub nonce: Nonce,
    pub started_at: Moment,
    pub folder: PathBuf,
    /// Its holder has been started, so there are facts to follow.
    pub held: bool,
    pub pid: Option<u32>,
    /// How far the holder's journal has been applied. Facts up to here are never applied again.
    pub cursor: u64,
    pub was_ready: bool,
    pub activity: Activity,
    pub since: Moment,
    /// Someone has been told that the present activity has lasted too long.
    pub overdue: bool,
    pub pulse: Pulse,
    /// When the host asked for the turn to end, because a budget is spent.
    pub halted_at: Option<Moment>,
    /// The provider's id of the request for permission at which it waits.
    pub question: Option<String>,
    /// The owner has pressed Enter at its terminal, and no turn has begun since.
    pub has_input: bool,
    pub stopping: bool,
}

/// The watchdog's notes on the turn in progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    pub last: Option<u64>,
    /// When the present wait for the next probe began.
    pub since: Option<Moment>,
    /// Probes in a row that found no change.
    pub quiet: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Starting,
    Idle,
    Working,
    /// Its turn is not over: a job of its own still runs. It can take a message meanwhile.
    Background,
    Waiting,

    Unknown,
}

/// Messages that have gone to the provider as one turn, and stay queued until it confirms them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub id: DeliveryId,
    pub messages: Vec<MessageId>,
    pub sent_to: Nonce,
}

impl Tab {
    /// Closed, with no process left.
    pub fn is_gone(&self) -> bool {
        self.wanted == Wanted::Closed && self.launch.is_none()
    }

    /// The launch, unless it is on its way out.
    pub fn live(&self) -> Option<&Launch> {
        self.launch.as_ref().filter(|launch| !launch.stopping && self.wanted != Wanted::Closed)
    }

    pub fn activity(&self) -> Option<Activity> {
        self.live().map(|launch| launch.activity)
    }

    /// It runs a command task, and is no agent.
    pub fn runs_a_command(&self) -> bool {
        self.provider == super::COMMAND_PROVIDER
    }

    pub fn transfer(&self) -> Option<&super::Transfer> {
        self.remote.as_ref()?.transfer.as_ref()
    }

    pub fn can_be_steered(&self) -> bool {
        self.shell.is_none() && !self.runs_a_command() && !self.role.is_one_turn()
    }

    /// One that sits in canonical, and has no task.
    pub fn is_manager(&self) -> bool {
        matches!(self.role, Role::Orchestrator | Role::Planner | Role::Lead | Role::Challenger)
            || self.role.is_one_turn()
    }

    /// A dialog that only its terminal can answer is left alone.
    pub fn can_be_interrupted(&self) -> bool {
        let asks = self.live().is_some_and(|launch| launch.activity == Activity::Waiting && launch.question.is_some());
        asks || self.activity() == Some(Activity::Working)
    }

    /// A turn is under way, or about to be.
    pub fn is_in_a_turn(&self) -> bool {
        self.live().is_some_and(|launch| {
            self.delivery.is_some()
                || (launch.was_ready
                    && matches!(launch.activity, Activity::Working | Activity::Background | Activity::Waiting))
        })
    }
}
