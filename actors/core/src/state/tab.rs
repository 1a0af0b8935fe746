//! A tab and its launch. The desired state (`Wanted`) is kept apart from the observed state (`Launch`).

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
    Reviewer,
    Worker,
    Shell,
}

impl Role {
    /// Whether the role exists for a single turn that the host starts. Its terminal takes no keyboard input.
    pub fn is_one_turn(self) -> bool {
        matches!(self, Self::Curator | Self::Advisor | Self::Reviewer)
    }

    /// Whether the role only answers the host's question, with no tools and no commands.
    pub fn only_answers(self) -> bool {
        matches!(self, Self::Advisor | Self::Reviewer)
    }

    /// Whether the role is given tasks, and reports on them.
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
    /// Set while `provider` is a fallback: the provider and model that it stands in for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stands_in_for: Option<super::ProviderAndModel>,
    pub folder: PathBuf,
    pub task: Option<TaskId>,
    pub session: SessionId,
    pub memory: Memory,
    pub wanted: Wanted,
    pub launch: Option<Launch>,
    /// The newest launch. It is kept after the launch ends, so that its last screen can be read.
    pub last_launch: Option<Nonce>,
    pub down: Option<Down>,
    /// How many launches and turns have failed in a row. A completed turn resets it.
    pub failures: u32,
    /// After a failure, no turn starts before this.
    pub resting_until: Option<Moment>,
    /// The last turn was cut short, so the agent gets another even if no message is queued.
    pub cut_short: bool,
    /// Messages of turns that did not complete, kept for a provider that may forget them. The next turn repeats them.
    pub unfinished: Vec<super::Message>,
    /// The owner's latest messages, for a tab that may have to begin a new conversation with a fallback.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owners_words: Vec<super::Message>,
    /// News that is not worth a turn of its own. It goes out with the next one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untold: Vec<String>,
    /// The newest message from `send` that has gone to the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_sent: Option<MessageId>,
    pub delivery: Option<Delivery>,
    pub meter: super::TabMeter,
    /// Who sent the message that began the current turn, and so may get its reply.
    pub asked_by: Option<super::Author>,
    /// Set if and only if the role is `Shell`. Such a tab has no agent, turns or messages.
    pub shell: Option<super::Shell>,
    #[serde(rename = "duty")]
    pub taskless: Option<TasklessWork>,
    pub remote: Option<super::Remote>,
    pub steering: super::Steering,
}

/// The state of a Worker that was started without a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TasklessWork {
    pub parent: super::Author,
    pub kind: Option<String>,
    pub checklist: super::Checklist,
    /// Set if it builds. Without a lane it runs in canonical, and only reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lane: Option<BuildersLane>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildersLane {
    /// The row among the tasks that has the lane, so that it is kept, listed and removed like any other.
    pub holder: TaskId,
    /// The lane is checked out and set up, so the Worker may be started.
    pub is_ready: bool,
    /// The uncommitted files of canonical, as last seen.
    pub canonical: super::DirtyFiles,
    /// A turn has ended since then.
    pub is_look_due: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wanted {
    Running,
    /// The tab is to be closed as soon as its turn has ended.
    Retired,
    Closed,
}

/// How much of the tab's history its current conversation still has.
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
    /// The tab is restarted at this moment, after a backoff.
    Until(Moment),
    /// The tab's peer had no room. The launch is retried after this moment, once the peer has room.
    AwaitsRoom(Moment),
    /// The tab stays down until a respawn, or until the owner answers its notice.
    Parked,
    /// A shell that a restore brought back, or a Cartographer between jobs. It starts when it is given something to do.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub nonce: Nonce,
    pub started_at: Moment,
    pub folder: PathBuf,
    /// The launch's holder has been started, so its journal of facts can be read.
    #[serde(rename = "held")]
    pub holder_started: bool,
    pub pid: Option<u32>,
    /// How far the holder's journal has been applied. Facts up to here are never applied again.
    pub cursor: u64,
    pub was_ready: bool,
    pub activity: Activity,
    /// When `activity` began.
    pub since: Moment,
    /// The current activity has lasted too long, and that has been reported.
    pub overdue: bool,
    pub pulse: Pulse,
    /// When the host asked for the turn to end, for instance because a budget is spent.
    pub halted_at: Option<Moment>,
    /// The provider's id for the permission request that the agent is waiting on.
    pub question: Option<String>,
    /// The owner has pressed Enter at the terminal, and no turn has begun since.
    pub has_input: bool,
    /// The Worker has reported in its current turn.
    #[serde(default)]
    pub has_reported: bool,
    /// The guard against pushes has been lifted for the launch, since it has a GO.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_push: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Box<super::Confinement>>,
    pub stopping: bool,
}

/// The watchdog's measurements of progress in the current turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    /// The value that the last answered probe returned.
    pub last: Option<u64>,
    /// When the wait for the next probe began.
    pub since: Option<Moment>,
    /// How many probes in a row found no progress.
    pub quiet: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Starting,
    Idle,
    Working,
    /// The agent's turn is not over, since one of its background jobs still runs. It can take a message meanwhile.
    Background,
    /// The agent is at a dialog or a permission request, and needs a person.
    Waiting,

    Unknown,
}

/// Messages that have gone to the provider as one turn, and stay queued until it confirms them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub id: DeliveryId,
    pub messages: Vec<MessageId>,
    /// How many of the tab's `untold` news went with them.
    #[serde(default)]
    pub untold: usize,
    pub sent_to: Nonce,
}

impl Tab {
    /// The provider and model that the tab was given, whether or not a fallback stands in for them.
    pub fn first_choice(&self) -> super::ProviderAndModel {
        let present = || super::ProviderAndModel { provider: self.provider.clone(), model: self.model.clone() };
        self.stands_in_for.clone().unwrap_or_else(present)
    }

    /// Whether the tab is on a fallback that has not yet been seen to work.
    pub fn has_an_untried_fallback(&self) -> bool {
        self.stands_in_for.is_some() && !self.meter.is_answered
    }

    pub fn builders_lane(&self) -> Option<&BuildersLane> {
        self.taskless.as_ref()?.lane.as_ref()
    }

    /// Closed, with no process left.
    pub fn is_gone(&self) -> bool {
        self.wanted == Wanted::Closed && self.launch.is_none()
    }

    /// The current launch, unless it is being stopped or the tab is closing.
    pub fn live(&self) -> Option<&Launch> {
        self.launch.as_ref().filter(|launch| !launch.stopping && self.wanted != Wanted::Closed)
    }

    pub fn activity(&self) -> Option<Activity> {
        self.live().map(|launch| launch.activity)
    }

    /// Whether the tab runs a command task instead of an agent.
    pub fn runs_a_command(&self) -> bool {
        self.provider == super::COMMAND_PROVIDER
    }

    pub fn transfer(&self) -> Option<&super::Transfer> {
        self.remote.as_ref()?.transfer.as_ref()
    }

    pub fn can_be_steered(&self) -> bool {
        self.shell.is_none() && !self.runs_a_command() && !self.role.is_one_turn()
    }

    /// Whether the tab is an agent that runs in canonical and is never dispatched a task.
    pub fn is_manager(&self) -> bool {
        matches!(self.role, Role::Orchestrator | Role::Planner | Role::Lead | Role::Challenger)
            || self.role.is_one_turn()
    }

    /// True while the agent works or waits for a permission. Any other dialog can be answered only at its terminal.
    pub fn can_be_interrupted(&self) -> bool {
        let asks = self.live().is_some_and(|launch| launch.activity == Activity::Waiting && launch.question.is_some());
        asks || self.activity() == Some(Activity::Working)
    }

    /// Whether the live launch has been sent the delivery. One to an earlier launch may be held back, as by a pause.
    pub fn has_sent_delivery(&self) -> bool {
        self.delivery.as_ref().zip(self.live()).is_some_and(|(delivery, launch)| delivery.sent_to == launch.nonce)
    }

    /// Whether a turn is under way or about to start.
    pub fn is_in_a_turn(&self) -> bool {
        self.live().is_some_and(|launch| {
            self.delivery.is_some()
                || (launch.was_ready
                    && matches!(launch.activity, Activity::Working | Activity::Background | Activity::Waiting))
        })
    }
}
