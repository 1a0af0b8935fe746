//! A room calls only the rooms below it. Where one above has to react at once, the lower room sends a signal.
//!
//! `reactions.rs` lists who reacts to each. Prefer a stage of `settle`, which needs no signal, wherever the
//! reaction can be derived from the state.

use crate::{
    ids::{TabId, TaskId},
    input::Collision,
};

pub enum Signal {
    /// `send` is about to queue a message for the tab.
    MessageSent(TabId),
    /// The owner has written to the tab of this name, or typed at its terminal.
    OwnerWroteTo(String),
    /// The tab's provider has confirmed the brief of the task that the tab holds.
    BriefTaken(TaskId),
    /// The tab is now wanted closed. Its process may still run.
    TabClosing(TabId),
    /// The agent is closing or is done with its task, so the crons that it created have to be removed.
    AgentDismissed(TabId),
    /// The tab's process has ended, for any reason.
    LaunchEnded(TabId),
    /// The process ended by itself. `account` says how, for a person.
    TabDied { tab: TabId, was_ready: bool, account: String },
    /// The shell's process is gone, so its commands will never report.
    ShellEnded { tab: TabId, why: &'static str },
    /// An agent for one turn needs a person, but its terminal takes no keyboard input.
    OneTurnAgentStuck { tab: TabId, why: String },
    /// A command task ran past its deadline, and interrupting it did not end it.
    CommandTaskHung(TaskId),
    /// The link to the tab's peer has gone down or come back.
    PeerLinkChanged(TabId),
    /// The command or the Blueprint run that a cron started has ended.
    CronRunEnded { cron: String, outcome: String },
    /// A task of the plan was added, or changed its status.
    PlannedTaskChanged,
    /// The task turned out to be done with nothing to merge.
    NothingToLand(TaskId),
    /// The task's result, which has no verdict yet, conflicts with the destination.
    ResultConflicts(TaskId, Collision),
}
