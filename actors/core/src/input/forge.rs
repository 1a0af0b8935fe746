//! What the daemon reports from a forge.

use crate::state::{ForgeFailure, IssueText, Labelling, Opened, PullRequestEnd, Remark, Seen};

pub type ForgeOutcome = Result<ForgeDone, ForgeFailure>;

#[derive(Clone, Debug, PartialEq)]
pub enum ForgeDone {
    Read(Box<Reading>),
    /// The pull request, or the issue that the Team is for, has come to its end.
    Ended(PullRequestEnd),
    Opened(Opened),
    /// The forge would not merge, for this reason.
    NotMerged(String),
    /// The result of every other action.
    Done,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// `None` while the Team's branch has not been made.
    pub seen: Option<Seen>,
    /// The new remarks on the pull request.
    pub remarks: Vec<Remark>,
    /// The new comments on the issue, each with the keys of the host's comments before it.
    pub replies: Vec<(Remark, Vec<String>)>,
    /// The keys of the new comments that do not count, since their authors have no write access.
    pub passed_over: Vec<String>,
}

/// An open issue with an intake's label.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighted {
    pub number: u64,
    pub title: String,
    pub url: String,
    pub labelling: Labelling,
    /// `None` if the intake knows this labelling already.
    pub finding: Option<Finding>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Sound(Box<IssueText>),
    /// Holds the name of the person without write access who put the label on.
    LabelledByAStranger(String),
    /// Its author has no write access, and may have changed its text since it got the label.
    ChangedSince,
    /// Its status comment shows that this labelling has had a Team.
    Taken,
}
