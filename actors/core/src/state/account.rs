//! The end of a plan: the leader's closing account, whether the owner has been told, and what stays of a pair's
//! plan when the next replaces it.

use jiff::Timestamp;
use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

use super::{PlanState, Status, Team};
use crate::ids::TaskId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanEnd {
    /// The newest account. It stays when the plan is reopened, since its caveats may still hold.
    pub account: Option<Account>,
    /// The reply of the leader's newest turn that left no work open. It stands in for a missing account.
    pub last_words: Option<LastWords>,
    /// Set from the plan's end until the owner is told of it.
    pub untold: Option<Untold>,
    /// When the plan last ended. It stays when the plan is reopened.
    pub at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub at: Timestamp,
    /// The name of its author's tab, or `owner`.
    pub by: String,
    pub text: String,
    pub met: Option<GoalMet>,
    pub caveats: Vec<String>,
    /// What the owner should look at first.
    pub look_at: Vec<String>,
    pub given_with: PlanProgress,
}

/// Whether the goal is met, in the judgement of an account's author.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GoalMet {
    Yes,
    Partly,
    No,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastWords {
    pub text: String,
    pub given_with: PlanProgress,
}

/// How far the plan had come when something was said about it. Words are outdated once this differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanProgress {
    pub tasks: usize,
    /// The tasks that are neither in review, done nor cancelled. An account may come just before the last verdict.
    pub open: usize,
    pub reverts: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Untold {
    /// When the owner is told, whether or not there is an account.
    pub deadline: Moment,
    /// The leader may still be sent a message that asks for its account.
    pub may_ask: bool,
}

/// A pair's plan, as it stood when the next one replaced it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierPlan {
    pub ended_at: Timestamp,
    pub goal: String,
    pub state: PlanState,
    pub tasks: Vec<EarlierTask>,
    pub account: Option<Account>,
    pub last_words: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierTask {
    pub task: TaskId,
    pub title: String,
    pub delivered: bool,
    /// The work that was delivered, or why none was.
    pub text: String,
    /// The reason for which it was confirmed over red checks.
    #[serde(rename = "override")]
    pub overridden: Option<String>,
    /// The checks that found weak evidence, each with its note.
    #[serde(default)]
    pub warnings: Vec<String>,
}

impl Team {
    pub fn plan_progress(&self) -> PlanProgress {
        let open = self
            .currently_planned()
            .filter(|task| !matches!(task.status, Status::InReview { .. } | Status::Done { .. } | Status::Cancelled));
        let reverts =
            self.tasks.current().values().filter(|task| task.reverts().is_some() && task.status != Status::Cancelled);
        PlanProgress { tasks: self.plan_size(), open: open.count(), reverts: reverts.count() }
    }

    /// Whether the task's delivered work was reported before the specification changed.
    pub fn predates_the_spec(&self, task: &super::Task) -> bool {
        let reported = task.report.as_ref().and_then(|report| report.claim.at);
        task.has_delivered()
            && self
                .plan
                .overtaken
                .get(&task.spec.id)
                .zip(reported)
                .is_some_and(|(changed, reported)| reported <= *changed)
    }

    /// The account, unless the plan has changed since it was given.
    pub fn current_account(&self) -> Option<&Account> {
        self.plan.end.account.as_ref().filter(|account| account.given_with == self.plan_progress())
    }

    /// The leader's last words, unless the plan has changed since. They may be empty.
    pub fn current_last_words(&self) -> Option<&str> {
        let words = self.plan.end.last_words.as_ref().filter(|words| words.given_with == self.plan_progress());
        words.map(|words| words.text.as_str())
    }

    /// The last words that are shown in place of an account, once the plan has ended without one.
    pub fn words_in_place_of_account(&self) -> Option<&str> {
        let is_missing = self.plan.state.has_ended() && self.current_account().is_none();
        self.current_last_words().filter(|words| is_missing && !words.is_empty())
    }
}
