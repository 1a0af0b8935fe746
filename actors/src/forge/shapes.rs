//! The parts of replies that are read. GitHub and Gitea name most of them alike.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

/// A forge writes null for an empty text or list, and for a user who was deleted.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct User {
    pub login: String,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Deserialize)]
pub(super) struct Repository {
    pub default_branch: String,
    #[serde(default, deserialize_with = "or_default")]
    pub permissions: Permissions,
    #[serde(alias = "allow_merge_commits")]
    pub allow_merge_commit: Option<bool>,
    pub allow_squash_merge: Option<bool>,
    #[serde(alias = "allow_rebase")]
    pub allow_rebase_merge: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Permissions {
    pub push: bool,
}

#[derive(Deserialize)]
pub(super) struct Label {
    pub name: String,
}

#[derive(Deserialize)]
pub(super) struct Issue {
    pub number: u64,
    pub html_url: String,
    pub state: String,
    pub title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub user: User,
    #[serde(default, deserialize_with = "or_default")]
    pub labels: Vec<Label>,
    pub updated_at: Timestamp,
    /// Set if the issue is a pull request.
    pub pull_request: Option<serde::de::IgnoredAny>,
}

/// A comment in a conversation, or on a line.
#[derive(Deserialize)]
pub(super) struct Comment {
    pub id: u64,
    pub html_url: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub user: User,
}

pub(super) struct LineComment {
    pub comment: Comment,
    pub path: String,
    pub line: Option<u64>,
    pub thread: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Review {
    #[serde(flatten)]
    pub comment: Comment,
    pub state: String,
    /// Only Gitea has these two.
    #[serde(default)]
    pub dismissed: bool,
    #[serde(default)]
    pub comments_count: u64,
}

#[derive(Deserialize)]
pub(super) struct Pull {
    pub number: u64,
    pub html_url: String,
    pub state: String,
    pub title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    pub head: Head,
    pub base: Base,
    pub created_at: Timestamp,
    pub merged_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "or_default")]
    pub draft: bool,
    pub mergeable: Option<bool>,
    /// Only GitHub has these two.
    pub mergeable_state: Option<String>,
    pub node_id: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Head {
    /// The branch's name, on GitHub after its owner and a colon. Unlike `ref`, it stays when the branch is deleted.
    pub label: String,
    pub sha: String,
    pub repo: Option<HeadRepository>,
}

#[derive(Deserialize)]
pub(super) struct Base {
    #[serde(rename = "ref")]
    pub branch: String,
}

#[derive(Deserialize)]
pub(super) struct HeadRepository {
    pub full_name: String,
}

#[derive(Deserialize)]
pub(super) struct Status {
    pub id: u64,
    pub context: String,
    #[serde(alias = "status")]
    pub state: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    #[serde(default, deserialize_with = "or_default")]
    pub target_url: String,
}

/// A label was put on an issue.
pub(super) struct LabelEvent {
    pub id: u64,
    pub label: String,
    pub by: User,
    pub at: Timestamp,
}
