//! What a plan has come to: the verdict, the closing account, and what was and was not delivered and tested.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{ids::TaskId, state::Account};

/// The opening of a Team's recap.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OutcomeView {
    pub verdict: VerdictView,
    #[serde(flatten)]
    pub closing: ClosingView,
    /// What was delivered in the period, and is still in place. `delivered_before` counts the rest.
    pub delivered: Vec<Delivered>,
    pub delivered_before: usize,
    pub not_delivered: Vec<Undelivered>,
    pub not_tested: Vec<Remark>,
    pub look_at: Vec<Remark>,
}

/// The host's own answer to whether the goal is met.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VerdictView {
    pub standing: GoalStanding,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GoalStanding {
    /// Every task was delivered on green checks, and no account says otherwise.
    Met,
    InDoubt,
    NotMet,
    #[default]
    Unfinished,
}

/// What the Orchestrator, or a pair's lead, has said at the end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClosingView {
    pub account: Option<Account>,
    /// The plan has changed since `account` was given.
    pub account_outdated: bool,
    /// The plan has ended, and an account may still come.
    pub account_awaited: bool,
    /// The reply of the last turn, if the plan has ended without an account.
    pub last_words: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivered {
    pub task: TaskId,
    pub title: String,
    pub at: Timestamp,
    /// The commit that landed it. `None` if there was nothing to merge.
    pub merge: Option<String>,
    /// The whole work: the first report, and then each fix.
    pub work: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undelivered {
    pub task: TaskId,
    pub title: String,
    pub why: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remark {
    pub task: Option<TaskId>,
    /// The author of the account that it comes from. `None` for the host's own.
    pub by: Option<String>,
    pub text: String,
}

impl OutcomeView {
    /// The texts that quote the plan or a command, and so may hold a secret.
    pub(super) fn quotations(&mut self) -> impl Iterator<Item = &mut String> {
        let delivered = self.delivered.iter_mut().flat_map(|task| [&mut task.title, &mut task.work]);
        let undelivered = self.not_delivered.iter_mut().flat_map(|task| [&mut task.title, &mut task.why]);
        let remarks = self.not_tested.iter_mut().chain(&mut self.look_at).map(|remark| &mut remark.text);
        delivered.chain(undelivered).chain(remarks)
    }
}
