//! Every request, in its group. A variant's name in snake case is its name on the wire, so none is ever renamed.

use std::path::PathBuf;

use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Request, TeamChange, declare::requests};
use crate::{
    api::{
        Amendment, Closing, Hosting, MapOrder, NewAccount, NewShell, NewTeam, NewWorker, PlanFile, TaskFields, WebOrder,
    },
    ids::RunId,
    state::{Claim, CronSpec, Environment, IntakeOrder, ItemState, Layout, Measure, Oversight, Peer, Verdict},
};

requests! {
    /// Answered by the daemon itself, or by a decision about the registry.
    Request::Daemon(DaemonRequest) {
        Run(Box<NewTeam>),
        DaemonStatus,
        DaemonStop { all: bool },
        /// Verifies the store's checksums, and reads every row.
        StoreCheck,
        TeamClose(Closing),
        WorkspaceClose(Closing),
        Closed,
        /// `id` is the close's id, or the name of a Team in it.
        Restore { id: String },
        Undo { id: Option<String> },
        /// The workspace is the one that holds `folder`.
        WorkspaceArrange { folder: PathBuf, layout: Layout },
        /// Without `confirmed`, only previews which lanes would be removed.
        LaneClean { confirmed: bool },
        PeerAdd(Box<Peer>),
        PeerList,
        PeerStatus { name: String },
        PeerRemove { name: String, confirmed: bool },
        /// After the reply, the connection becomes a peer link.
        PeerServe(Box<Hosting>),
        /// Tries the pool with a pod, and keeps it.
        PoolAdd(Box<crate::state::PoolOrder>),
        PoolList,
        PoolRemove { name: String, confirmed: bool },
        /// Moves a remote Worker to the Orchestrator of the Team `to`.
        WorkerTransfer { tab: String, to: String },
        IntakeAdd(Box<IntakeOrder>),
        IntakeList,
        /// `git_folder` is that of the caller's repository, if it is in one.
        IntakeRemove { label: String, git_folder: Option<PathBuf> },
        /// Gives a restarted daemon the variables that hold a forge's token, which are never stored.
        ForgeVariables(Environment),
        /// Serves the web page, and makes a login link.
        WebStart(WebOrder),
        WebStop,
        WebStatus,
        /// Ends one session of the web page, or all of them and every link.
        WebRevoke { session: Option<u64> },
        /// Also has the daemon read `[ntfy]` again, and try at once what has failed.
        NtfyStatus,
    }

    /// Reads every Team, or just one if the caller names it or is an agent.
    Request::Overview(Overview) {
        Status,
        /// Like `Status`, but only counts the tasks of a large plan that is complete.
        Glance,
        /// What everything, or one task, waits for.
        Why { task: Option<String> },
        Recap { since: jiff::Timestamp },
        /// One page of the log. With `wait`, the answer is held back until there is at least one event.
        Events { after: u64, wait: bool },
        Inbox,
        CronList,
        BlueprintList,
        NoticeList,
        LaneList,
    }

    /// Reads one Team.
    Request::Query(Query) {
        /// The caller's role and where its work stands, for an agent that lost its context.
        Standing,
        ConfigShow,
        PlanShow,
        PlanExport,
        TaskShow { id: String },
        TaskDiff { id: String },
        TabShow { tab: String },
        TabTurns { tab: String, last: usize },
        /// For a caller in a sandbox, which cannot reach the tab's holder.
        TabScreen { tab: String, lines: usize },
        CuratorRounds { last: usize },
        /// `of` is a task or a Worker. A Worker leaves it out for its own.
        ChecklistShow { of: Option<String> },
        GoalShow { tab: String },
        NextShow { tab: String },
        GoList,
        /// The newest runs, oldest first, with the one in progress.
        BlueprintHistory { name: String, last: usize },
    }

    TeamChange::Plan(PlanRequest) {
        PlanImport(Box<PlanFile>),
        /// Changes the specification alone.
        PlanSpec {
            text: String,
            /// Ends the turns of the Workers that are told, so that they read it at once.
            #[serde(default)]
            now: bool,
            /// The tasks whose Workers get a turn for it. Empty for all.
            #[serde(default)]
            tasks: Vec<String>,
        },
        /// The Orchestrator's closing account.
        PlanAccount(NewAccount),
        PlannerStart { text: String, provider: Option<String>, model: Option<String> },
        /// Makes a builder's work the task `id`, which is added unless it is in the plan.
        WorkerSubmit { tab: String, id: String, fields: Box<TaskFields> },
        /// Adds a task that takes a landed task's changes back.
        TaskRevert { id: String, reason: Option<String> },
        PlanAdopt,
        PlanApprove,
        PlanPause,
        PlanResume,
        TaskAdd(Box<TaskFields>),
        TaskEdit { id: String, fields: Box<TaskFields> },
        MapDraw(MapOrder),
        /// A pair's challenger starts a task.
        TaskStart { id: String },
        /// A pair's lead passes or fails a task.
        TaskVerify { id: String, passes: bool, note: Option<String>, overriding: Option<String> },
    }

    TeamChange::Dispatch(DispatchRequest) {
        TaskDispatch {
            id: String,
            note: Option<String>,
            /// Works in canonical instead of a lane.
            #[serde(default)]
            canonical: bool,
        },
        TaskRespawn { id: String, note: Option<String> },
        TaskReassign { id: String, tab: String },
        WorkerStart(NewWorker),
        /// Gives a Worker that runs on this machine to the Team `to` of a peer.
        WorkerLeave { tab: String, peer: String, to: String },
        /// Takes in a Worker that the machine with this identity has given away. Only a peer's link leads to it.
        WorkerJoin { identity: String, worker: Box<crate::state::Tab> },
    }

    TeamChange::Review(ReviewRequest) {
        TaskAccept { id: String, attempt: Option<u32>, overriding: Option<String> },
        TaskHold { id: String, reason: String },
        TaskBounce { id: String, attempt: Option<u32>, reason: String, evidence: String },
        TaskComplete { id: String, note: String },
        TaskBlock { id: String, reason: String },
        TaskCancel { id: String },
    }

    TeamChange::Landing(LandingRequest) {
        /// Starts a wave of these tasks, or of every accepted one.
        TaskLand { ids: Vec<String> },
        /// Reads the landing state of these tasks. An Orchestrator that reads the final result gets no message about
        /// it.
        TaskLanding { ids: Vec<String> },
    }

    TeamChange::Forge(ForgeRequest) {
        /// Answers a remark on the pull request. With a `task`, the answer waits for that task's commit and names it.
        PrAnswer { number: u64, text: String, task: Option<String> },
    }

    TeamChange::Checklist(ChecklistRequest) {
        ChecklistSet { items: Vec<String>, state: ItemState },
        ChecklistAdd { texts: Vec<String> },
        ChecklistApprove { of: String },
        ChecklistAmend { of: String, amendment: Amendment },
    }

    TeamChange::Blueprint(BlueprintRequest) {
        BlueprintAdd { name: String, file: Box<PlanFile> },
        BlueprintRun { name: String },
        BlueprintCancel { name: String },
        BlueprintSwitch { name: String, enabled: bool },
        BlueprintRemove { name: String },
    }

    TeamChange::Cron(CronRequest) {
        CronAdd(Box<CronSpec>),
        CronSwitch { name: String, enabled: bool },
        CronRemove { name: String },
        /// Fires a cron now. Its schedule stays as it is.
        CronRun { name: String },
    }

    TeamChange::Shell(ShellRequest) {
        ShellOpen(NewShell),
        /// With `health`, the command is a dev server. With `wait`, its result is kept for `ShellResult`.
        ShellRun { name: String, command: String, health: Option<String>, wait: bool },
        /// Reads a command's result. An agent that has read it gets no message about it.
        ShellResult { run: RunId },
        ShellTimeout { name: String, bound: Option<Wait> },
        ShellRerun { name: String },
        ShellClose { name: String },
    }

    TeamChange::Steering(SteeringRequest) {
        GoalSet { tab: String, text: String, rounds: Option<u32> },
        GoalPause { tab: String },
        GoalResume { tab: String },
        GoalComplete { tab: String },
        GoalClear { tab: String },
        /// `text` is the suggestion as the owner has edited it.
        NextRun { tab: String, text: Option<String> },
        NextAutorun { tab: String, on: bool },
        NextSwitch { tab: String, on: bool },
    }

    TeamChange::Curator(CuratorRequest) {
        CuratorRun,
        CuratorMode { mode: Oversight, every: Option<Wait> },
        CuratorVerdict(Verdict),
    }

    /// Messages, reports and GO requests, and interrupting or closing a tab.
    TeamChange::Agent(AgentRequest) {
        Send { to: String, text: String },
        Report(Claim),
        GoAsk { what: String },
        /// A question for the owner.
        Ask { text: String, choices: Vec<String> },
        TabClose { tab: String, confirmed: bool },
        TabInterrupt { tab: String },
    }

    /// The Team's budgets and settings, and the owner's answers to its notices.
    TeamChange::Settings(SettingsRequest) {
        /// Amounts are tokens, millionths of a dollar or milliseconds. `None` lifts a budget.
        Budget { changes: Vec<(Measure, Option<u64>)> },
        /// Gives the Team the settings that the config files have now.
        ConfigReload,
        /// Sets what suggests next steps. With neither, suggestions are off.
        NextModel { provider: Option<String>, model: Option<String> },
        ConfigPropose { setup: String, reason: Option<String> },
        NoticeAnswer {
            id: String,
            choice: String,
            /// The owner's decision on a blocker.
            text: Option<String>,
        },
    }
}
