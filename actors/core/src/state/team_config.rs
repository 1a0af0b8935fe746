//! What a Team is made with: its name, its place, its settings and its environment.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Settings;
use crate::ids::{TaskId, TeamId};

pub type Environment = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TeamConfig {
    pub id: TeamId,
    pub name: String,
    pub created_at: Timestamp,
    pub place: Place,
    /// Holds the Team's lanes and its other checkouts.
    pub folder: PathBuf,
    pub settings: Settings,
    /// `None` in a Team that was stored before sources were kept.
    #[serde(default)]
    pub sources: Option<super::ConfigSources>,
    /// That of the owner's shell. Agents, git and gates all start from it.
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
    /// The folder inside the repository from which the owner made the Team, unless that was its top.
    #[serde(default)]
    pub subfolder: Option<String>,
}

impl Place {
    /// Stands for the repository on a peer, which learns nothing of its path.
    pub fn fingerprint(&self) -> String {
        Sha256::digest(self.git_folder.as_os_str().as_encoded_bytes())
            .iter()
            .take(8)
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }
}

/// The checkout that holds the destination, and in which the managers sit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Canonical {
    /// One that was there before the Team.
    At(PathBuf),
    /// One that the Team makes. If the destination is a new branch, it starts at the commit `from`.
    Own { from: String },
}

impl TeamConfig {
    /// The lane root, in a Team's folder.
    pub const LANES: &str = "lanes";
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

    /// The checkout in which a red command is tried without a lane's work, to see whose fault it is.
    pub fn comparison(&self) -> PathBuf {
        self.folder.join("comparison")
    }

    /// Marks both tabs of a pair. It has no I, L or O, which pass for digits or for each other.
    pub fn code(&self) -> String {
        const LETTERS: &[u8] = b"ABCDEFGHJKMNPQRSTUVWXYZ";
        Sha256::digest(&self.id.0)
            .iter()
            .take(6)
            .map(|byte| char::from(LETTERS[usize::from(*byte) % LETTERS.len()]))
            .collect()
    }

    pub fn lanes(&self) -> PathBuf {
        self.folder.join(Self::LANES)
    }

    pub(crate) fn lane_path(&self, task: &TaskId) -> PathBuf {
        self.lanes().join(&task.0)
    }

    /// Part of the id is in the name, so that a branch left by another Team of this name is never taken over.
    pub(crate) fn lane_branch(&self, task: &TaskId) -> String {
        format!("nightcrew-{}-{:.4}/{task}", self.name, self.id.0)
    }

    pub(crate) fn recovery_ref(&self, task: &TaskId, number: u64) -> String {
        format!("refs/nightcrew/recovery/{}-{:.4}/{task}/{number}", self.name, self.id.0)
    }
}
