//! A Team's settings, as the config files and flags gave them.

use std::collections::BTreeMap;

use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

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
    pub roles: BTreeMap<super::Role, super::ProviderChoice>,
    /// Who suggests next steps, if anyone.
    pub suggestions: Option<super::ProviderChoice>,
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
