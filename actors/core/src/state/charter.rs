//! What a Team is made with: its name, its place, its settings and its environment.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::ids::{TaskId, TeamId};

pub type Environment = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charter {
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

impl Charter {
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// For managers.
    pub provider: String,
    pub worker_provider: String,
    pub model: Option<String>,
    pub permissions: Permissions,
    pub max_workers: usize,
    pub max_agents: usize,
    /// With less room than this, in MiB, no task is started.
    pub min_free_disk: u64,
    pub setup: Option<String>,
    /// Paths that `setup` depends on, besides the usual manifests and lock files.
    #[serde(default)]
    pub setup_inputs: Vec<String>,
    /// Folders of each checkout that go first on PATH.
    #[serde(default)]
    pub path: Vec<String>,
    /// The owner's whole suite. It has to pass before the destination moves.
    #[serde(default)]
    pub check: Option<String>,
    pub release_gate: Option<String>,
    /// A command that takes each new notice to an absent owner.
    pub notify: Option<String>,
    pub curator: super::CuratorSettings,
    /// With `{task}`, `{title}` and `{branch}` to be filled in.
    pub merge_subject: String,
    pub providers: BTreeMap<String, super::Provider>,
    pub roles: BTreeMap<super::Role, super::Casting>,
    /// Who suggests next steps, if anyone.
    pub suggestions: Option<super::Casting>,
    /// The one with which the Team began.
    pub budget: super::Budget,
    /// The owner's command gates, by name.
    pub gates: BTreeMap<String, String>,
    /// The prompt text of the owner's own kinds of Worker, by name.
    pub kinds: BTreeMap<String, String>,
    /// The folder of the Cartographer's documents, in the repository.
    pub contracts: String,
    pub timeouts: Timeouts,
    pub retries: Retries,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Permissions {
    Workspace,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timeouts {
    pub startup: Wait,
    pub acknowledge: Wait,
    pub setup: Wait,
    pub gate: Wait,
    pub command: Wait,
    pub background: Wait,
    pub health: Wait,
    pub stall: Wait,
    pub lull: Wait,
    pub round: Wait,
    pub suggestion: Wait,
    pub unreachable: Wait,
    pub undo: Wait,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            startup: Wait::seconds(60),
            acknowledge: Wait::minutes(2),
            setup: Wait::minutes(10),
            gate: Wait::minutes(30),
            command: Wait::minutes(60),
            background: Wait::minutes(30),
            health: Wait::minutes(2),
            stall: Wait::minutes(20),
            lull: Wait::minutes(2),
            round: Wait::minutes(10),
            suggestion: Wait::minutes(2),
            unreachable: Wait::minutes(10),
            undo: Wait::minutes(10),
        }
    }
}

/// How often each kind of failure is put right before someone else has to decide.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retries {
    pub report: u32,
    pub gate: u32,
    pub restart: u32,
    pub bounce: u32,
}

impl Default for Retries {
    fn default() -> Self {
        Self { report: 2, gate: 2, restart: 3, bounce: 3 }
    }
}
