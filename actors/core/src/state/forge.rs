//! The `[forge]` settings, the repository on a forge that a Team delivers to, and what a Team can ask of that forge.

use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

/// Begins the name of each branch that the host pushes.
pub const PULL_REQUEST_BRANCHES: &str = "nightcrew-pr/";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ForgeSettings {
    pub kind: Option<ForgeKind>,
    pub api: Option<String>,
    /// Only a placeholder is stored, since the command may spell the token out. The daemon reads the owner's file.
    pub token_command: Option<String>,
    /// The remote that pull requests are opened on.
    pub remote: Option<String>,
    pub base: Option<String>,
    pub poll: Wait,
    pub merge: MergeWhen,
    /// How many commits with red checks go to the Orchestrator before the owner has to decide.
    pub fix_rounds: u32,
}

impl Default for ForgeSettings {
    fn default() -> Self {
        Self {
            kind: None,
            api: None,
            token_command: None,
            remote: None,
            base: None,
            poll: Wait::minutes(1),
            merge: MergeWhen::Never,
            fix_rounds: 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeKind {
    Github,
    #[serde(alias = "forgejo")]
    Gitea,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeWhen {
    Never,
    #[serde(alias = "when_green")]
    WhenGreen,
}

/// Where pull requests go. It is worked out once, so that no later change to a remote can redirect the token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forge {
    pub kind: ForgeKind,
    pub api: String,
    /// Each repository is written `owner/name`, and comes with the git remote that leads to it.
    pub repository: String,
    pub remote: String,
    pub base: String,
    /// Where the Team's branch is pushed. It differs from `repository` for a fork.
    pub head_repository: String,
    pub head_remote: String,
    /// The variables that held the token, and were taken out of the stored environment. Each has the parts of its value
    /// around the token, from which it is put together for the host's own git.
    pub withheld: std::collections::BTreeMap<String, Vec<String>>,
}

impl Forge {
    /// The Teams for issues of this repository, open or closed, each with its issue.
    pub fn teams_for_issues<'a>(&self, all: &[&'a super::Team]) -> Vec<(&'a super::Team, &'a Issue)> {
        let with_issue = |team: &&'a super::Team| {
            let own = team.pull_request.as_ref()?;
            let is_here = own.forge.api == self.api && own.forge.repository.eq_ignore_ascii_case(&self.repository);
            Some((*team, own.issue.as_ref().filter(|_| is_here)?))
        };
        all.iter().filter_map(with_issue).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    /// Set if an intake has taken the issue.
    pub labelling: Option<Labelling>,
}

/// One act of putting a label on an issue. Taking it off and putting it on again is another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Labelling {
    pub label: String,
    /// The forge's id for the event.
    pub event: u64,
}

/// An issue with its text, and the comments of people with write access.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IssueText {
    pub issue: Issue,
    pub author: String,
    pub author_can_write: bool,
    pub body: String,
    /// Each with its author.
    pub comments: Vec<(String, String)>,
    /// How many comments of other people were left out.
    pub left_out: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeAction {
    Read(ReadingOrder),
    /// Puts exactly this commit on the forge's copy of the Team's branch, without force.
    Push {
        commit: String,
    },
    /// Opens the pull request, unless the branch has one.
    Open(Description),
    /// With `retitles`, the pull request also becomes a draft or stops being one.
    Describe {
        number: u64,
        description: Description,
        retitles: bool,
    },
    Comment(Comment),
    Merge {
        number: u64,
        commit: String,
    },
    /// Deletes the Team's branch on this machine, if the commit that was merged has all of it.
    RemoveBranch {
        merged: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadingOrder {
    pub number: Option<u64>,
    pub issue: Option<Issue>,
    /// The newest commit that was seen on the forge's copy of the branch.
    pub pushed: Option<String>,
    /// The keys of the comments that need not be reported again.
    pub known: Vec<String>,
    /// Whether a question waits for an answer on the issue.
    pub wants_replies: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub title: String,
    pub text: String,
    pub is_draft: bool,
    /// Changes whenever the text has to be written anew.
    pub version: String,
}

/// A comment of the host's. One with the same key is edited, and never posted a second time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub key: String,
    /// The number of the issue or the pull request.
    pub on: u64,
    /// The line comment that it answers, on a forge that has threads.
    pub thread: Option<u64>,
    pub text: String,
}

impl Comment {
    pub const STATUS: &str = "status";

    /// A line of the status comment, which shows that this labelling has had its Team.
    pub fn taken_line(labelling: &Labelling) -> String {
        format!("<!-- taken for label event {} -->", labelling.event)
    }
}

impl ForgeAction {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Read(_) => "forge_read",
            Self::Push { .. } => "forge_push",
            Self::Open(_) => "forge_open",
            Self::Describe { .. } => "forge_describe",
            Self::Comment(_) => "forge_comment",
            Self::Merge { .. } => "forge_merge",
            Self::RemoveBranch { .. } => "forge_remove_branch",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeFailure {
    /// An outage or a rate limit, which passes by itself. `wait` is how long the forge has asked to be left alone.
    Unavailable { reason: String, wait: Option<Wait> },
    /// A bad token, a missing right or a refused push, which a person has to mend.
    Refused(String),
}

impl ForgeFailure {
    pub fn reason(&self) -> &str {
        let (Self::Unavailable { reason, .. } | Self::Refused(reason)) = self;
        reason
    }
}

/// A run of failures of one kind of request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForgeTrouble {
    pub failure: ForgeFailure,
    /// The times of the first and of the last.
    pub since: jiff::Timestamp,
    pub last: jiff::Timestamp,
    pub tries: u32,
}

impl ForgeTrouble {
    /// An outage gets a notice only after this long.
    const PATIENCE: Wait = Wait::minutes(30);

    pub fn following(earlier: Option<&Self>, failure: ForgeFailure, now: jiff::Timestamp) -> Self {
        Self {
            failure,
            last: now,
            since: earlier.map_or(now, |earlier| earlier.since),
            tries: earlier.map_or(0, |earlier| earlier.tries).saturating_add(1),
        }
    }

    /// How long to wait before the next try.
    pub fn wait(&self, poll: Wait) -> Wait {
        let own = nightcrew_schedules::Backoff { first: poll.min(Wait::seconds(5)), longest: Wait::minutes(10) }
            .after(self.tries);
        self.asked_wait().map_or(own, |asked| own.max(asked))
    }

    pub fn asked_wait(&self) -> Option<Wait> {
        if let ForgeFailure::Unavailable { wait, .. } = self.failure { wait } else { None }
    }

    pub fn is_an_outage(&self) -> bool {
        matches!(self.failure, ForgeFailure::Unavailable { .. })
    }

    pub fn is_worth_a_notice(&self) -> bool {
        !self.is_an_outage() || Self::PATIENCE.past(self.since) <= self.last
    }
}
