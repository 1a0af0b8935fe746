//! A Team's pull request: what the host last saw of it, and what it has done about that.

use std::collections::{BTreeMap, BTreeSet};

use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

use super::{Comment, Forge, ForgeTrouble, Issue, Team};
use crate::ids::TaskId;

/// A Team that delivers a pull request has this from its start, before there is one on the forge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullRequest {
    pub forge: Forge,
    pub issue: Option<Issue>,
    pub opened: Option<Opened>,
    /// The newest commit of the Team's that is known to be on the forge.
    pub pushed: Option<String>,
    pub seen: Option<Seen>,
    pub freshness: Freshness,
    pub next_reading: Moment,
    /// The `version` of the description that the forge has, and whether that made it a draft.
    pub described: Option<(String, bool)>,
    pub fixes: Fixes,
    /// The remarks that have no answer yet.
    pub remarks: Vec<ReviewRemark>,
    /// The key of every comment of others that has been read.
    pub known: BTreeSet<String>,
    /// The comments that are still to be posted.
    pub outbox: Vec<Comment>,
    /// The text of the issue's status comment, as it was last posted.
    pub status: Option<String>,
    /// The open questions that have been put on the issue.
    pub asked: BTreeSet<u64>,
    /// The commits for which a task was added to merge them in.
    pub merged_in: Vec<String>,
    /// The commit that the host is to merge, since the last reading found nothing against it.
    pub to_merge: Option<String>,
    pub merge_refusal: Option<String>,
    /// By the name of the action that fails, each with the time of its next try.
    pub troubles: BTreeMap<String, (ForgeTrouble, Moment)>,
    /// The texts of the notices that the owner has dismissed, so that they are not raised again.
    pub dismissed: BTreeMap<ForgeTopic, String>,
    pub end: Option<PullRequestEnd>,
    pub closing: SelfClose,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opened {
    pub number: u64,
    pub url: String,
}

/// Whether the newest reading can be acted on. One that began while the Team was at work may lack its newest commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Freshness {
    Stale,
    BeingRead,
    Fresh,
}

/// Whether the host closes the Team, once `PullRequest::end` is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SelfClose {
    /// After its last comments.
    Later,
    Due,
    /// The close has got as far as the Team's branch.
    Done,
    /// The owner has restored the Team.
    Never,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullRequestEnd {
    /// Holds the last commit of the branch that was merged.
    Merged(String),
    Closed,
    IssueClosed,
    Unlabelled,
    /// The plan of an intake's Team has ended without a change to deliver.
    NothingToDeliver,
}

/// The Team's branch here and on the forge, and the state of its pull request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub local: String,
    pub remote: Option<String>,
    pub lead: Lead,
    /// The tip of the base, and its newest commit that the branch has.
    pub base: String,
    pub fork: String,
    /// The branch has commits that the base lacks.
    pub has_work: bool,
    /// The base has commits that the branch lacks.
    pub lacks_base: bool,
    pub conflicts: bool,
    /// The checks of `remote`.
    pub checks: Vec<ForgeCheck>,
    /// The people with write access whose last verdict asks for changes.
    pub objectors: Vec<String>,
    pub hold: Option<Hold>,
}

/// Which copy of the branch has commits that the other lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lead {
    #[default]
    Neither,
    Local,
    /// The forge's, and perhaps the local one too.
    Remote,
    /// The forge's has lost what was pushed: it was rewritten or deleted.
    Lost,
}

/// What on the forge stands against a merge now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    /// A person has turned the pull request to a base that the Team has not been tested against.
    OtherBase,
    Draft,
    /// The base's protection wants the branch to have all of the base.
    Behind,
    Protection,
    Computing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForgeCheck {
    pub name: String,
    pub state: CheckState,
    pub url: String,
    /// For a red check: the failing part of its log, and the state of the check of that name on the base.
    pub log: String,
    pub on_base: Option<CheckState>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Green,
    Pending,
    Red,
}

/// What has been done about red checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fixes {
    /// Counted against `forge.fix_rounds`.
    pub rounds: u32,
    /// The commit that the two lists are about.
    pub commit: String,
    pub told: BTreeSet<String>,
    /// The checks that were red on the base too.
    pub excused: BTreeSet<String>,
}

/// A comment or a review by someone with write access.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub key: String,
    pub author: String,
    pub url: String,
    /// The file and line, for a line comment.
    pub place: Option<String>,
    pub thread: Option<u64>,
    pub requests_changes: bool,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRemark {
    /// From the Team's counter, so it tells which tasks have landed since.
    pub number: u64,
    pub remark: Remark,
    /// What `pr answer` has said, and the task whose commit the answer has to name.
    pub answer: Option<(String, Option<TaskId>)>,
    /// The Orchestrator's reply in its last turn since. It stands in for a missing answer.
    pub last_words: Option<String>,
}

/// What a notice about the pull request is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeTopic {
    Refusal,
    Outage,
    Checks,
    Review,
    Branch,
}

impl PullRequest {
    pub fn new(forge: Forge, issue: Option<Issue>) -> Self {
        Self {
            forge,
            issue,
            opened: None,
            pushed: None,
            seen: None,
            freshness: Freshness::Stale,
            next_reading: Moment::default(),
            described: None,
            fixes: Fixes::default(),
            remarks: Vec::new(),
            known: BTreeSet::new(),
            outbox: Vec::new(),
            status: None,
            asked: BTreeSet::new(),
            merged_in: Vec::new(),
            to_merge: None,
            merge_refusal: None,
            troubles: BTreeMap::new(),
            dismissed: BTreeMap::new(),
            end: None,
            closing: SelfClose::Later,
        }
    }

    /// The newest reading, if the Team has been at rest since before it began.
    pub fn fresh(&self) -> Option<&Seen> {
        self.seen.as_ref().filter(|_| self.freshness == Freshness::Fresh && self.end.is_none())
    }

    pub fn is_from_an_intake(&self) -> bool {
        self.issue.as_ref().is_some_and(|issue| issue.labelling.is_some())
    }
}

impl Seen {
    pub fn checks_that_are(&self, state: CheckState) -> impl Iterator<Item = &ForgeCheck> {
        self.checks.iter().filter(move |check| check.state == state)
    }

    /// The red checks that the base does not explain. While the base's own run is pending, that is not known.
    pub fn own_reds(&self) -> impl Iterator<Item = &ForgeCheck> {
        self.checks_that_are(CheckState::Red).filter(|check| matches!(check.on_base, None | Some(CheckState::Green)))
    }
}

impl Team {
    pub fn wants_to_close(&self) -> bool {
        self.is_open() && self.pull_request.as_ref().is_some_and(|own| own.closing == SelfClose::Due)
    }

    /// Changes with each push, each end of the plan and each account.
    pub fn description_version(&self) -> String {
        let (pushed, end) = (self.pull_request.as_ref().and_then(|own| own.pushed.as_ref()), &self.plan.end);
        format!("{pushed:?} {:?} {:?}", end.at, end.account.as_ref().map(|account| account.at))
    }

    /// The task that is merging the base, or a person's commits, into the Team's branch.
    pub fn merge_under_way(&self) -> Option<&super::Task> {
        self.tasks.current().values().find(|task| task.merges().is_some() && !task.is_final())
    }

    /// Whether the Orchestrator waits for an answer, or the plan is held until the owner acts.
    pub fn awaits_a_person(&self) -> bool {
        self.plan.state == super::PlanState::Paused || self.plan.awaits_the_owner() || self.leader_has_asked()
    }
}
