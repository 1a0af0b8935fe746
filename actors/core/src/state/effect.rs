//! What a decision wants done on the machine. `input/outcome.rs` has what can come of it.
//!
//! An effect is stored with its decision and runs at least once, so each first checks whether it already happened.

use std::path::PathBuf;

use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};

use super::Edit;
use crate::ids::{DeliveryId, EffectId, Nonce, NoticeId, RunId, SessionId, TabId, TaskId};

/// Begins the last line of every merge commit's message, and tells landings from other commits.
pub const LANDING_TRAILER: &str = "Nightcrew-Task:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: EffectId,
    pub effect: Effect,
    pub since: Moment,
    /// Its result is no longer wanted. It stays pending until it has stopped, so that nothing races with it.
    pub abandoned: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Tab {
        tab: TabId,
        launch: Nonce,
        action: TabAction,
    },
    Lane {
        task: TaskId,
        path: PathBuf,
        branch: String,
        target: Target,
        /// The peer that has a copy of the lane.
        peer: Option<String>,
        action: LaneAction,
    },
    PrepareCanonical,
    /// Merges the lanes onto the destination's tip in the stage, and runs the tests of those that merged, and `check`.
    Stage {
        lanes: Vec<Candidate>,
        onto: Option<String>,
        #[serde(default)]
        check: Option<String>,
    },
    Advance {
        base: String,
        head: String,
        onto: Option<String>,
    },
    ReleaseGate {
        command: String,
    },
    RemoveStage,
    /// Reads the destination's tip.
    ReadTip,
    /// Runs each task's gates in canonical, for a pair. A command is a gate's name and its text.
    Test {
        tasks: Vec<(TaskId, Vec<(String, String)>)>,
    },
    /// Removes the checkout that the Team made for itself, if that loses nothing. Its branch stays.
    RemoveCanonical,
    /// Deletes the files of a launch that has ended.
    Forget {
        launch: Nonce,
    },
    /// Runs the owner's notify command once.
    Notify {
        notice: NoticeId,
        json: String,
        text: String,
    },
}

/// What a task's work is measured against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Destination,
    /// The branch of a Blueprint's run. Where it does not exist, it stands for the destination.
    Branch(String),
    /// The work is done in canonical, from this commit on.
    InPlace {
        base: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TabAction {
    Launch(LaunchOrder),
    Deliver {
        id: DeliveryId,
        text: String,
    },
    ReadOutput,
    /// Ends the turn in progress, and keeps the conversation.
    Interrupt,
    /// Answers the agent's request for permission.
    Permit {
        question: String,
        allows: bool,
    },
    /// Fails unless the agent, as it runs now, has full access and asks for no approval.
    CheckAccess,
    /// Has the peer bind the launch to its next parent.
    Rebind {
        transfer: String,
        from: u64,
    },
    /// Removes the checkout that a remote Worker without a lane has read.
    Vacate {
        peer: String,
        reading: String,
    },
    /// Asks for the launch's pulse.
    Probe,
    Stop,

    Shell(ShellOrder),
    /// Tries a dev server's health check once.
    Health {
        run: RunId,
        check: String,
        folder: PathBuf,
    },
}

/// All that is wanted of a shell now. Its holder goes by the highest revision, so orders may cross or repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellOrder {
    pub revision: u64,
    pub bound: Option<Wait>,
    pub run: Option<(RunId, String)>,
    pub is_server: bool,
    /// Where the run begins, if not where the last one ended.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaunchOrder {
    pub folder: PathBuf,
    pub task: Option<TaskId>,
    pub session: SessionId,
    /// Whether the session may hold a conversation.
    pub has_past: bool,
    pub model: Option<String>,
    pub role_text: String,
    /// A Worker that has been put in canonical.
    pub is_in_place: bool,
    /// The launch before this one, whose files are no longer needed.
    pub replaces: Option<Nonce>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaneAction {
    Prepare {
        set_up: bool,
        skills: Vec<String>,
        /// For a Worker without tools: the task's `edit` and `read`.
        attach: Option<(Vec<String>, Vec<String>)>,
        /// If this command passes, the task has nothing to do.
        unless: Option<String>,
        /// The lane starts over. What it holds is saved to this ref.
        afresh: Option<String>,
    },
    /// Tries again to set up a lane that could not be. With `is_unused`, it first gets the destination's tip.
    SetUp {
        is_unused: bool,
    },
    /// Finds the changes that the task may not make, saves the lane to the ref `recovery`, and reverts them.
    /// Then sets the lane up again if it needs that.
    Confine {
        edit: Vec<String>,
        read: Vec<String>,
        after_setup: Option<String>,
        recovery: String,
        /// Paths that the task has to deliver, which may be committed even as `setup` made them.
        #[serde(default)]
        files: Vec<String>,
    },
    /// `commands` are pairs of a gate's name and its command.
    Check {
        base: Option<String>,
        #[serde(default)]
        baseline: Option<String>,
        /// The destination is merged into the lane first, since it may have been mended.
        #[serde(default)]
        catches_up: bool,
        files: Vec<String>,
        commands: Vec<(String, String)>,
        /// To be written and committed first, with this message.
        edits: Option<(Vec<Edit>, String)>,
        /// All that is uncommitted is committed first, with this message.
        commit_all: Option<String>,
        /// The folder whose contracts have to be sound.
        contracts: Option<String>,
    },
    /// Brings the work home from the peer, and removes the copy there.
    Recall {
        then_remove: bool,
    },
    /// Looks at what a lost Worker left. `death` is the account that goes out with the result.
    Inspect {
        death: String,
    },
    Remove {
        keep_unmerged_branch: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub task: TaskId,
    pub commit: String,
    pub message: String,
    pub tests: Vec<String>,
    /// How many of the first `tests` are its own. The others are of tasks that have landed.
    #[serde(default)]
    pub own_tests: usize,
    #[serde(default)]
    pub baseline: Option<String>,
    /// It is not merged if it changes one of these files.
    #[serde(default)]
    pub reserved: Vec<String>,
}

impl Effect {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Tab { action: TabAction::Launch(_), .. } => "launch",
            Self::Tab { action: TabAction::Deliver { .. }, .. } => "deliver",
            Self::Tab { action: TabAction::ReadOutput, .. } => "read_output",
            Self::Tab { action: TabAction::Probe, .. } => "probe",
            Self::Tab { action: TabAction::Interrupt, .. } => "interrupt",
            Self::Tab { action: TabAction::Permit { .. }, .. } => "permit",
            Self::Forget { .. } => "forget",
            Self::Tab { action: TabAction::Shell(_), .. } => "shell",
            Self::Tab { action: TabAction::Health { .. }, .. } => "health",
            Self::Tab { action: TabAction::Stop, .. } => "stop",
            Self::Lane { action: LaneAction::Prepare { .. }, .. } => "prepare_lane",
            Self::Lane { action: LaneAction::Confine { .. }, .. } => "confine_lane",
            Self::Lane { action: LaneAction::Check { .. }, .. } => "check_lane",
            Self::Lane { action: LaneAction::Inspect { .. }, .. } => "inspect_lane",
            Self::Lane { action: LaneAction::Remove { .. }, .. } => "remove_lane",
            Self::PrepareCanonical => "prepare_canonical",
            Self::Lane { action: LaneAction::SetUp { .. }, .. } => "set_up_lane",
            Self::ReadTip => "read_tip",
            Self::Stage { .. } => "stage",
            Self::Advance { .. } => "advance",
            Self::ReleaseGate { .. } => "release_gate",
            Self::RemoveStage => "remove_stage",
            Self::Tab { action: TabAction::Rebind { .. }, .. } => "rebind",
            Self::Tab { action: TabAction::Vacate { .. }, .. } => "vacate",
            Self::Lane { action: LaneAction::Recall { .. }, .. } => "recall_lane",
            Self::Test { .. } => "test",
            Self::Tab { action: TabAction::CheckAccess, .. } => "check_access",
            Self::RemoveCanonical => "remove_canonical",
            Self::Notify { .. } => "notify",
        }
    }

    /// Whether it acts on the repository, so that the plan goes on when it ends.
    pub fn is_work(&self) -> bool {
        !matches!(self, Self::Tab { .. } | Self::Notify { .. } | Self::ReadTip)
    }
    pub fn is_for_lane(&self, id: &TaskId) -> bool {
        matches!(self, Self::Lane { task, .. } if task == id)
    }
}
