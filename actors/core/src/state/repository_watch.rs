//! What the host has last seen of the parts of the repository that lie outside every Worker's own lane.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{Author, Effect, GoState, Tab, TabAction, Team};
use crate::ids::{TabId, TaskId};

/// Names of things, each with a value that changes when the thing does.
pub type Marks = BTreeMap<String, String>;

/// How long the GO of an agent without a task lets it push. A task's GO holds as long as the task.
const GO_WITHOUT_A_TASK: SignedDuration = SignedDuration::from_hours(2);

/// A part is `None` if git could not read it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// The hooks, the keys of the config, and the files of `.git/info`. The values are hashes.
    pub settings: Option<Marks>,
    /// Canonical's uncommitted files.
    pub canonical: Option<Marks>,
    pub tip: Option<String>,
    /// The newest pushes that git has logged.
    pub pushes: Option<Marks>,
    /// The newest tags that were made or fetched.
    pub tags: Option<Marks>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RepositoryWatch {
    pub is_due: bool,
    /// `None` while no agent that may write is at work, since what changes then is the owner's doing.
    pub seen: Option<Sighting>,
    /// What each changed setting was before, so that putting it back is no news.
    pub former: BTreeMap<String, Option<String>>,
    /// The changes that the open notice names.
    pub unanswered: BTreeSet<String>,
    /// The lanes in which no one should be writing, each with its head and its uncommitted paths.
    pub resting: BTreeMap<TaskId, BTreeSet<String>>,
}

impl RepositoryWatch {
    pub fn is_in_doubt(&self) -> bool {
        !self.unanswered.is_empty()
    }
}

impl Team {
    pub fn is_guard_changing(&self, id: TabId) -> bool {
        self.has_effect(
            |effect| matches!(effect, Effect::Tab { tab, action: TabAction::AllowPushes { .. }, .. } if *tab == id),
        )
    }

    /// Whether the agent has a GO. A shell has that of the agent that opened it.
    pub fn has_go(&self, tab: &Tab, now: jiff::Timestamp) -> bool {
        let agent = match tab.shell.as_ref().map(|shell| &shell.opener) {
            Some(Author::Tab(name)) => self.find_open_tab(name),
            _ => Some(tab),
        };
        let mut given = self.gos.values().filter(|go| go.state == GoState::Given);
        agent.is_some_and(|agent| {
            given.any(|go| match &go.task {
                Some(id) => self.task_held_by(agent).is_some_and(|task| task.spec.id == *id),
                None => go.asker == Author::Tab(agent.name.clone()) && now.duration_since(go.at) < GO_WITHOUT_A_TASK,
            })
        })
    }
}
