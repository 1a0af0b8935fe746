//! The closed list of named requests.

use std::path::PathBuf;

use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Amendment, Closing, Hosting, MapOrder, NewShell, NewTeam, NewWorker, PlanFile, Refusal, TaskFields};
use crate::ids::RunId;
use crate::state::{Claim, CronSpec, ItemState, Layout, Measure, Oversight, Peer, Scope, Verdict};

pub const WIRE_VERSION: u32 = 1;

pub type Reply = Result<Value, Refusal>;

/// One line on the daemon's socket. It has no field for a role: the daemon works that out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub version: u32,
    /// Chosen by the client and kept on a retry, so that the request acts once.
    pub id: String,
    /// `NIGHTCREW_TOKEN`, which names a launch.
    pub token: Option<String>,
    pub team: Option<String>,
    /// Picks the Team where none is named.
    pub folder: Option<PathBuf>,
    pub request: Request,
}

#[derive(Clone, Debug, Serialize, Deserialize, strum::EnumDiscriminants)]
#[strum_discriminants(
    name(RequestKind),
    derive(strum::EnumString, strum::Display),
    strum(serialize_all = "snake_case")
)]
#[serde(tag = "name", content = "with", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    Run(Box<NewTeam>),
    DaemonStatus,
    DaemonStop {
        all: bool,
    },
    Status,
    /// The status, without the tasks of large plans that are complete.
    Glance,
    /// What everything, or one task, waits for.
    Why {
        task: Option<String>,
    },
    Recap {
        since: jiff::Timestamp,
    },
    /// One page. With `wait`, the answer is held back until there is at least one event.
    Events {
        after: u64,
        wait: bool,
    },
    Inbox,
    Send {
        to: String,
        text: String,
    },
    /// The caller's role and where its work stands, for an agent that lost its context.
    Standing,
    PlanShow,
    PlanExport,
    PlanImport(Box<PlanFile>),
    PlanAdopt,
    PlanApprove,
    PlanPause,
    PlanResume,
    TaskAdd(Box<TaskFields>),
    TaskEdit {
        id: String,
        fields: Box<TaskFields>,
    },
    TaskShow {
        id: String,
    },
    TaskDiff {
        id: String,
    },
    TaskDispatch {
        id: String,
        note: Option<String>,
        /// In canonical, and not in a lane.
        #[serde(default)]
        canonical: bool,
    },
    TaskRespawn {
        id: String,
        note: Option<String>,
    },
    TaskReassign {
        id: String,
        tab: String,
    },
    TaskCancel {
        id: String,
    },
    TaskBlock {
        id: String,
        reason: String,
    },
    TaskComplete {
        id: String,
        note: String,
    },
    TaskAccept {
        id: String,
        attempt: Option<u32>,
        overriding: Option<String>,
    },
    TaskHold {
        id: String,
        reason: String,
    },
    TaskBounce {
        id: String,
        attempt: Option<u32>,
        reason: String,
        evidence: String,
    },
    /// Starts a wave of these tasks, or of every accepted one.
    TaskLand {
        ids: Vec<String>,
    },
    /// How the landing of these tasks stands. Reading its end spares the Orchestrator the message about it.
    TaskLanding {
        ids: Vec<String>,
    },
    Report(Claim),
    /// `of` is a task or a Worker. A Worker leaves it out for its own.
    ChecklistShow {
        of: Option<String>,
    },
    ChecklistSet {
        items: Vec<String>,
        state: ItemState,
    },
    ChecklistAdd {
        texts: Vec<String>,
    },
    ChecklistApprove {
        of: String,
    },
    ChecklistAmend {
        of: String,
        amendment: Amendment,
    },
    WorkerStart(NewWorker),
    GoAsk {
        what: String,
    },
    GoList,
    BlueprintAdd {
        name: String,
        file: Box<PlanFile>,
    },
    BlueprintRun {
        name: String,
    },
    BlueprintCancel {
        name: String,
    },
    BlueprintSwitch {
        name: String,
        enabled: bool,
    },
    BlueprintRemove {
        name: String,
    },
    BlueprintList,
    /// The newest runs, oldest first, with the one in progress.
    BlueprintHistory {
        name: String,
        last: usize,
    },
    MapDraw(MapOrder),
    /// To the Orchestrator of the Team `to`.
    WorkerTransfer {
        tab: String,
        to: String,
    },
    PeerAdd(Box<Peer>),
    PeerList,
    PeerStatus {
        name: String,
    },
    PeerRemove {
        name: String,
        confirmed: bool,
    },
    /// After its answer, the connection carries a peer's link.
    PeerServe(Box<Hosting>),
    /// By a pair's challenger.
    TaskStart {
        id: String,
    },
    /// By a pair's lead.
    TaskVerify {
        id: String,
        passes: bool,
        note: Option<String>,
        overriding: Option<String>,
    },
    GoalSet {
        tab: String,
        text: String,
        rounds: Option<u32>,
    },
    GoalShow {
        tab: String,
    },
    GoalPause {
        tab: String,
    },
    GoalResume {
        tab: String,
    },
    GoalComplete {
        tab: String,
    },
    GoalClear {
        tab: String,
    },
    NextShow {
        tab: String,
    },
    /// `text` is the suggestion as the owner has edited it.
    NextRun {
        tab: String,
        text: Option<String>,
    },
    NextAutorun {
        tab: String,
        on: bool,
    },
    NextSwitch {
        tab: String,
        on: bool,
    },
    TabShow {
        tab: String,
    },
    TabTurns {
        tab: String,
        last: usize,
    },
    TabClose {
        tab: String,
        confirmed: bool,
    },
    TabInterrupt {
        tab: String,
    },
    /// Amounts are tokens, millionths of a dollar or milliseconds, and `None` lifts a bound. With no change it only shows.
    Budget {
        changes: Vec<(Measure, Option<u64>)>,
    },
    ConfigShow,
    /// Gives the Team the settings that the config files have now.
    ConfigReload,
    ConfigPropose {
        setup: String,
        reason: Option<String>,
    },
    NoticeList,
    NoticeAnswer {
        id: String,
        choice: String,
        /// The owner's decision on a blocker.
        text: Option<String>,
    },
    CuratorRun,
    CuratorMode {
        mode: Oversight,
        every: Option<Wait>,
    },
    CuratorVerdict(Verdict),
    CuratorRounds {
        last: usize,
    },
    LaneList,
    /// Without `confirmed` it only says what it would do.
    LaneClean {
        confirmed: bool,
    },
    TeamClose(Closing),
    WorkspaceClose(Closing),
    Closed,
    /// By the close's id, or the name of a Team in it.
    Restore {
        id: String,
    },
    Undo {
        id: Option<String>,
    },
    /// The workspace is the one that holds `folder`.
    WorkspaceArrange {
        folder: PathBuf,
        layout: Layout,
    },
    ShellOpen(NewShell),
    /// With `health`, the command is a dev server. With `wait`, its result is kept for `ShellResult`.
    ShellRun {
        name: String,
        command: String,
        health: Option<String>,
        wait: bool,
    },
    /// Reading the result spares an agent the message about it.
    ShellResult {
        run: RunId,
    },
    ShellTimeout {
        name: String,
        bound: Option<Wait>,
    },
    ShellRerun {
        name: String,
    },
    ShellClose {
        name: String,
    },
    CronAdd(Box<CronSpec>),
    CronList,
    CronSwitch {
        name: String,
        enabled: bool,
    },
    CronRemove {
        name: String,
    },
}

impl Request {
    pub fn close(scope: Scope, closing: Closing) -> Self {
        match scope {
            Scope::Team => Self::TeamClose(closing),
            Scope::Workspace => Self::WorkspaceClose(closing),
        }
    }
    /// The tasks that it would move.
    pub fn tasks(&self) -> &[String] {
        match self {
            Self::TaskDispatch { id, .. }
            | Self::TaskRespawn { id, .. }
            | Self::TaskReassign { id, .. }
            | Self::TaskCancel { id }
            | Self::TaskBlock { id, .. }
            | Self::TaskComplete { id, .. }
            | Self::TaskAccept { id, .. }
            | Self::TaskHold { id, .. }
            | Self::TaskBounce { id, .. } => std::slice::from_ref(id),
            Self::TaskLand { ids } | Self::TaskLanding { ids } => ids,
            _ => &[],
        }
    }

    /// Whether the request changes one Team and nothing else, and so goes straight to that Team.
    pub fn changes_a_team(&self) -> bool {
        match self {
            Self::Send { .. }
            | Self::PlanImport(_)
            | Self::PlanAdopt
            | Self::PlanApprove
            | Self::PlanPause
            | Self::PlanResume
            | Self::TaskAdd(_)
            | Self::TaskEdit { .. }
            | Self::TaskDispatch { .. }
            | Self::TaskRespawn { .. }
            | Self::TaskReassign { .. }
            | Self::TaskCancel { .. }
            | Self::TaskBlock { .. }
            | Self::TaskComplete { .. }
            | Self::TaskAccept { .. }
            | Self::TaskHold { .. }
            | Self::TaskBounce { .. }
            | Self::TaskLand { .. }
            | Self::TaskLanding { .. }
            | Self::Report(_)
            | Self::ChecklistSet { .. }
            | Self::ChecklistAdd { .. }
            | Self::ChecklistApprove { .. }
            | Self::ChecklistAmend { .. }
            | Self::WorkerStart(_)
            | Self::GoAsk { .. }
            | Self::BlueprintAdd { .. }
            | Self::BlueprintRun { .. }
            | Self::BlueprintCancel { .. }
            | Self::BlueprintSwitch { .. }
            | Self::BlueprintRemove { .. }
            | Self::MapDraw(_)
            | Self::TaskStart { .. }
            | Self::TaskVerify { .. }
            | Self::GoalSet { .. }
            | Self::GoalPause { .. }
            | Self::GoalResume { .. }
            | Self::GoalComplete { .. }
            | Self::GoalClear { .. }
            | Self::NextRun { .. }
            | Self::NextAutorun { .. }
            | Self::NextSwitch { .. }
            | Self::ShellOpen(_)
            | Self::ShellRun { .. }
            | Self::ShellResult { .. }
            | Self::ShellTimeout { .. }
            | Self::ShellRerun { .. }
            | Self::ShellClose { .. }
            | Self::CronAdd(_)
            | Self::CronSwitch { .. }
            | Self::CronRemove { .. }
            | Self::CuratorRun
            | Self::CuratorMode { .. }
            | Self::CuratorVerdict(_)
            | Self::TabClose { .. }
            | Self::TabInterrupt { .. }
            | Self::Budget { .. }
            | Self::ConfigReload
            | Self::ConfigPropose { .. }
            | Self::NoticeAnswer { .. } => true,
            Self::Run(_)
            | Self::DaemonStatus
            | Self::DaemonStop { .. }
            | Self::Status
            | Self::Glance
            | Self::Why { .. }
            | Self::Recap { .. }
            | Self::Events { .. }
            | Self::Inbox
            | Self::Standing
            | Self::PlanShow
            | Self::PlanExport
            | Self::TaskShow { .. }
            | Self::TaskDiff { .. }
            | Self::TabShow { .. }
            | Self::TabTurns { .. }
            | Self::NoticeList
            | Self::ConfigShow
            | Self::CronList
            | Self::ChecklistShow { .. }
            | Self::GoList
            | Self::WorkerTransfer { .. }
            | Self::PeerAdd(_)
            | Self::PeerList
            | Self::PeerStatus { .. }
            | Self::PeerRemove { .. }
            | Self::PeerServe(_)
            | Self::GoalShow { .. }
            | Self::NextShow { .. }
            | Self::BlueprintList
            | Self::BlueprintHistory { .. }
            | Self::CuratorRounds { .. }
            | Self::LaneClean { .. }
            | Self::TeamClose(_)
            | Self::WorkspaceClose(_)
            | Self::Closed
            | Self::Restore { .. }
            | Self::Undo { .. }
            | Self::WorkspaceArrange { .. }
            | Self::LaneList => false,
        }
    }
}
