//! Effects: the I/O that a decision asks the daemon to do. `input/outcome.rs` has their results.
//!
//! An effect is stored with its decision and runs at least once, so each first checks whether it already happened.

use std::path::PathBuf;

use nightcrew_schedules::{Moment, Wait};
use serde::{Deserialize, Serialize};

use super::Edit;
use crate::ids::{DeliveryId, EffectId, Nonce, NoticeId, RunId, SessionId, TabId, TaskId};

/// The git trailer in every landing's commit message. It distinguishes landings from other commits.
pub const LANDING_TRAILER: &str = "Nightcrew-Task:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: EffectId,
    pub effect: Effect,
    pub since: Moment,
    /// The effect's result is no longer wanted. It stays pending until it has stopped, so that nothing races with it.
    pub abandoned: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slow_git: Option<super::SlowGit>,
    /// One of its gates waits for its turn among those of all Teams.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waits_for_gates: bool,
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
    /// Makes a Worker that has left this Team a guest of this machine, and has the peer's Team `to` take it in.
    HandOver {
        peer: String,
        to: String,
        transfer: String,
        worker: Box<super::Tab>,
    },
    PrepareCanonical,
    /// Merges the lanes onto the destination's tip in the stage. Then runs the merged lanes' tests, and `check`.
    Stage {
        lanes: Vec<Candidate>,
        onto: Option<String>,
        #[serde(default)]
        check: Option<String>,
        /// The lanes are part of a wave that was red.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        are_suspects: bool,
    },
    /// Fast-forwards the destination, or the run's branch `onto`, from `base` to `head`.
    Advance {
        base: String,
        head: String,
        onto: Option<String>,
    },
    ReleaseGate {
        command: String,
    },
    RemoveStage,
    /// Sets a warm lane up for a task to come, and keeps what that has built.
    WarmUp {
        path: PathBuf,
    },
    /// Deletes the build output that is kept for these paths.
    GiveUpWarmLanes {
        paths: Vec<PathBuf>,
    },
    /// Reads the destination's tip.
    ReadTip,
    /// Counts the commits that each task's branch has, and its target lacks.
    CountCommits {
        tasks: Vec<(TaskId, String, Target)>,
    },
    /// Runs the gates of a pair's tasks in canonical. Each gate is given as its name and its command.
    Test {
        tasks: Vec<(TaskId, Vec<(String, String)>)>,
        #[serde(default)]
        spans: Vec<PairSpan>,
    },
    /// Makes a commit of canonical's files as they are when a pair's task starts. No ref points at it.
    Snapshot {
        task: TaskId,
    },
    /// Reads what lies outside the working lanes. `since` is the destination's tip at the last reading.
    Survey {
        since: Option<String>,
        resting: Vec<(TaskId, PathBuf)>,
        /// No agent that may write was at work when it began.
        is_last: bool,
    },
    /// Removes the Team's own checkout of the destination, unless that would lose work. The branch stays.
    RemoveCanonical,
    /// Deletes the files of a launch that has ended.
    Forget {
        launch: Nonce,
    },
    Forge(super::ForgeAction),
    /// Runs the owner's notify command once.
    Notify {
        notice: NoticeId,
        json: String,
        text: String,
    },
}

/// The changes of one of a pair's tasks: those from its own start to the start of the next, or to now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairSpan {
    pub task: TaskId,
    pub from: String,
    pub to: Option<String>,
    pub edit: Vec<String>,
    pub read: Vec<String>,
    pub evidence: Option<super::EvidenceOrder>,
}

/// The revision with which a task's work is compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Destination,
    /// The branch of a Blueprint's run. While that branch does not exist, the destination is used instead.
    Branch(String),
    /// The work is done in canonical, and consists of the commits after `base`.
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
        /// The turn is the first of its conversation, or holds words of the owner's. It is given as a user's turn if that is safe.
        #[serde(default)]
        as_user: bool,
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
    /// Asks the peer to bind the launch to its new parent. `from` is the binding that this replaces.
    Rebind {
        transfer: String,
        from: u64,
    },
    /// Removes the read-only checkout `reading` that a Worker without a lane used on its peer.
    Vacate {
        peer: String,
        reading: String,
    },
    /// Asks the holder for the launch's pulse: a number that changes whenever the agent makes progress.
    Probe,
    Stop,
    /// Lifts the guard against pushes to the repository's remotes, or puts it back.
    AllowPushes {
        allows: bool,
    },

    Shell(ShellOrder),
    /// Tries a dev server's health check once.
    Health {
        run: RunId,
        check: String,
        folder: PathBuf,
    },
}

/// The whole desired state of a shell. Its holder obeys the highest revision, so orders may be reordered or repeated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellOrder {
    pub revision: u64,
    /// The timeout for each command.
    pub bound: Option<Wait>,
    pub run: Option<(RunId, String)>,
    pub is_server: bool,
    /// The folder in which the command starts. `None` is the shell's current folder.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaunchOrder {
    pub folder: PathBuf,
    pub task: Option<TaskId>,
    pub session: SessionId,
    /// Whether the session may already have a conversation to resume.
    pub has_past: bool,
    /// `None` in an order that was stored by a version in which a tab never changed its provider.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    pub model: Option<String>,
    pub role_text: String,
    /// The Worker's task is done in canonical instead of a lane, so the Worker may write there.
    pub is_in_place: bool,
    /// The tab's previous launch, whose files can be deleted.
    pub replaces: Option<Nonce>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Box<super::Confinement>>,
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
        /// If set, the lane is reset, after its contents are saved to this git ref.
        afresh: Option<String>,
    },
    /// Retries a lane's failed setup. With `is_unused`, the lane is first moved to the destination's tip.
    SetUp { is_unused: bool },
    /// Finds the changes that the task may not make, saves the lane to the ref `recovery`, and reverts them.
    /// Then sets the lane up again if it needs that.
    Confine {
        edit: Vec<String>,
        read: Vec<String>,
        after_setup: Option<String>,
        recovery: String,
        /// Paths that the task has to deliver. They may be committed even if `setup` generated them.
        #[serde(default)]
        files: Vec<String>,
        /// A commit that the task has to merge. It may change all that this commit has changed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        merges: Option<String>,
    },
    /// Runs the gates. Each of `commands` is a gate's name and its command.
    Check {
        base: Option<String>,
        #[serde(default)]
        baseline: Option<String>,
        #[serde(default)]
        mends: Option<String>,
        /// Merge the destination into the lane first, since the destination may have been fixed.
        #[serde(default)]
        catches_up: bool,
        files: Vec<String>,
        commands: Vec<(String, String)>,
        /// The edits of a Worker without tools, to write and commit first, with the commit message.
        edits: Option<(Vec<Edit>, String)>,
        /// If set, all uncommitted changes are committed first, with this message.
        commit_all: Option<String>,
        /// For a Cartographer's job: the folder of contracts to validate.
        contracts: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        evidence: Option<Box<super::EvidenceOrder>>,
        /// A second reviewer is to read the changes.
        #[serde(default)]
        wants_diff: bool,
    },
    /// Finds out whether `commit` conflicts with the destination's tip, and changes nothing.
    TryMerge { commit: String, base: Option<String> },
    /// Fetches the lane's work from the peer, and removes the peer's copy.
    Recall { then_remove: bool },
    /// Brings home what the Worker has done so far, in the middle of its turn.
    Fetch,
    /// Reads the state of a lost Worker's lane. `death` says how the Worker died, for the message that follows.
    Inspect { death: String },
    Remove {
        keep_unmerged_branch: bool,
        /// Commits that went into one of these count as merged, if it is on the destination.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        squashes: Vec<super::Squash>,
        /// The lane is a warm one, and its build output is kept for the next task.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        keeps_output: bool,
    },
}

/// A lane to merge in a wave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub task: TaskId,
    pub commit: String,
    pub message: String,
    pub tests: Vec<String>,
    /// How many `tests`, from the first, are this task's own. The rest belong to tasks that have landed.
    #[serde(default)]
    pub own_tests: usize,
    #[serde(default)]
    pub baseline: Option<String>,
    /// Files that other tasks have reserved. The lane is not merged if it changes one of them.
    #[serde(default)]
    pub reserved: Vec<String>,
    /// For carrying the commit over, if the destination was rewritten.
    #[serde(default)]
    pub lane: Option<super::Lane>,
    #[serde(default)]
    pub method: super::LandingMethod,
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
            Self::Lane { action: LaneAction::TryMerge { .. }, .. } => "try_merge",
            Self::PrepareCanonical => "prepare_canonical",
            Self::Lane { action: LaneAction::SetUp { .. }, .. } => "set_up_lane",
            Self::ReadTip => "read_tip",
            Self::HandOver { .. } => "hand_over",
            Self::CountCommits { .. } => "count_commits",
            Self::Stage { .. } => "stage",
            Self::Advance { .. } => "advance",
            Self::ReleaseGate { .. } => "release_gate",
            Self::RemoveStage => "remove_stage",
            Self::WarmUp { .. } => "warm_up",
            Self::GiveUpWarmLanes { .. } => "give_up_warm_lanes",
            Self::Tab { action: TabAction::Rebind { .. }, .. } => "rebind",
            Self::Tab { action: TabAction::Vacate { .. }, .. } => "vacate",
            Self::Lane { action: LaneAction::Recall { .. }, .. } => "recall_lane",
            Self::Lane { action: LaneAction::Fetch, .. } => "fetch_lane",
            Self::Test { .. } => "test",
            Self::Snapshot { .. } => "snapshot",
            Self::Survey { .. } => "survey",
            Self::Tab { action: TabAction::AllowPushes { .. }, .. } => "allow_pushes",
            Self::Tab { action: TabAction::CheckAccess, .. } => "check_access",
            Self::RemoveCanonical => "remove_canonical",
            Self::Notify { .. } => "notify",
            Self::Forge(action) => action.name(),
        }
    }

    /// Whether the effect counts as work in progress: the plan is not standing still while one is pending.
    pub fn is_work(&self) -> bool {
        !matches!(
            self,
            Self::Tab { .. }
                | Self::Forge(_)
                | Self::HandOver { .. }
                | Self::Notify { .. }
                | Self::WarmUp { .. }
                | Self::GiveUpWarmLanes { .. }
                | Self::ReadTip
                | Self::CountCommits { .. }
        )
    }
    /// The tasks that wait for this effect. Those of a fast-forward are in the first wave.
    pub fn tasks(&self) -> Vec<&TaskId> {
        match self {
            Self::Lane { task, .. } => vec![task],
            Self::Stage { lanes, .. } => lanes.iter().map(|lane| &lane.task).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the effect may use the checkout in which evidence is gathered.
    pub fn gathers_evidence(&self) -> bool {
        matches!(self, Self::Lane { action: LaneAction::Check { evidence: Some(_), .. }, .. } | Self::Test { .. })
    }

    pub fn is_for_lane(&self, id: &TaskId) -> bool {
        matches!(self, Self::Lane { task, .. } if task == id)
    }
}
