//! Notices: alerts for the owner, their subjects, and the choices that answer them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ForgeTopic;
use crate::ids::{NoticeId, TabId, TaskId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub id: NoticeId,
    pub at: Timestamp,
    pub subject: Subject,
    pub text: String,
    /// The choice that the host recommends.
    pub proposed: Option<Choice>,
    /// The pending call of the owner's notify command. `None` once it has succeeded, or if there is no such command.
    pub push: Option<PendingPush>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingPush {
    pub failures: u32,
    pub next_try: nightcrew_schedules::Moment,
}

/// The news that a plan has ended or a pull request is open. It asks nothing of the owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Word {
    pub at: Timestamp,
    pub text: String,
}

/// What a notice is about. A subject has at most one open notice, which closes by itself when its cause is gone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// The tab needs a person at its terminal.
    Attention(TabId),
    /// The manager is not restarted or retried, usually because `retries.restart` is spent.
    Parked(TabId),
    /// The task was blocked or failed, or some of its work was left on a peer.
    Task(TaskId),
    /// The rules Orchestrator cannot advance the task.
    Stuck(TaskId),
    /// The Blueprint's last run has failed.
    Blueprint(String),
    Go(u64),
    /// The peer has been unreachable for `timeouts.unreachable`, and has Workers of this Team.
    Peer(String),
    /// Workers get no pod from this pool, or keep losing theirs.
    Pool(String),
    /// The tab's standing goal is blocked.
    Goal(TabId),
    /// A pair's plan is undelivered, since its challenger lacks full access.
    Access,
    /// Git could not merge a wave. Only older releases raise this; it is a holdup now.
    Stage,
    /// The tab is usable, but the owner should know of something, such as a lost conversation.
    Warning(TabId),
    /// The Curator has found a blocker, with this number, that only the owner can clear.
    Blocker(u64),
    /// The tab's agent asks whether it may do something.
    Permission(TabId),
    /// The provider has hit a usage limit that will not reset soon, or has been unavailable for long.
    Limit(String),
    /// The provider refuses the login, or the balance is empty.
    Account(String),
    /// The task has gone far past the time or the tokens of the others, without a report.
    Runaway(TaskId),
    /// Tasks wait for an Orchestrator that was reminded of them, while other work goes on.
    Neglect,
    RunningLow(super::Measure),
    /// A provider reported no usage for some turns, so this budget does not count them.
    Unmetered(super::Measure),
    /// A budget is spent.
    Budget,
    /// The Curator's round failed, so heartbeats take its place.
    Fallback,
    Disk,
    /// A tested wave cannot move the destination.
    Landing,
    /// The Team's own checkout could not be made.
    Canonical,
    #[serde(rename = "lull")]
    Standstill,
    /// The plan has failed, cannot be approved by the rules, or was paused by an agent.
    Plan,
    /// Tasks wait because of this cause.
    Holdup(super::Cause),
    /// The config files have changed, and differ from the Team's settings.
    Config,
    /// A manager proposes a `setup`.
    Setup,
    /// The nightcrew binary is gone from where it was installed.
    Program,
    /// A git command has run for long.
    SlowGit,
    /// The Team was brought back from a backup of the store, and lacks what happened after that backup.
    Store,
    /// The plan has ended. The notice is open only until the notify command has taken it.
    Ended,
    /// A hook or the repository's config has changed, or a tag was published, while agents were at work.
    Repository,
    /// The plan waits for the owner's approval.
    Approval,
    Question(Box<super::Question>),
    Forge(super::ForgeTopic),
    /// An agent or a shell has written to the owner unasked. `id` is that of the inbox's entry.
    Message {
        from: TabId,
        id: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Choice {
    Retry,
    Restart,
    Pause,
    Dismiss,
    Wait,
    Decide,
    Allow,
    Deny,
    Extend,
    Cancel,
    Go,
    Take,
    Bounce,
    Interrupt,
    Approve,
    Change,
    Answer,
}

impl Subject {
    /// The answers on offer. `Dismiss` is left out where the notice is the only sign that the Team is stuck.
    pub fn choices(&self) -> &'static [Choice] {
        match self {
            Self::Parked(_) | Self::Access | Self::Canonical | Self::Landing | Self::Stage | Self::Disk => {
                &[Choice::Retry]
            }
            Self::Pool(_) | Self::Account(_) | Self::Forge(ForgeTopic::Refusal | ForgeTopic::Outage) => {
                &[Choice::Retry]
            }
            Self::Forge(ForgeTopic::Checks) => &[Choice::Retry, Choice::Dismiss],
            Self::Forge(ForgeTopic::Review | ForgeTopic::Branch) => &[Choice::Dismiss],
            Self::Runaway(_) => &[Choice::Interrupt, Choice::Dismiss],
            Self::Neglect => &[Choice::Retry, Choice::Pause, Choice::Dismiss],
            Self::Stuck(_) => &[Choice::Retry, Choice::Cancel],
            Self::Holdup(super::Cause::Host) | Self::Program => &[Choice::Retry],
            Self::Holdup(_) => &[Choice::Retry, Choice::Bounce],
            Self::Config => &[Choice::Take, Choice::Dismiss],
            Self::Setup => &[Choice::Take, Choice::Deny],
            Self::Go(_) => &[Choice::Go, Choice::Deny],
            Self::Blocker(_) => &[Choice::Wait, Choice::Pause, Choice::Decide],
            Self::Fallback | Self::Limit(_) | Self::Blueprint(_) | Self::Goal(_) => &[Choice::Retry, Choice::Dismiss],
            Self::Permission(_) => &[Choice::Allow, Choice::Deny],
            Self::Budget => &[Choice::Extend],
            Self::Approval => &[Choice::Approve, Choice::Change, Choice::Cancel],
            Self::Question(_) => &[Choice::Answer, Choice::Dismiss],
            Self::Message { .. } | Self::Repository => &[Choice::Dismiss],
            Self::Standstill => &[Choice::Retry, Choice::Pause],
            Self::Attention(_) => &[Choice::Restart, Choice::Dismiss],
            Self::SlowGit
            | Self::Store
            | Self::Ended
            | Self::Warning(_)
            | Self::Peer(_)
            | Self::Task(_)
            | Self::Plan
            | Self::RunningLow(_)
            | Self::Unmetered(_) => &[Choice::Dismiss],
        }
    }

    /// The words that are shown as choices. For a question they are the agent's own, if it gave any.
    pub fn shown_choices(&self) -> Vec<String> {
        match self {
            Self::Question(question) if !question.choices.is_empty() => question.choices.clone(),
            _ => self.choices().iter().map(ToString::to_string).collect(),
        }
    }

    /// The task or the tab that the notice is about.
    pub fn task_and_tab(&self) -> (Option<&TaskId>, Option<TabId>) {
        match self {
            Self::Task(task) | Self::Stuck(task) | Self::Runaway(task) => (Some(task), None),
            Self::Attention(tab)
            | Self::Parked(tab)
            | Self::Goal(tab)
            | Self::Warning(tab)
            | Self::Permission(tab)
            | Self::Message { from: tab, .. } => (None, Some(*tab)),
            Self::Question(question) => (None, Some(question.asker)),
            _ => (None, None),
        }
    }

    /// Whether the notice is only for information: the Team goes on without an answer.
    pub fn only_informs(&self) -> bool {
        matches!(
            self,
            Self::Message { .. }
                | Self::SlowGit
                | Self::Store
                | Self::Ended
                | Self::Config
                | Self::Program
                | Self::Forge(ForgeTopic::Outage)
                | Self::Fallback
                | Self::Warning(_)
                | Self::Blueprint(_)
                | Self::Limit(_)
                | Self::RunningLow(_)
                | Self::Unmetered(_)
        )
    }
}
