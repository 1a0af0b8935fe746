//! A Team's configuration: its name, repository, settings and environment, and the paths derived from them.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Settings;
use crate::ids::{TaskId, TeamId};

pub type Environment = BTreeMap<String, String>;

/// Replaces the secrets in a text: those that the environment holds, and what looks like one. The daemon supplies it.
pub type Redact = fn(&str, &Environment) -> String;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TeamConfig {
    pub id: TeamId,
    pub name: String,
    pub created_at: Timestamp,
    pub place: Place,
    /// Holds the Team's lanes and its other checkouts.
    pub folder: PathBuf,
    pub settings: Settings,
    /// Where the settings came from. `None` in a Team stored by a version that did not record this.
    #[serde(default)]
    pub sources: Option<super::ConfigSources>,
    /// The environment of the owner's shell. Agents, git and gates all start from it.
    pub environment: Environment,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The checkout in which the Team was made.
    pub repository: PathBuf,
    /// The git folder that all checkouts of the repository share.
    pub git_folder: PathBuf,
    pub destination: String,
    pub canonical: Canonical,
    /// The folder inside the repository from which the owner made the Team, unless that was the root.
    #[serde(default)]
    pub subfolder: Option<String>,
}

impl Place {
    /// A hash that identifies the repository to a peer without revealing its path.
    pub fn fingerprint(&self) -> String {
        Sha256::digest(self.git_folder.as_os_str().as_encoded_bytes())
            .iter()
            .take(8)
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }
}

/// The checkout that has the destination checked out, in which the managers run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Canonical {
    /// A checkout that existed before the Team.
    At(PathBuf),
    /// A checkout that the Team makes. If the destination is a new branch, it starts at the commit `from`.
    Own { from: String },
}

impl TeamConfig {
    /// The name of the folder, inside a Team's folder, that holds its lanes.
    pub const LANES: &str = "lanes";
    /// The text without secrets, by the Team's environment and those of its providers.
    pub fn redacted(&self, text: &str, redact: Redact) -> String {
        let of_providers = self.settings.providers.values().map(|provider| &provider.env).filter(|env| !env.is_empty());
        of_providers.fold(redact(text, &self.environment), |text, env| redact(&text, env))
    }

    pub fn canonical(&self) -> PathBuf {
        match &self.place.canonical {
            Canonical::At(checkout) => checkout.clone(),
            Canonical::Own { .. } => self.folder.join("canonical"),
        }
    }

    /// The checkout in which waves are merged and tested before the destination moves.
    pub fn stage(&self) -> PathBuf {
        self.folder.join("stage")
    }

    /// The checkout in which a failed command is rerun without the lane's changes, to find what caused the failure.
    pub fn comparison(&self) -> PathBuf {
        self.folder.join("comparison")
    }

    /// The checkout in which a task's test runs on the old code, and the old tests on the task's code.
    pub fn proof_checkout(&self) -> PathBuf {
        self.folder.join("proof")
    }

    /// An empty folder, for a reviewer that is a plain command.
    pub fn review_folder(&self) -> PathBuf {
        self.folder.join("review")
    }

    pub fn lanes(&self) -> PathBuf {
        self.folder.join(Self::LANES)
    }

    pub(crate) fn lane_path(&self, task: &TaskId) -> PathBuf {
        self.lanes().join(&task.0)
    }

    /// The name includes part of the Team's id, so that a branch left by an earlier Team of this name is never reused.
    pub(crate) fn lane_branch(&self, task: &TaskId) -> String {
        format!("nightcrew-{}-{:.4}/{task}", self.name, self.id.0)
    }

    pub(crate) fn recovery_ref(&self, task: &TaskId, number: u64) -> String {
        format!("refs/nightcrew/recovery/{}-{:.4}/{task}/{number}", self.name, self.id.0)
    }
}
