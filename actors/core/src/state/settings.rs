//! A Team's settings, from the config files and flags.

use std::collections::BTreeMap;

use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The default provider for managers.
    pub provider: String,
    pub worker_provider: String,
    pub model: Option<String>,
    pub permissions: Permissions,
    pub max_workers: usize,
    pub max_agents: usize,
    /// The free disk space, in MiB, below which no task is started.
    pub min_free_disk: u64,
    pub setup: Option<String>,
    /// Paths that `setup` depends on, besides the usual manifests and lock files.
    #[serde(default)]
    pub setup_inputs: Vec<String>,
    /// Folders of each checkout that go first on PATH.
    #[serde(default)]
    pub path: Vec<String>,
    /// The command for the owner's whole test suite. It has to pass before the destination moves.
    #[serde(default)]
    pub check: Option<String>,
    pub release_gate: Option<String>,
    /// A command that is run for each new notice, to alert an owner who is away.
    pub notify: Option<String>,
    pub curator: super::CuratorSettings,
    /// The template for a merge commit's subject. `{task}`, `{title}` and `{branch}` are filled in.
    pub merge_subject: String,
    #[serde(default)]
    pub merge: super::MergeStyle,
    /// No Worker starts until the owner has approved the plan.
    #[serde(default)]
    pub confirm_plan: bool,
    /// Suggestions are sent without the owner's say, in each tab where the owner has not chosen otherwise.
    #[serde(default)]
    pub autorun: bool,
    /// Weak evidence is red, and no agent weakens the checks of a task that has been red.
    #[serde(default)]
    pub strict: bool,
    /// Paths and globs that say which files are tests, in place of the conventions.
    #[serde(default)]
    pub test_files: Option<Vec<String>>,
    /// Each green result goes to a fresh reviewer before it goes to the Orchestrator.
    #[serde(default)]
    pub second_review: bool,
    /// How many lanes keep their build output for later tasks.
    #[serde(default)]
    pub warm_lanes: u8,
    /// A gate waits while this many run, in all Teams. `None` goes by the number of processors.
    #[serde(default)]
    pub max_gates: Option<usize>,
    /// Set by `keep_awake = false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lets_machine_sleep: bool,
    /// The peer or the pool for the tasks that name none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker_peer: Option<String>,
    /// `setup` and the gates of a lane run here, also if its Worker is on a peer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gates_at_home: bool,
    #[serde(default)]
    pub sandbox: super::SandboxSettings,
    #[serde(default)]
    pub forge: super::ForgeSettings,
    pub providers: BTreeMap<String, super::Provider>,
    pub roles: BTreeMap<super::Role, super::ProviderChoice>,
    /// The provider and model that suggest next steps. `None` turns suggestions off.
    pub suggestions: Option<super::ProviderChoice>,
    /// The configured budget. `Spending::budget` is the one in force.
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
    /// For one git command, since a hook or a signing program can wait for a person for ever.
    #[serde(skip_serializing_if = "is_default_git")]
    pub git: Wait,
    pub command: Wait,
    pub background: Wait,
    /// How long a background job may outlast its Worker's report.
    #[serde(skip_serializing_if = "is_default_leftover")]
    pub leftover: Wait,
    pub health: Wait,
    pub stall: Wait,
    /// How long a plan may stand still, or a task wait for the Orchestrator, before a reminder or a notice.
    pub lull: Wait,
    /// The least working time for which a task counts as far slower than the others.
    #[serde(skip_serializing_if = "is_default_runaway")]
    pub runaway: Wait,
    pub round: Wait,
    pub suggestion: Wait,
    #[serde(skip_serializing_if = "is_default_review")]
    pub review: Wait,
    pub unreachable: Wait,
    pub undo: Wait,
}

// A daemon of version 0.1.0 may still run after an upgrade, and refuses a Team with a timeout that it does not know.
fn is_default_git(wait: &Wait) -> bool {
    *wait == Timeouts::default().git
}

fn is_default_leftover(wait: &Wait) -> bool {
    *wait == Timeouts::default().leftover
}

fn is_default_review(wait: &Wait) -> bool {
    *wait == Timeouts::default().review
}

fn is_default_runaway(wait: &Wait) -> bool {
    *wait == Timeouts::default().runaway
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            startup: Wait::seconds(60),
            acknowledge: Wait::minutes(2),
            setup: Wait::minutes(10),
            gate: Wait::minutes(30),
            git: Wait::minutes(10),
            command: Wait::minutes(60),
            background: Wait::minutes(30),
            leftover: Wait::seconds(20),
            health: Wait::minutes(2),
            stall: Wait::minutes(20),
            lull: Wait::minutes(2),
            runaway: Wait::minutes(30),
            round: Wait::minutes(10),
            suggestion: Wait::minutes(2),
            review: Wait::minutes(10),
            unreachable: Wait::minutes(10),
            undo: Wait::minutes(10),
        }
    }
}

/// How many automatic retries each kind of failure gets before the Orchestrator or the owner has to decide.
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
