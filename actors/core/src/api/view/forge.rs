//! Views of a Team's pull request, and of an intake.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{NoticeView, WaitView};
use crate::state::{Budget, Dollars};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PullRequestView {
    pub repository: String,
    pub base: String,
    pub branch: String,
    /// Both are null until the pull request is open.
    pub number: Option<u64>,
    pub url: Option<String>,
    pub issue: Option<u64>,
    pub issue_url: Option<String>,
    pub state: PullRequestState,
    /// What it waits for, or how it has ended.
    pub detail: String,
    /// Whether the host is about to push, open or describe it.
    pub is_on_its_way: bool,
    pub fix_rounds: u32,
    /// The variables that hold the token, and that a restart of the daemon loses.
    pub withheld: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PullRequestState {
    Unopened,
    Draft,
    Open,
    Merged,
    Closed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IntakeView {
    pub label: String,
    pub folder: PathBuf,
    pub repository: String,
    pub base: String,
    pub max_teams: usize,
    /// The budget of each Team, and that of a day with what the last 24 hours have used.
    pub budget: Budget,
    pub daily: Budget,
    pub tokens_today: u64,
    pub cost_today: Dollars,
    /// Why the issues in its queue do not start.
    pub obstacle: Option<String>,
    pub trouble: Option<String>,
    /// Only in the answer to `intake add`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Set if the trouble needs the owner.
    pub needs_owner_since: Option<Timestamp>,
    pub issues: Vec<IssueView>,
    pub withheld: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IssueView {
    pub number: u64,
    pub title: String,
    pub url: String,
    /// `queued`, `taken`, `ignored` or `refused`.
    pub state: String,
    pub team: Option<String>,
    pub detail: String,
}

impl IntakeView {
    /// The notice has no choices: it disappears when its cause does.
    pub fn as_notice(&self) -> Option<NoticeView> {
        let text = format!(
            "The intake {} of {} takes no issue, and keeps trying: {}",
            self.label,
            self.repository,
            self.trouble.as_ref()?
        );
        Some(NoticeView {
            id: format!("intake.{}", self.label),
            team: "intake".into(),
            at: self.needs_owner_since?,
            text,
            ..NoticeView::default()
        })
    }

    pub fn as_wait(&self) -> WaitView {
        let queued = self.issues.iter().filter(|issue| issue.state == "queued").count();
        let text = match (&self.trouble, &self.obstacle) {
            (Some(trouble), _) => trouble.clone(),
            (None, Some(obstacle)) if queued > 0 => format!("{queued} in the queue; {obstacle}"),
            _ => format!("watches {} for the label", self.repository),
        };
        let who = if self.needs_owner_since.is_some() { "owner" } else { "forge" };
        WaitView {
            team: format!("intake {}", self.label),
            task: None,
            tab: None,
            text,
            waits_for: Some(who.into()),
            until: None,
        }
    }
}
